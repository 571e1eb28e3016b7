/* What a runtime says that one frame of its generated code is running. The address alone cannot tell: one
 * interpreter runs every method, and compiled code is replaced. So it is read during the walk, and travels
 * with the frame. It never changes once made, so threads share it by reference. */
#pragma once

#include "unwind/target/runtime_type.h"

typedef struct FrameNames {
    const char *language;
    bool is_stub;
    StackWord witnesses[FRAME_WITNESS_COUNT];
    size_t count;
    ScriptFrame calls[]; /* innermost first */
} FrameNames;

/* NULL if the reading has no calls. */
FrameNames *frame_names_new(const char *language, const FrameReading *reading);

/* All three take NULL. */
FrameNames *frame_names_ref(FrameNames *names);
void frame_names_unref(FrameNames *names);
bool frame_names_equal(const FrameNames *a, const FrameNames *b);
