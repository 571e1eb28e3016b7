/* The function of a frame, from the closure that the frame points to. Most closures are young, and so may
 * have been moved since the stack was copied, with another now in their place. A closure therefore counts
 * only if a second word of the frame agrees with it. */
#pragma once

#include "runtime/v8/heap.h"

typedef struct {
    uint64_t closure;
    uint64_t context;
    uint64_t bytecode; /* in an interpreted or baseline frame; anything in another */
} V8FrameWords;

typedef enum {
    V8_CLOSURE_UNREAD,
    V8_CLOSURE_UNPROVEN,
    V8_CLOSURE_HAS_CONTEXT,
    V8_CLOSURE_HAS_BYTECODE,
} V8ClosureProof;

/* `shared` is its SharedFunctionInfo, unless it is unread. */
V8ClosureProof v8_closure_read(V8Heap *heap, V8FrameWords words, V8Object *shared);
