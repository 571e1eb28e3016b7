/* The stacks of waiting goroutines. Thousands tend to wait in one place, so a walk is kept, and serves for
 * every goroutine that has the same return addresses in the same slots. */
#pragma once

#include "runtime/go/go_waits.h"

typedef struct GoStacks GoStacks;

typedef struct {
    bool is_parked; /* the runtime also calls a goroutine waiting while it works on a system stack */
    bool is_whole;
    bool is_internal; /* it has only the runtime's functions */
    const GoWaitType *wait;
    size_t locals_size; /* of the frames that `wait` looks into */
    size_t count;
    struct GoCall {
        uint64_t address; /* inside the call */
        uint64_t pc;
        uint64_t slot; /* that holds `pc`, counted from the goroutine's sp */
    } calls[];         /* innermost first */
} GoStack;

GoStacks *go_stacks_new(const GoProcess *process);
void go_stacks_free(GoStacks *stacks);

/* NULL if the stack cannot be read. The result and `locals` are valid until the next call, and true only if
 * the goroutine is then found unchanged. */
const GoStack *go_stacks_read(GoStacks *stacks, const Goroutine *goroutine, Cursor *locals);
