#include "sampler/tasks/recent_stacks.h"

#include "unwind/target/runtime_type.h"

#include <string.h>

enum {
    /* The loader's root and the program's are some words apart, on one stack. */
    SAME_ROOT_DISTANCE = 1024
};

void recent_stacks_clear(RecentStacks *recent)
{
    for (size_t i = 0; i < RECENT_STACKS_KEPT; i++) {
        g_clear_pointer(&recent->calls[i].stack, call_stack_unref);
        g_clear_pointer(&recent->computations[i].stack, call_stack_unref);
    }
}

static void drop_unmapped(RecentStack *list)
{
    size_t kept = 0;
    for (size_t i = 0; i < RECENT_STACKS_KEPT && list[i].stack; i++) {
        RecentStack entry = list[i];
        list[i] = (RecentStack){0};
        if (call_stack_has_unmapped_code(entry.stack))
            call_stack_unref(entry.stack);
        else
            list[kept++] = entry;
    }
}

void recent_stacks_drop_unmapped(RecentStacks *recent)
{
    drop_unmapped(recent->calls);
    drop_unmapped(recent->computations);
}

static bool have_same_callers(const CallStack *a, const CallStack *b)
{
    return a->count == b->count && call_stack_frames_equal(a->frames + 1, b->frames + 1, a->count - 1);
}

static bool is_on_other_stack(const RecentStacks *recent, const BacktraceFrame *root)
{
    return root->pc_slot && recent->root_slot &&
           MAX(root->pc_slot, recent->root_slot) - MIN(root->pc_slot, recent->root_slot) > SAME_ROOT_DISTANCE;
}

static void keep(RecentStacks *recent, RecentStack *list, uint64_t sp, CallStack *stack, GQuark wchan)
{
    if (!stack || stack->end != BACKTRACE_COMPLETE || stack->count < 2)
        return;
    const BacktraceFrame *root = &stack->frames[stack->count - 1];
    RuntimeFunction outermost = {.root_of = STACK_OF_THREAD};
    module_runtime_function(root->code.module, root->code.address, &outermost);
    recent->switches_stacks |= outermost.root_of != STACK_OF_THREAD || is_on_other_stack(recent, root);
    recent->root_slot = root->pc_slot ?: recent->root_slot;

    size_t leaving = 0;
    while (leaving < RECENT_STACKS_KEPT - 1 && list[leaving].stack &&
           !have_same_callers(list[leaving].stack, stack))
        leaving++;
    g_autoptr(CallStack) replaced = list[leaving].stack;
    if (!wchan && replaced && have_same_callers(replaced, stack))
        wchan = list[leaving].wchan;
    KernelSide kernel_side = replaced == stack ? list[leaving].kernel_side : (KernelSide){0};
    memmove(&list[1], &list[0], leaving * sizeof *list);
    list[0] = (RecentStack){.sp = sp,
                            .stack = call_stack_ref(stack),
                            .wchan = wchan,
                            .is_task = outermost.root_of == STACK_OF_TASK,
                            .kernel_side = kernel_side};
}

void recent_stacks_keep_call(RecentStacks *recent, uint64_t sp, CallStack *stack)
{
    keep(recent, recent->calls, sp, stack, 0);
}

/* Some kernels have the one inlined into the other. */
static GQuark wchan_key(const char *wchan)
{
    return g_quark_from_string(g_strcmp0(wchan, "do_epoll_wait") == 0 ? "ep_poll" : wchan);
}

void recent_stacks_keep_wait(RecentStacks *recent, uint64_t sp, CallStack *stack, const char *wchan)
{
    keep(recent, recent->calls, sp, stack, wchan_key(wchan));
}

void recent_stacks_keep_computation(RecentStacks *recent, CallStack *stack)
{
    keep(recent, recent->computations, 0, stack, 0);
}

RecentStack *recent_stacks_find_call(RecentStacks *recent, uint64_t sp, uint64_t pc, const StackCopy *copy)
{
    for (RecentStack *call = recent->calls; call < recent->calls + RECENT_STACKS_KEPT && call->stack; call++)
        if (call->sp == sp && call->stack->frames[0].pc == pc && call_stack_is_in_place(call->stack, copy))
            return call;
    return NULL;
}

CallStack *recent_stacks_call_at(RecentStacks *recent, uint64_t sp, uint64_t pc, const StackCopy *copy)
{
    const RecentStack *call = recent_stacks_find_call(recent, sp, pc, copy);
    return call ? call->stack : NULL;
}

static CallStack *latest_in_place(const RecentStack *list, const StackCopy *copy)
{
    for (size_t i = 0; i < RECENT_STACKS_KEPT && list[i].stack; i++)
        if (!list[i].is_task && call_stack_is_in_place(list[i].stack, copy))
            return list[i].stack;
    return NULL;
}

CallStack *recent_stacks_call_in(const RecentStacks *recent, const StackCopy *copy)
{
    return latest_in_place(recent->calls, copy);
}

CallStack *recent_stacks_wait_in(const RecentStacks *recent, const StackCopy *copy, const char *wchan)
{
    GQuark wanted = wchan_key(wchan);
    for (const RecentStack *call = recent->calls; call < recent->calls + RECENT_STACKS_KEPT && call->stack;
         call++)
        if (wanted && call->wchan == wanted && !call->is_task && call_stack_is_in_place(call->stack, copy))
            return call->stack;
    return NULL;
}

CallStack *recent_stacks_computation_in(const RecentStacks *recent, const StackCopy *copy)
{
    return recent->switches_stacks ? NULL : latest_in_place(recent->computations, copy);
}

bool recent_stacks_rules_out(const RecentStacks *recent, const CallStack *stack, const StackCopy *copy)
{
    if (recent->switches_stacks)
        return false;
    if (!call_stack_is_in_place(stack, copy))
        return true;
    /* One indirect call leaves the same return address whichever function it calls. */
    const CallStack *call = recent_stacks_call_in(recent, copy);
    return call && call->count > stack->count &&
           backtrace_functions_differ(&stack->frames[0], &call->frames[call->count - stack->count]);
}

/* Both lists as one. NULL for an empty place, or one that a copy alone cannot bear out. */
static const CallStack *stack_at(const RecentStacks *recent, size_t index)
{
    if (index % 2)
        return recent->calls[index / 2].is_task ? NULL : recent->calls[index / 2].stack;
    return recent->switches_stacks ? NULL : recent->computations[index / 2].stack;
}

CallStack *recent_stacks_outer_frames(const RecentStacks *recent, const StackCopy *copy)
{
    if (recent->switches_stacks)
        return NULL;
    const BacktraceFrame *best = NULL;
    size_t best_count = 0;
    for (size_t i = 0; i < 2 * RECENT_STACKS_KEPT; i++) {
        const CallStack *stack = stack_at(recent, i);
        size_t count = stack ? call_stack_frames_in_place(stack, copy) : 0;
        if (count > best_count) {
            best = stack->frames + stack->count - count;
            best_count = count;
        }
    }
    return best ? call_stack_new(best, best_count, BACKTRACE_COMPLETE) : NULL;
}

uint64_t recent_stacks_lowest_slot(const RecentStacks *recent)
{
    uint64_t lowest = UINT64_MAX;
    for (size_t i = 0; i < 2 * RECENT_STACKS_KEPT; i++) {
        const CallStack *stack = stack_at(recent, i);
        if (!stack)
            continue;
        size_t caller = stack->count > 2 && backtrace_frame_is_linked(&stack->frames[1]) ? 2 : 1;
        if (stack->frames[caller].pc_slot)
            lowest = MIN(lowest, stack->frames[caller].pc_slot);
    }
    return lowest;
}
