#include "sampler/call_stack.h"

#include <string.h>

CallStack *call_stack_new(const BacktraceFrame *frames, size_t count, BacktraceEnd end)
{
    CallStack *stack = g_atomic_rc_box_alloc(sizeof *stack + count * sizeof *frames);
    stack->end = end;
    stack->count = count;
    memcpy(stack->frames, frames, count * sizeof *frames);
    return stack;
}

CallStack *call_stack_ref(CallStack *stack)
{
    return stack ? g_atomic_rc_box_acquire(stack) : NULL;
}

void call_stack_unref(CallStack *stack)
{
    if (stack)
        g_atomic_rc_box_release(stack);
}

bool call_stack_frames_equal(const BacktraceFrame *a, const BacktraceFrame *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (a[i].pc != b[i].pc || a[i].pc_slot != b[i].pc_slot || a[i].code.module != b[i].code.module)
            return false;
    return true;
}

static bool is_in_place(const BacktraceFrame *frame, const StackCopy *copy)
{
    uint64_t offset = frame->pc_slot - copy->start;
    return frame->pc_slot >= copy->start && offset + sizeof frame->pc <= copy->size &&
           memcmp(copy->bytes + offset, &frame->pc, sizeof frame->pc) == 0;
}

size_t call_stack_frames_in_place(const CallStack *stack, const StackCopy *copy)
{
    size_t in_place = 0;
    while (in_place < stack->count && is_in_place(&stack->frames[stack->count - 1 - in_place], copy))
        in_place++;
    return in_place;
}

bool call_stack_is_in_place(const CallStack *stack, const StackCopy *copy)
{
    return call_stack_frames_in_place(stack, copy) + 1 >= stack->count;
}
