#include "unwind/walk/libdw_step.h"

#include "unwind/cpu/cpu.h"

#include <dwarf.h>

enum {
    MAX_OPERANDS = 8
};

typedef struct {
    Dwarf_Op room[3];
    Dwarf_Op *operations;
    size_t count;
} Expression;

typedef struct {
    StackMemory *stack;
    const Registers *registers;
    const StepFrame *caller;
    bool lacked_register;
    uint64_t operands[MAX_OPERANDS];
    size_t depth;
} Machine;

/* False unless the operation is "a register plus an offset". */
static bool register_sum(const Dwarf_Op *operation, uint64_t *number, uint64_t *offset)
{
    if (operation->atom >= DW_OP_breg0 && operation->atom <= DW_OP_breg31) {
        *number = operation->atom - DW_OP_breg0;
        *offset = operation->number;
        return true;
    }
    *number = operation->number;
    *offset = operation->atom == DW_OP_bregx ? operation->number2 : 0;
    return operation->atom == DW_OP_bregx || operation->atom == DW_OP_regx;
}

/* libdw gives a slot as the frame's address, and an offset unless that is 0. */
static bool is_saved_in_frame(const Expression *rule)
{
    return rule->count > 0 && rule->operations[0].atom == DW_OP_call_frame_cfa &&
           (rule->count == 1 || (rule->count == 2 && rule->operations[1].atom == DW_OP_plus_uconst));
}

static uint64_t slot_offset(const Expression *rule)
{
    return rule->count == 2 ? rule->operations[1].number : 0;
}

bool libdw_describe(Dwarf_Frame *row, CfiRule *rule)
{
    Expression frame, pc;
    int column = dwarf_frame_info(row, NULL, NULL, &rule->is_signal_frame);
    if (column < 0 || column >= (int)cpu.register_count ||
        dwarf_frame_register(row, column, pc.room, &pc.operations, &pc.count) != 0)
        return false;
    rule->is_root = pc.count == 0 && pc.operations;
    if (rule->is_root)
        return true;
    uint64_t base, offset;
    if (dwarf_frame_cfa(row, &frame.operations, &frame.count) != 0 || frame.count == 0 ||
        !register_sum(frame.operations, &base, &offset) || base >= cpu.register_count)
        return false;
    rule->base = (unsigned)base;
    rule->returns_by_link = pc.count == 0 && column == (int)cpu.link;
    rule->is_frameless = rule->returns_by_link && base == cpu.sp && offset == 0;
    rule->return_slot =
        frame.count == 1 && is_saved_in_frame(&pc) ? (int64_t)(offset + slot_offset(&pc)) : -1;
    return true;
}

static bool push(Machine *machine, uint64_t value)
{
    if (machine->depth == MAX_OPERANDS)
        return false;
    machine->operands[machine->depth++] = value;
    return true;
}

/* Knows the operations that compilers use to describe frames. */
static bool execute(Machine *machine, const Dwarf_Op *operation)
{
    uint64_t number, offset;
    if (register_sum(operation, &number, &offset)) {
        machine->lacked_register = !registers_has(machine->registers, number);
        return !machine->lacked_register && push(machine, machine->registers->value[number] + offset);
    }
    if (operation->atom == DW_OP_call_frame_cfa)
        return push(machine, registers_sp(&machine->caller->registers));
    if (machine->depth == 0)
        return false;
    uint64_t *top = &machine->operands[machine->depth - 1];
    if (operation->atom == DW_OP_deref)
        return stack_memory_read(machine->stack, *top, top);
    if (operation->atom == DW_OP_plus_uconst)
        *top += operation->number;
    return operation->atom == DW_OP_plus_uconst || operation->atom == DW_OP_stack_value;
}

static bool evaluate(Machine *machine, const Expression *expression, uint64_t *result)
{
    machine->depth = 0;
    for (size_t i = 0; i < expression->count; i++)
        if (!execute(machine, &expression->operations[i]))
            return false;
    *result = machine->depth > 0 ? machine->operands[machine->depth - 1] : 0;
    return machine->depth > 0;
}

static bool keep(const Machine *machine, unsigned number, uint64_t *value)
{
    *value = machine->registers->value[number];
    return registers_has(machine->registers, number);
}

static bool recover(Machine *machine, Dwarf_Frame *row, unsigned number, uint64_t *value, uint64_t *slot)
{
    Expression rule;
    *slot = 0;
    if (dwarf_frame_register(row, (int)number, rule.room, &rule.operations, &rule.count) != 0)
        return false;
    /* libdw's defaults call some callee-saved registers undefined, so the two cannot be told apart. */
    if (rule.count == 0)
        return keep(machine, number, value);
    if (!evaluate(machine, &rule, value))
        return false;
    uint8_t last = rule.operations[rule.count - 1].atom;
    if (last == DW_OP_stack_value || last == DW_OP_regx)
        return true;
    if (frame_slot_is_obsolete(machine->registers, machine->caller, *value))
        return keep(machine, number, value);
    *slot = *value;
    return stack_memory_read(machine->stack, *slot, value);
}

StepResult libdw_step(Dwarf_Frame *row, uint64_t wanted, StackMemory *stack, const StepFrame *frame,
                      StepFrame *caller)
{
    Machine machine = {.stack = stack, .registers = &frame->registers, .caller = caller};
    Expression frame_address;
    uint64_t value, slot;
    if (dwarf_frame_cfa(row, &frame_address.operations, &frame_address.count) != 0 ||
        !evaluate(&machine, &frame_address, &value))
        return machine.lacked_register ? STEP_NEEDS_REGISTERS : STEP_FAILED;
    registers_set(&caller->registers, cpu.sp, value);
    if (!recover(&machine, row, (unsigned)dwarf_frame_info(row, NULL, NULL, NULL), &value, &caller->pc_slot))
        return machine.lacked_register ? STEP_NEEDS_REGISTERS : STEP_FAILED;
    registers_set(&caller->registers, cpu.pc, value);
    for (unsigned number = 0; number < cpu.register_count; number++)
        if ((wanted >> number & 1) && !registers_has(&caller->registers, number) &&
            recover(&machine, row, number, &value, &slot))
            registers_set(&caller->registers, number, value);
    return STEP_DONE;
}
