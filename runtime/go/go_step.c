#include "runtime/go/go_step.h"

#include "unwind/cpu/cpu.h"

#include <string.h>

enum {
    MAX_SWITCHING_FRAME_SIZE = 4096,
    INJECTED_LINK_SIZE = 16,
    WORD = sizeof(uint64_t),
};

typedef struct {
    const GoTable *table;
    const Code *code;
    StackMemory *stack;
    const StepFrame *frame;
    GoFunction function;
    int32_t size; /* of its frame */
} GoStep;

/* A call pushes its return address above the frame. From a link register, Go saves it at the bottom. */
static uint64_t return_slot(const GoStep *step)
{
    return registers_sp(&step->frame->registers) + (cpu_has_link() ? 0 : (uint64_t)step->size);
}

static StepResult return_by_link(const GoStep *step, StepFrame *caller)
{
    const Registers *registers = &step->frame->registers;
    if (!registers_has(registers, cpu.link))
        return frame_lacks_link(step->frame, caller);
    registers_set(&caller->registers, cpu.pc, registers->value[cpu.link]);
    registers_set(&caller->registers, cpu.sp, registers_sp(registers));
    return STEP_DONE;
}

static StepResult return_through(const GoStep *step, uint64_t slot, StepFrame *caller)
{
    uint64_t pc;
    if (!stack_memory_read(step->stack, slot, &pc))
        return STEP_FAILED;
    caller->pc_slot = slot;
    registers_set(&caller->registers, cpu.pc, pc);
    registers_set(&caller->registers, cpu.sp, slot + (cpu_has_link() ? (uint64_t)step->size : WORD));
    return STEP_DONE;
}

/* Go saves the frame pointer below the return address of each function that has a frame. */
static void recover_frame_pointer(const GoStep *step, StepFrame *caller)
{
    const Registers *registers = &step->frame->registers;
    uint64_t slot = caller->pc_slot - WORD, value = registers->value[cpu.frame_pointer];
    bool known = registers_has(registers, cpu.frame_pointer);
    bool in_prologue_or_epilogue = step->frame->interrupted && known && value != slot;
    if (step->size > 0 && !in_prologue_or_epilogue)
        known = stack_memory_read(step->stack, slot, &value);
    if (known)
        registers_set(&caller->registers, cpu.frame_pointer, value);
}

/* The call that the word in `slot` returns from, and its last byte in the module. */
static Call call_returning_through(const GoStep *step, uint64_t slot, uint64_t *address)
{
    const StepFrame *frame = step->frame;
    uint64_t bias = registers_pc(&frame->registers) - !frame->interrupted - frame->code.address, pc = 0;
    bool is_read = stack_memory_read(step->stack, slot, &pc);
    *address = pc - bias - 1;
    return is_read ? code_call_before(step->code, pc - bias) : (Call){.kind = CALL_NONE};
}

/* The size of the caller's frame if `slot` holds the return address of a call to this function, else -1. */
static int32_t calling_frame_size(const GoStep *step, uint64_t slot, GoFunction *calling)
{
    uint64_t address;
    Call call = call_returning_through(step, slot, &address);
    if (call.kind != CALL_DIRECT || call.address != step->function.entry ||
        !go_table_function_at(step->table, address, calling))
        return -1;
    return go_table_frame_size(step->table, calling, address);
}

static bool is_called_through(const GoStep *step, uint64_t slot)
{
    return calling_frame_size(step, slot, &(GoFunction){0}) >= 0;
}

/* The frame pointer still points into the goroutine's stack: at this function's frame, or if that has none,
 * at its caller's. */
static StepResult return_to_goroutine(const GoStep *step, StepFrame *caller)
{
    caller->base = cpu.frame_pointer;
    caller->may_be_on_other_stack = true;
    if (!registers_has(&step->frame->registers, cpu.frame_pointer))
        return STEP_NEEDS_REGISTERS;
    uint64_t frame_pointer = step->frame->registers.value[cpu.frame_pointer];
    /* Go may have switched the frame pointer too, or the goroutine may have gone on before it is read. */
    if ((cpu_has_link() || step->size > 0) && !is_called_through(step, frame_pointer + WORD))
        return STEP_FAILED;
    if (step->size > 0)
        return return_through(step, frame_pointer + WORD, caller);
    /* Stale return addresses lie there too, so the frame above must have called the candidate. */
    Call outer = call_returning_through(step, frame_pointer + WORD, &(uint64_t){0});
    GoFunction calling;
    for (int32_t size = WORD; size <= MAX_SWITCHING_FRAME_SIZE; size += WORD)
        if (calling_frame_size(step, frame_pointer - size, &calling) == size &&
            (outer.kind != CALL_DIRECT || outer.address == calling.entry))
            return return_through(step, frame_pointer - size, caller);
    return STEP_FAILED;
}

/* To inject a call, the signal handler saves the link register below the interrupted frame. */
static StepResult undo_injection(const GoStep *step, StepFrame *caller)
{
    caller->interrupted = true;
    if (!cpu_has_link())
        return STEP_DONE;
    uint64_t sp = registers_sp(&caller->registers), link;
    if (!stack_memory_read(step->stack, sp, &link))
        return STEP_FAILED;
    registers_set(&caller->registers, cpu.link, link);
    registers_set(&caller->registers, cpu.sp, sp + INJECTED_LINK_SIZE);
    return STEP_DONE;
}

/* A call back from C gets a frame on the goroutine's stack, above where the goroutine left for C. */
static bool is_callback_on_goroutine(const GoStep *step)
{
    uint64_t address;
    GoFunction outer;
    if (step->frame->interrupted || strcmp(step->function.name, "runtime.cgocallback") != 0)
        return false;
    call_returning_through(step, return_slot(step), &address);
    return go_table_function_at(step->table, address + 1, &outer) &&
           (strcmp(outer.name, "runtime.systemstack_switch") == 0 ||
            strcmp(outer.name, "runtime.goexit") == 0);
}

static StepResult leave_function(const GoStep *step, StepFrame *caller)
{
    if (is_callback_on_goroutine(step)) {
        caller->interrupted = true; /* no call made its address, which may be a function's first */
        return return_through(step, return_slot(step), caller);
    }
    bool is_in_link = cpu_has_link() && step->size == 0;
    /* It jumps where it need not switch. The top of a system stack can hold an old return address of it. */
    bool must_have_switched =
        !step->frame->interrupted && strcmp(step->function.name, "runtime.systemstack") == 0;
    bool has_switched =
        step->function.switches_stack && (must_have_switched || !is_called_through(step, return_slot(step)));
    bool is_clone = strcmp(step->function.name, "runtime.clone") == 0;
    /* The new thread has a stack of its own; a frameless parent is told from it by making no call. */
    if (has_switched && is_clone && !(is_in_link && step->frame->interrupted))
        return STEP_AT_ROOT;
    if (is_in_link)
        return return_by_link(step, caller);
    return has_switched ? return_to_goroutine(step, caller) : return_through(step, return_slot(step), caller);
}

StepResult go_step(const GoTable *table, const Code *code, StackMemory *stack, const StepFrame *frame,
                   StepFrame *caller)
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
    step.size = go_table_frame_size(table, function, frame->code.address);
    StepResult result = step.size < 0 ? STEP_FAILED : leave_function(&step, caller);
    if (result != STEP_DONE)
        return result;
    recover_frame_pointer(&step, caller);
    return g_strv_contains(injected, function->name) ? undo_injection(&step, caller) : STEP_DONE;
}
