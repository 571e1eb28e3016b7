#include "unwind/walk/call_stack.h"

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
    uint64_t offset = frame->pc_slot - copy->start, word;
    if (frame->pc_slot < copy->start || offset + sizeof word > copy->size)
        return false;
    memcpy(&word, copy->bytes + offset, sizeof word);
    return backtrace_frame_matches(frame, word);
}

size_t call_stack_frames_in_place(const CallStack *stack, const StackCopy *copy)
{
    size_t in_place = 0;
    for (size_t i = stack->count; i-- > 0;) {
        if (is_in_place(&stack->frames[i], copy))
            in_place = stack->count - i;
        else if (!backtrace_frame_is_linked(&stack->frames[i]))
            break;
    }
    return in_place;
}

bool call_stack_is_in_place(const CallStack *stack, const StackCopy *copy)
{
    size_t slotless = stack->count > 1 && backtrace_frame_is_linked(&stack->frames[1]) ? 2 : 1;
    return call_stack_frames_in_place(stack, copy) + slotless >= stack->count;
}
