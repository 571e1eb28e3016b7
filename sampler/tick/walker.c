#include "sampler/tick/walker.h"

enum {
    FIRST_COPY_SIZE = 16 * 1024,
    MAX_COPY_SIZE = 128 * 1024,
    RECENT_MARGIN = 4096, /* the stack may turn out a little deeper than any seen so far */
};

struct Walker {
    Backtrace trace;
    uint8_t bytes[MAX_COPY_SIZE];
};

Walker *walker_new(void)
{
    return g_new(Walker, 1);
}

void walker_free(Walker *walker)
{
    g_free(walker);
}

StackCopy walker_copy(Walker *walker, const LiveThread *thread, uint64_t start)
{
    AddressSpace *space = thread->process->space;
    bool on_known_stack = start < thread->stack_end && thread->stack_end - start <= MAX_COPY_SIZE;
    size_t size = on_known_stack ? thread->stack_end - start : FIRST_COPY_SIZE;
    size_t mapped = address_space_stack_size(space, start);
    size = address_space_read(space, start, walker->bytes, MIN(size, mapped));
    return (StackCopy){.start = start, .bytes = walker->bytes, .size = size};
}

StackCopy walker_copy_recent(Walker *walker, const LiveThread *thread)
{
    uint64_t lowest = recent_stacks_lowest_slot(&thread->recent);
    return lowest == UINT64_MAX ? (StackCopy){0} : walker_copy(walker, thread, lowest - RECENT_MARGIN);
}

CallStack *walker_walk(Walker *walker, LiveThread *thread, const Registers *registers, const StackCopy *copy,
                       bool *read_live)
{
    Backtrace *trace = &walker->trace;
    backtrace_walk(trace, thread->process->space, registers, copy);
    *read_live = trace->read_live;
    if (trace->end == BACKTRACE_COMPLETE)
        thread->stack_end = copy->start + trace->stack_used;
    return call_stack_new(trace->frames, trace->count, trace->end);
}

static size_t frames_within(const CallStack *stack, const StackCopy *copy)
{
    size_t count = MIN(stack->count, 1);
    while (count < stack->count && (backtrace_frame_is_linked(&stack->frames[count]) ||
                                    stack->frames[count].pc_slot - copy->start < copy->size))
        count++;
    return count;
}

/* Whether the thread still has the outermost of the copied frames, and so all its callers. */
static bool seam_holds(AddressSpace *space, const BacktraceFrame *seam)
{
    uint64_t pc;
    return seam->pc_slot == 0 || (address_space_read(space, seam->pc_slot, &pc, sizeof pc) == sizeof pc &&
                                  backtrace_frame_matches(seam, pc));
}

CallStack *walker_walk_behind(Walker *walker, LiveThread *thread, const Registers *registers,
                              const StackCopy *copy)
{
    bool read_live;
    g_autoptr(CallStack) stack = walker_walk(walker, thread, registers, copy, &read_live);
    size_t copied = frames_within(stack, copy);
    if (!read_live || copied == stack->count)
        return g_steal_pointer(&stack);
    g_autoptr(CallStack) again = walker_walk(walker, thread, registers, copy, &read_live);
    bool is_steady =
        again->count == stack->count && call_stack_frames_equal(again->frames, stack->frames, stack->count);
    if (is_steady && seam_holds(thread->process->space, &stack->frames[copied - 1]))
        return g_steal_pointer(&stack);
    return call_stack_new(stack->frames, copied, BACKTRACE_BROKEN);
}

CallStack *walker_search_syscall(Walker *walker, const LiveThread *thread, const StackCopy *copy)
{
    Backtrace *trace = &walker->trace;
    g_autoptr(CallStack) outer = recent_stacks_outer_frames(&thread->recent, copy);
    if (!outer || !backtrace_search_syscall(trace, thread->process->space, copy, outer->frames[0].pc_slot))
        return NULL;
    return call_stack_new(trace->frames, trace->count, trace->end);
}
