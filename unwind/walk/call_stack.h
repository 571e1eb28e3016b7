/* A finished backtrace, cut to size. Its frames never change, so threads share it by reference. */
#pragma once

#include "unwind/walk/backtrace.h"

typedef struct CallStack {
    BacktraceEnd end;
    uint64_t memo; /* for the one thread that names it; 0 at first */
    size_t count;
    BacktraceFrame frames[]; /* innermost first */
} CallStack;

CallStack *call_stack_new(const BacktraceFrame *frames, size_t count, BacktraceEnd end);

/* Both take NULL. */
CallStack *call_stack_ref(CallStack *stack);
void call_stack_unref(CallStack *stack);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallStack, call_stack_unref)

/* Whether it keeps a module that no process maps any more. Only for the thread that walks. */
bool call_stack_has_unmapped_code(const CallStack *stack);

bool call_stack_frames_equal(const BacktraceFrame *a, const BacktraceFrame *b, size_t count);

/* How many of the outermost frames have their return address, and the witnesses of their names, in place in
 * `copy`. */
size_t call_stack_frames_in_place(const CallStack *stack, const StackCopy *copy);

/* Whether all its return addresses are. The innermost address is in a register, so memory says nothing of it.
 */
bool call_stack_is_in_place(const CallStack *stack, const StackCopy *copy);
