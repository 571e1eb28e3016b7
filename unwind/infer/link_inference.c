/* A function that calls no other may keep its return address in the link register, which /proc does not show.
 * Its caller, though, has saved its own return address, and the call before that address names the caller. So
 * each return address on the stack proposes a caller, which counts only if it has a call of the function, its
 * rules put its return address in that very slot, and the walk from there reaches the root. A call through a
 * pointer names nobody; then every call of the function in the process is tried. One caller must be left. */
#include "unwind/infer/call_graph.h"
#include "unwind/walk/step.h"
#include "unwind/walk/walk.h"

enum {
    MAX_SEARCHED_SIZE = 128 * 1024,
    /* How far past one answer a second is looked for, which would show that one of them is a leftover. */
    RIVAL_REACH = 8 * 1024,
    MAX_TRIALS = 64,
    ANY_POINTER_CALL = 0, /* in place of a slot */
};

typedef struct {
    Walk *walk;
    const StepFrame *frame;
    CodeFunction function; /* the frame's */
    size_t first_caller;   /* its position in the trace */
    uint64_t stack_used;
    unsigned trials;

    /* The answer. */
    CodeFunction caller;
    uint64_t caller_slot;
    uint64_t link;
    bool has_several_calls;
    bool has_rival;
} LinkSearch;

static StepFrame with_link(const LinkSearch *search, uint64_t link)
{
    StepFrame frame = *search->frame;
    registers_set(&frame.registers, cpu.link, link);
    return frame;
}

static void undo_trial(const LinkSearch *search)
{
    search->walk->trace->count = search->first_caller;
    search->walk->trace->stack_used = search->stack_used;
}

static BacktraceEnd walk_from(const LinkSearch *search, uint64_t link)
{
    undo_trial(search);
    Walk trial = *search->walk;
    trial.has_inferred_link = true;
    return walk_callers(&trial, with_link(search, link));
}

/* Whether the caller's own return address is the one in `slot`, or for ANY_POINTER_CALL, follows such a call.
 */
static bool is_wanted(const LinkSearch *search, uint64_t pc, uint64_t pc_slot, uint64_t slot)
{
    if (slot != ANY_POINTER_CALL)
        return pc_slot == slot;
    return step_call_returning_to(search->walk->stack->space, pc, &(ModuleAddress){0}).kind == CALL_INDIRECT;
}

/* Two steps, which spare most whole walks. */
static bool may_return_through(const LinkSearch *search, uint64_t link, uint64_t slot)
{
    StepFrame frame = with_link(search, link), caller, next;
    if (step_to_caller(search->walk->stack, &frame, &caller) != STEP_DONE)
        return false;
    StepResult result = step_to_caller(search->walk->stack, &caller, &next);
    return result == STEP_NEEDS_REGISTERS ||
           (result == STEP_DONE && is_wanted(search, registers_pc(&next.registers), next.pc_slot, slot));
}

static bool returns_through(LinkSearch *search, uint64_t link, uint64_t slot)
{
    if (!may_return_through(search, link, slot))
        return false;
    search->has_rival |= ++search->trials > MAX_TRIALS;
    BacktraceEnd end = walk_from(search, link);
    const Backtrace *trace = search->walk->trace;
    const BacktraceFrame *next = &trace->frames[search->first_caller + 1];
    return (end == BACKTRACE_COMPLETE || end == BACKTRACE_TOO_DEEP) &&
           trace->count > search->first_caller + 1 && is_wanted(search, next->pc, next->pc_slot, slot);
}

static bool try_call(LinkSearch *search, uint64_t link, uint64_t slot)
{
    if (search->has_rival || !returns_through(search, link, slot))
        return false;
    CodeFunction caller = call_graph_function_at(search->walk->stack->space, link - 1);
    uint64_t caller_slot = search->walk->trace->frames[search->first_caller + 1].pc_slot;
    bool is_same =
        caller.module && function_equal(&caller, &search->caller) && caller_slot == search->caller_slot;
    search->has_rival |= search->link != 0 && !is_same;
    search->has_several_calls |= is_same;
    search->caller = caller;
    search->caller_slot = caller_slot;
    search->link = link;
    return true;
}

static bool try_slot(LinkSearch *search, uint64_t slot, uint64_t word)
{
    AddressSpace *space = search->walk->stack->space;
    uint64_t entry = step_call_target(space, word);
    CodeFunction callers[MAX_TAIL_CALLED];
    size_t count = entry ? call_graph_occupants(space, entry, callers) : 0;
    bool found = false;
    for (const CodeFunction *caller = callers; caller < callers + count; caller++) {
        const GArray *calls = call_graph_calls(space, caller, &search->function);
        for (guint i = 0; i < calls->len; i++)
            found |= try_call(search, caller->bias + g_array_index(calls, uint64_t, i), slot);
    }
    return found;
}

static void search_stack(LinkSearch *search)
{
    StackMemory *stack = search->walk->stack;
    uint64_t sp = registers_sp(&search->frame->registers), word;
    uint64_t end = sp + MIN(address_space_stack_size(stack->space, sp), MAX_SEARCHED_SIZE);
    for (uint64_t slot = sp; slot < end && !search->has_rival && stack_memory_read(stack, slot, &word);
         slot += sizeof word)
        if (try_slot(search, slot, word))
            end = MIN(slot + RIVAL_REACH, stack->copy->start + search->walk->trace->stack_used);
}

static void search_code(LinkSearch *search)
{
    g_autoptr(GArray) calls = call_graph_all_calls(search->walk->stack->space, &search->function);
    for (guint i = 0; calls && i < calls->len; i++)
        try_call(search, g_array_index(calls, uint64_t, i), ANY_POINTER_CALL);
}

BacktraceEnd walk_by_inferred_link(Walk *walk, const StepFrame *frame)
{
    LinkSearch search = {
        .walk = walk,
        .frame = frame,
        .function = call_graph_function_at(walk->stack->space, registers_pc(&frame->registers)),
        .first_caller = walk->trace->count,
        .stack_used = walk->trace->stack_used,
    };
    if (!search.function.module || search.first_caller + 1 >= BACKTRACE_MAX_FRAMES)
        return BACKTRACE_NEEDS_REGISTERS;
    search_stack(&search);
    if (search.link == 0)
        search_code(&search);
    if (search.link == 0 || search.has_rival) {
        undo_trial(&search);
        return BACKTRACE_NEEDS_REGISTERS;
    }
    BacktraceEnd end = walk_from(&search, search.link);
    /* The function is certain, but not the place in it. */
    if (search.has_several_calls) {
        BacktraceFrame *caller = &walk->trace->frames[search.first_caller];
        caller->code.address = search.caller.range.start;
        caller->pc = search.caller.bias + caller->code.address;
    }
    return end;
}
