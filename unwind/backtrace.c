#include "unwind/address_space_private.h"
#include "unwind/cpu.h"
#include "unwind/module_private.h"
#include "unwind/rules.h"

static BacktraceEnd walk(Backtrace *trace, StackMemory *stack, Frame frame)
{
    for (;;) {
        uint64_t pc = registers_pc(&frame.registers);
        ModuleAddress code = address_space_locate_code(stack->space, pc - !frame.interrupted);
        if (!code.module && trace->count > 0)
            return BACKTRACE_BROKEN;
        if (trace->count == BACKTRACE_MAX_FRAMES)
            return BACKTRACE_TOO_DEEP;
        trace->frames[trace->count++] = (BacktraceFrame){code, pc, frame.pc_slot};
        if (!code.module || !code.module->rules)
            return BACKTRACE_BROKEN;

        Frame caller;
        StepResult result = rules_step(code.module->rules, code.address, stack, &frame, &caller);
        if (result != STEP_DONE)
            return result == STEP_AT_ROOT  ? BACKTRACE_COMPLETE
                   : result == STEP_FAILED ? BACKTRACE_BROKEN
                                           : BACKTRACE_NEEDS_REGISTERS;
        uint64_t sp = registers_sp(&caller.registers);
        if (!caller.interrupted && sp < registers_sp(&frame.registers) + !frame.interrupted)
            return BACKTRACE_BROKEN;
        if (sp - stack->copy->start < 64 << 20)
            trace->stack_used = MAX(trace->stack_used, sp - stack->copy->start);
        frame = caller;
    }
}

void backtrace_walk(Backtrace *trace, AddressSpace *space, const Registers *registers, const StackCopy *copy)
{
    StackMemory stack = {.space = space, .copy = copy};
    trace->count = 0;
    trace->stack_used = 0;
    address_space_begin_walk(space);
    trace->end = walk(trace, &stack, (Frame){.registers = *registers, .interrupted = true});
    trace->read_live = stack.read_live;
}
