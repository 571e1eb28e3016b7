#include "unwind/cpu/cpu.h"
#include "unwind/target/address_space_private.h"
#include "unwind/walk/rules.h"
#include "unwind/walk/step.h"
#include "unwind/walk/walk.h"

enum {
    /* Only across a switch can sp go down, so this is what ends a loop. */
    MAX_STACK_SWITCHES = 64,
    /* The kernel's signal frame, with the largest set of vector registers. */
    MAX_SIGNAL_FRAME_SIZE = 16 * 1024,
    MAX_SYSCALL_SIZE = 4, /* of the instruction */
};

static void add_frame(Backtrace *trace, const StepFrame *frame)
{
    trace->frames[trace->count++] = (BacktraceFrame){.code = frame->code,
                                                     .pc = registers_pc(&frame->registers),
                                                     .pc_slot = frame->pc_slot,
                                                     .sp = registers_sp(&frame->registers)};
}

static void note_stack_use(Walk *walk, const StepFrame *frame, const StepFrame *caller)
{
    uint64_t sp = registers_sp(&caller->registers);
    if (caller->may_be_on_other_stack) {
        walk->stack_switches++;
        walk->left_first_stack |= sp - registers_sp(&frame->registers) > MAX_SIGNAL_FRAME_SIZE;
    }
    if (!walk->left_first_stack && sp > walk->stack->copy->start)
        walk->trace->stack_used = sp - walk->stack->copy->start;
}

BacktraceEnd walk_callers(Walk *walk, StepFrame frame)
{
    while (walk->stack_switches < MAX_STACK_SWITCHES) {
        StepFrame caller;
        StepResult result = step_to_caller(walk->stack, &frame, &caller);
        walk->trace->frames[walk->trace->count - 1].names = caller.callee_names;
        switch (result) {
        case STEP_AT_ROOT:
            return BACKTRACE_COMPLETE;
        case STEP_FAILED:
            return BACKTRACE_BROKEN;
        case STEP_NEEDS_REGISTERS:
            return caller.base == cpu.link ? walk_by_inferred_link(walk, &frame)
                                           : walk_by_inference(walk, &frame, caller.base);
        case STEP_DONE:
            break;
        }
        if (walk->trace->count == BACKTRACE_MAX_FRAMES)
            return BACKTRACE_TOO_DEEP;
        walk_learn(walk, &frame, &caller);
        note_stack_use(walk, &frame, &caller);
        add_frame(walk->trace, &caller);
        frame = caller;
    }
    return BACKTRACE_BROKEN;
}

void backtrace_walk(Backtrace *trace, AddressSpace *space, const Registers *registers, const StackCopy *copy)
{
    address_space_begin_walk(space);
    if (space->walked_names)
        g_ptr_array_set_size(space->walked_names, 0);
    StepFrame frame = {
        .registers = *registers,
        .code = address_space_locate_code(space, registers_pc(registers)),
        .interrupted = true,
    };
    trace->count = 0;
    trace->stack_used = 0;
    add_frame(trace, &frame);
    trace->end = BACKTRACE_BROKEN;

    StackMemory stack = {.space = space, .copy = copy};
    if (frame.code.module) {
        rules_trim(rules_of(frame.code.module));
        trace->end = walk_callers(&(Walk){.trace = trace, .stack = &stack}, frame);
    }
    trace->read_live = stack.read_live;
    if (trace->end == BACKTRACE_NEEDS_REGISTERS && registers_are_all_known(registers))
        trace->end = BACKTRACE_BROKEN;
}

bool backtrace_code_is_unchanged(AddressSpace *space, const BacktraceFrame *frames, size_t count)
{
    address_space_begin_walk(space);
    for (size_t i = 0; i < count; i++) {
        ModuleAddress code = address_space_locate_code(space, frames[i].pc - (i > 0));
        if (code.module != frames[i].code.module || code.address != frames[i].code.address)
            return false;
    }
    return true;
}

bool backtrace_frame_is_linked(const BacktraceFrame *caller)
{
    return cpu_has_link() && caller->pc_slot == 0;
}

/* Only the code tells. With FRED, the syscall instruction leaves no return address in rcx. */
bool backtrace_made_syscall(AddressSpace *space, const Registers *registers)
{
    if (!space)
        return false;
    uint64_t pc = registers_pc(registers);
    ModuleAddress place = address_space_probe_code(space, pc);
    if (place.module && place.module->walk_file) {
        Code code = elf_file_code_around(place.module->walk_file, place.address);
        return code_follows_syscall(&code, place.address);
    }
    uint8_t bytes[MAX_SYSCALL_SIZE];
    Code code = {pc - sizeof bytes, bytes, address_space_read(space, pc - sizeof bytes, bytes, sizeof bytes)};
    return code_follows_syscall(&code, pc);
}

bool backtrace_functions_differ(const BacktraceFrame *a, const BacktraceFrame *b)
{
    CodeModule *module = a->code.module;
    if (module != b->code.module)
        return true;
    if (!module)
        return false;
    CfiRule rule = rules_site(rules_of(module), a->code.address)->cfi;
    return rule.source != CFI_NONE &&
           (b->code.address < rule.function.start || b->code.address >= rule.function.end);
}
