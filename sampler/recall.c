#include "sampler/recall.h"

#include <string.h>

void recall_clear(Recall *recall)
{
    for (size_t i = 0; i < RECALL_WAITS; i++)
        call_stack_unref(recall->waits[i].stack);
    call_stack_unref(recall->latest);
    *recall = (Recall){0};
}

static bool is_worth_keeping(const CallStack *stack)
{
    return stack && stack->end == BACKTRACE_COMPLETE && stack->count > 1;
}

void recall_keep(Recall *recall, CallStack *stack)
{
    if (!is_worth_keeping(stack))
        return;
    g_autoptr(CallStack) replaced = recall->latest;
    recall->latest = call_stack_ref(stack);
}

void recall_keep_wait(Recall *recall, uint64_t sp, CallStack *stack)
{
    if (!is_worth_keeping(stack))
        return;
    recall_keep(recall, stack);
    size_t leaving = 0;
    while (leaving < RECALL_WAITS - 1 && recall->waits[leaving].stack &&
           !call_stack_equal(recall->waits[leaving].stack, stack))
        leaving++;
    g_autoptr(CallStack) replaced = recall->waits[leaving].stack;
    memmove(&recall->waits[1], &recall->waits[0], leaving * sizeof *recall->waits);
    recall->waits[0] = (RecalledWait){.sp = sp, .stack = call_stack_ref(stack)};
}

/* The innermost frame's address is in a register, so memory says nothing of it. */
static bool is_borne_out(const CallStack *stack, const StackCopy *copy)
{
    return stack && call_stack_frames_in_place(stack, copy) >= stack->count - 1;
}

CallStack *recall_wait_at(const Recall *recall, uint64_t sp, uint64_t pc, const StackCopy *copy)
{
    for (const RecalledWait *wait = recall->waits; wait < recall->waits + RECALL_WAITS; wait++)
        if (wait->sp == sp && is_borne_out(wait->stack, copy) && wait->stack->frames[0].pc == pc)
            return wait->stack;
    return NULL;
}

CallStack *recall_wait_in(const Recall *recall, const StackCopy *copy)
{
    for (const RecalledWait *wait = recall->waits; wait < recall->waits + RECALL_WAITS; wait++)
        if (is_borne_out(wait->stack, copy))
            return wait->stack;
    return NULL;
}

CallStack *recall_outer_frames(const Recall *recall, const StackCopy *copy)
{
    const CallStack *latest = recall->latest;
    size_t count = latest ? call_stack_frames_in_place(latest, copy) : 0;
    return count > 0 ? call_stack_new(latest->frames + latest->count - count, count, latest->end) : NULL;
}

static uint64_t lowest_slot(const CallStack *stack)
{
    return stack && stack->frames[1].pc_slot ? stack->frames[1].pc_slot : UINT64_MAX;
}

uint64_t recall_lowest_slot(const Recall *recall)
{
    uint64_t lowest = lowest_slot(recall->latest);
    for (size_t i = 0; i < RECALL_WAITS; i++)
        lowest = MIN(lowest, lowest_slot(recall->waits[i].stack));
    return lowest;
}
