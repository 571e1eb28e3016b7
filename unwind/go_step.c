#include "unwind/go_step.h"

#include "unwind/cpu.h"

#include <string.h>

enum {
    MAX_SWITCHING_FRAME_SIZE = 4096,
    WORD = sizeof(uint64_t),
};

typedef struct {
    const GoTable *table;
    const Code *code;
    StackMemory *stack;
    const Frame *frame;
    GoFunction function;
} GoStep;

static StepResult return_through(const GoStep *step, uint64_t slot, Frame *caller)
{
    uint64_t pc;
    if (!stack_memory_read(step->stack, slot, &pc))
        return STEP_FAILED;
    caller->pc_slot = slot;
    registers_set(&caller->registers, cpu.pc, pc);
    registers_set(&caller->registers, cpu.sp, slot + WORD);
    return STEP_DONE;
}

/* Go saves the frame pointer below the return address of each function that has a frame. */
static void recover_frame_pointer(const GoStep *step, bool has_frame, Frame *caller)
{
    const Registers *registers = &step->frame->registers;
    uint64_t slot = caller->pc_slot - WORD, value = registers->value[cpu.frame_pointer];
    bool known = registers_has(registers, cpu.frame_pointer);
    bool in_prologue_or_epilogue = step->frame->interrupted && known && value != slot;
    if (has_frame && !in_prologue_or_epilogue)
        known = stack_memory_read(step->stack, slot, &value);
    if (known)
        registers_set(&caller->registers, cpu.frame_pointer, value);
}

/* The size of the caller's frame if `slot` holds the return address of a call to this function, else -1. */
static int32_t calling_frame_size(const GoStep *step, uint64_t slot)
{
    const Frame *frame = step->frame;
    uint64_t bias = registers_pc(&frame->registers) - !frame->interrupted - frame->code.address, pc;
    if (!stack_memory_read(step->stack, slot, &pc))
        return -1;
    Call call = code_call_before(step->code, pc - bias);
    GoFunction calling;
    if (call.kind != CALL_DIRECT || call.address != step->function.entry ||
        !go_table_function_at(step->table, pc - bias - 1, &calling))
        return -1;
    return go_table_frame_size(step->table, &calling, pc - bias - 1);
}

/* The frame pointer still points into the goroutine's stack: at this function's frame, or if that has none,
 * at its caller's. */
static StepResult return_to_goroutine(const GoStep *step, bool has_frame, Frame *caller)
{
    caller->base = cpu.frame_pointer;
    caller->may_be_on_other_stack = true;
    if (!registers_has(&step->frame->registers, cpu.frame_pointer))
        return STEP_NEEDS_REGISTERS;
    uint64_t frame_pointer = step->frame->registers.value[cpu.frame_pointer];
    if (has_frame)
        return return_through(step, frame_pointer + WORD, caller);
    for (int32_t size = WORD; size <= MAX_SWITCHING_FRAME_SIZE; size += WORD)
        if (calling_frame_size(step, frame_pointer - size) == size)
            return return_through(step, frame_pointer - size, caller);
    return STEP_FAILED;
}

StepResult go_step(const GoTable *table, const Code *code, StackMemory *stack, const Frame *frame,
                   Frame *caller)
{
    /* These leave their goroutine for good, and start the scheduler on an empty stack. */
    static const char *const schedulers[] = {"runtime.mcall", "runtime.morestack", NULL};
    /* A signal handler makes it look as if the interrupted instruction had called these. */
    static const char *const injected[] = {"runtime.asyncPreempt", "runtime.sigpanic", "runtime.sigpanic0",
                                           NULL};

    GoStep step = {.table = table, .code = code, .stack = stack, .frame = frame};
    if (!go_table_function_at(table, frame->code.address, &step.function))
        return STEP_FAILED;
    const GoFunction *function = &step.function;
    if (function->is_root || (function->switches_stack && g_strv_contains(schedulers, function->name)))
        return STEP_AT_ROOT;
    int32_t size = go_table_frame_size(table, function, frame->code.address);
    if (size < 0)
        return STEP_FAILED;

    uint64_t slot = registers_sp(&frame->registers) + (uint64_t)size;
    bool has_switched = function->switches_stack && calling_frame_size(&step, slot) < 0;
    if (has_switched && strcmp(function->name, "runtime.clone") == 0)
        return STEP_AT_ROOT;
    StepResult result =
        has_switched ? return_to_goroutine(&step, size > 0, caller) : return_through(&step, slot, caller);
    if (result == STEP_DONE)
        recover_frame_pointer(&step, size > 0, caller);
    caller->interrupted = g_strv_contains(injected, function->name);
    return result;
}
