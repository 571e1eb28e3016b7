/* A blocked thread shows only sp and pc, but a frame may be located by the frame pointer. Its value is worked
 * out from the size of the frame, and the walk that results from it is checked. The danger is an old return
 * address that lingers in a frame's unused bytes. */
#include "unwind/cpu/cpu.h"
#include "unwind/walk/frame_size.h"
#include "unwind/walk/rules.h"
#include "unwind/walk/step.h"
#include "unwind/walk/walk.h"

enum {
    MAX_SEARCHED_FRAME_SIZE = 2 * 1024 * 1024,
    MAX_TRIALS = 32,
};

typedef struct {
    Walk *walk;
    const StepFrame *frame;
    unsigned base;
    Rules *rules;
    Site *site;
    size_t first_caller; /* its position in the trace */
    uint64_t stack_used;
    BacktraceEnd end; /* of the last trial */
} Inference;

void walk_learn(Walk *walk, const StepFrame *frame, const StepFrame *caller)
{
    /* Later frames get the register from the stack, as they would in any walk. */
    if (walk->inferring || walk->has_inferred_link || caller->base == cpu.sp ||
        (walk->taught >> caller->base & 1))
        return;
    walk->taught |= UINT64_C(1) << caller->base;
    Rules *rules = rules_of(frame->code.module);
    Site *site = rules_site(rules, frame->code.address);
    uint64_t size = frame->registers.value[caller->base] - registers_sp(&frame->registers);
    site->seen = site->seen == SIZE_UNSEEN ? SIZE_STEADY : site->seen_size != size ? SIZE_VARIES : site->seen;
    site->seen_size = size;
    rules_add_caller(rules, frame->code.address, caller->code);
}

static void undo_trial(Inference *inference)
{
    inference->walk->trace->count = inference->first_caller;
    inference->walk->trace->stack_used = inference->stack_used;
}

/* Walks on as if the frame had this size. False if that yields no caller. */
static bool try_size(Inference *inference, uint64_t size)
{
    undo_trial(inference);
    Walk trial = *inference->walk;
    trial.inferring = true;
    StepFrame frame = *inference->frame;
    registers_set(&frame.registers, inference->base, registers_sp(&frame.registers) + size);
    inference->end = walk_callers(&trial, frame);
    return trial.trace->count > inference->first_caller;
}

/* Whether the call that returns to `pc` is known to lead to the frame's function. */
static bool calls_function(const Inference *inference, uint64_t pc)
{
    AddressSpace *space = inference->walk->stack->space;
    const StepFrame *frame = inference->frame;
    ModuleAddress place;
    Call call = step_call_returning_to(space, pc, &place);
    if (call.kind == CALL_NONE)
        return false;
    if (rules_has_caller(inference->rules, frame->code.address, place))
        return true;
    if (call.kind == CALL_INDIRECT || inference->site->cfi.source == CFI_NONE)
        return false;

    uint64_t own_bias = registers_pc(&frame->registers) - !frame->interrupted - frame->code.address;
    return step_call_target(space, pc) == own_bias + inference->site->cfi.function.start;
}

static bool by_code(Inference *inference)
{
    if (inference->base != cpu.frame_pointer)
        return false;
    const Site *site = inference->site;
    int64_t size = rules_frame_size(inference->rules, inference->frame->code.address);
    bool contradicted =
        site->seen == SIZE_VARIES || (site->seen == SIZE_STEADY && site->seen_size != (uint64_t)size);
    return size != FRAME_SIZE_UNKNOWN && !contradicted && try_size(inference, (uint64_t)size);
}

static bool by_earlier_walks(Inference *inference)
{
    return inference->site->seen == SIZE_STEADY && try_size(inference, inference->site->seen_size) &&
           calls_function(inference, inference->walk->trace->frames[inference->first_caller].pc);
}

static bool has_outer_call(const Inference *inference)
{
    const Backtrace *trace = inference->walk->trace;
    for (size_t i = inference->first_caller + 1; i < trace->count; i++)
        if (calls_function(inference, trace->frames[i].pc))
            return true;
    return false;
}

/* For a frame of varying size: the nearest call of the function from which the walk reaches the root. If a
 * walk from that or any nearer call passes another, recursion cannot be told from a leftover. */
static bool by_search(Inference *inference)
{
    if (inference->base != cpu.frame_pointer || inference->site->cfi.source == CFI_NONE)
        return false;
    StackMemory *stack = inference->walk->stack;
    uint64_t sp = registers_sp(&inference->frame->registers), pc;
    uint64_t limit = MIN(address_space_stack_size(stack->space, sp), MAX_SEARCHED_FRAME_SIZE);
    unsigned trials = 0;
    for (uint64_t size = 0; size < limit && trials < MAX_TRIALS; size += sizeof pc) {
        if (!stack_memory_read(stack, sp + size + sizeof pc, &pc))
            break;
        ModuleAddress place;
        Call call = step_call_returning_to(stack->space, pc, &place);
        bool is_its_call = call.kind != CALL_NONE && calls_function(inference, pc);
        if (!is_its_call && call.kind != CALL_INDIRECT)
            continue;
        trials++;
        if (!try_size(inference, size) || inference->end != BACKTRACE_COMPLETE)
            continue;
        if (has_outer_call(inference))
            return false;
        if (is_its_call)
            return true;
    }
    return false;
}

BacktraceEnd walk_by_inference(Walk *walk, const StepFrame *frame, unsigned base)
{
    if (walk->inferring || registers_has(&frame->registers, base))
        return BACKTRACE_NEEDS_REGISTERS;
    Rules *rules = rules_of(frame->code.module);
    Inference inference = {
        .walk = walk,
        .frame = frame,
        .base = base,
        .rules = rules,
        .site = rules_site(rules, frame->code.address),
        .first_caller = walk->trace->count,
        .stack_used = walk->trace->stack_used,
    };
    if (by_code(&inference) ||
        (!walk->has_inferred_link && (by_earlier_walks(&inference) || by_search(&inference))))
        return inference.end;
    undo_trial(&inference);
    return BACKTRACE_NEEDS_REGISTERS;
}
