#include "unwind/walk/step.h"

#include "unwind/cpu/cpu.h"
#include "unwind/target/address_space_private.h"
#include "unwind/walk/frame_names.h"
#include "unwind/walk/rules.h"

enum {
    /* The loader's entry point has no rules, and makes its calls within this many bytes. */
    ENTRY_CODE_SIZE = 64,
    /* The largest frame that is looked through for the call that started the thread. */
    FIRST_FRAME_WORDS = 24,
    NEAR_CODE_SIZE = 64,
    /* Of the code through which compiled code enters generated code. */
    MAX_ENTRY_FRAME_SIZE = 1024,
    RESULT_REGISTER = 0,
};

/* A frame, and its module's code. */
typedef struct {
    StackMemory *stack;
    const StepFrame *frame;
    const CodeModule *module;
    Code code;
    uint64_t pc; /* in the module */
} Step;

static Code code_around(ModuleAddress place)
{
    return place.module->walk_file ? elf_file_code_around(place.module->walk_file, place.address) : (Code){0};
}

static bool is_generated(ModuleAddress place)
{
    const CodeModule *module = place.module;
    return !module->walk_file ||
           (module->is_jit_compiler && rules_site(rules_of(module), place.address)->cfi.source == CFI_NONE);
}

Call step_call_returning_to(AddressSpace *space, uint64_t word, ModuleAddress *place)
{
    *place = address_space_probe_code(space, registers_strip_signature(word) - 1);
    if (!place->module)
        return (Call){.kind = CALL_NONE};
    if (!place->module->walk_file)
        return (Call){.kind = CALL_INDIRECT};
    Code code = code_around(*place);
    return code_call_before(&code, place->address + 1);
}

uint64_t step_destination(AddressSpace *space, CodeModule *module, uint64_t bias, Call call)
{
    if (call.kind == CALL_NONE || call.kind == CALL_INDIRECT)
        return 0;
    Code code = code_around((ModuleAddress){module, call.address});
    uint64_t target = bias + call.address;
    uint64_t slot = call.kind == CALL_THROUGH_SLOT ? call.address : code_stub_slot(&code, call.address);
    if (slot != 0 && address_space_read(space, bias + slot, &target, sizeof target) != sizeof target)
        return 0;
    return registers_strip_signature(target);
}

uint64_t step_call_target(AddressSpace *space, uint64_t word)
{
    ModuleAddress place;
    Call call = step_call_returning_to(space, word, &place);
    return step_destination(space, place.module, registers_strip_signature(word) - 1 - place.address, call);
}

static StepResult out_of_signal_handler(const Step *step, StepFrame *caller)
{
    if (!step->frame->interrupted || !code_is_signal_return(&step->code, step->pc))
        return STEP_FAILED;
    uint64_t sp = registers_sp(&step->frame->registers);
    for (unsigned number = 0; number < cpu.register_count; number++) {
        uint64_t value;
        if (!stack_memory_read(step->stack, sp + code_signal_context_offset(number), &value))
            return STEP_FAILED;
        registers_set(&caller->registers, number, value);
    }
    caller->pc_slot = sp + code_signal_context_offset(cpu.pc);
    caller->interrupted = caller->may_be_on_other_stack = true;
    return STEP_DONE;
}

static StepResult at_coroutine_end(const Step *step, G_GNUC_UNUSED StepFrame *caller)
{
    return step->frame->planted && code_is_coroutine_end(&step->code, step->pc) ? STEP_AT_ROOT : STEP_FAILED;
}

static StepResult by_runtime(const Step *step, StepFrame *caller)
{
    const RuntimeType *runtime = step->module->runtime;
    if (!runtime || !runtime->step)
        return STEP_FAILED;
    return runtime->step(step->module->runtime_state, &step->code, step->stack, step->frame, caller);
}

/* Every means but the runtime's would read the new stack as if it were the old. */
static bool switches_stack(const Step *step)
{
    RuntimeFunction function;
    return module_runtime_function(step->module, step->frame->code.address, &function) &&
           function.switches_stack;
}

/* A new thread starts at the return from clone(), with its parent's link register and a result of 0. */
static StepResult in_new_thread(const Step *step, G_GNUC_UNUSED StepFrame *caller)
{
    const Registers *registers = &step->frame->registers;
    bool is_new = cpu_has_link() && step->frame->interrupted && registers_has(registers, RESULT_REGISTER) &&
                  registers->value[RESULT_REGISTER] == 0 && code_precedes_root_mark(&step->code, step->pc);
    return is_new ? STEP_AT_ROOT : STEP_FAILED;
}

static StepResult by_corrected_cfi(const Step *step, StepFrame *caller)
{
    const ReturnPath *path = cpu_has_link() && step->frame->interrupted
                                 ? rules_correction(rules_of(step->module), step->pc)
                                 : NULL;
    return path ? return_path_step(path, step->stack, step->frame, caller) : STEP_FAILED;
}

static StepResult by_cfi(const Step *step, StepFrame *caller)
{
    Rules *rules = rules_of(step->module);
    const CfiRule *rule = &rules_site(rules, step->frame->code.address)->cfi;
    return rule->source == CFI_NONE ? STEP_FAILED
                                    : cfi_step(rules_cfi(rules), rule, step->stack, step->frame, caller);
}

static StepResult out_of_prologue_or_epilogue(const Step *step, StepFrame *caller)
{
    const StepFrame *frame = step->frame;
    /* Between calls of generated code, the frame pointer is always set. */
    if (!is_generated(frame->code) || (!frame->interrupted && frame->base == cpu.frame_pointer))
        return STEP_FAILED;
    uint8_t bytes[NEAR_CODE_SIZE];
    uint64_t pc = registers_pc(&frame->registers);
    Code code = {pc, bytes, address_space_read(step->stack->space, pc, bytes, sizeof bytes)};
    ReturnPath path;
    if (!return_path_find_near(&path, rules_decoder(rules_of(step->module)), &code, pc))
        return STEP_FAILED;
    return return_path_step(&path, step->stack, frame, caller);
}

/* Without a return address pushed on top of it, a frame record may lie anywhere in its frame. So the sp of
 * compiled code that has called generated code is found from its own record. */
static void find_sp_from_record(AddressSpace *space, Registers *caller)
{
    ModuleAddress code = address_space_probe_code(space, registers_strip_signature(registers_pc(caller)) - 1);
    if (!code.module || is_generated(code) || !registers_has(caller, cpu.frame_pointer))
        return;
    const CfiRule *rule = &rules_site(rules_of(code.module), code.address)->cfi;
    uint64_t sp = caller->value[cpu.frame_pointer] + sizeof sp - (uint64_t)rule->return_slot;
    if (rule->base == cpu.sp && rule->return_slot > 0 && sp - registers_sp(caller) < MAX_ENTRY_FRAME_SIZE)
        registers_set(caller, cpu.sp, sp);
}

static StepResult by_frame_pointer(const Step *step, StepFrame *caller)
{
    if (!is_generated(step->frame->code))
        return STEP_FAILED;
    ReturnPath path = return_path_by_frame_pointer();
    StepResult result = return_path_step(&path, step->stack, step->frame, caller);
    if (result == STEP_DONE && cpu_has_link())
        find_sp_from_record(step->stack->space, &caller->registers);
    return result;
}

static bool lacks_rules(const Step *step)
{
    return !is_generated(step->frame->code) &&
           rules_site(rules_of(step->module), step->frame->code.address)->cfi.source == CFI_NONE;
}

static StepResult at_entry_point(const Step *step, G_GNUC_UNUSED StepFrame *caller)
{
    if (!lacks_rules(step))
        return STEP_FAILED;
    /* A library's entry point means nothing, and may be the start of its code. */
    const ElfFile *file = step->module->walk_file;
    uint64_t bias = registers_pc(&step->frame->registers) - step->pc;
    return step->pc - file->entry < ENTRY_CODE_SIZE &&
                   address_space_was_started_in(step->stack->space, bias, file->entry)
               ? STEP_AT_ROOT
               : STEP_FAILED;
}

/* Also the way out of assembly whose rules are wrong. */
static StepResult by_return_path(const Step *step, StepFrame *caller)
{
    if (is_generated(step->frame->code))
        return STEP_FAILED;
    const ReturnPath *path = rules_return_path(rules_of(step->module), step->frame);
    return path ? return_path_step(path, step->stack, step->frame, caller) : STEP_FAILED;
}

static StepResult at_thread_start(const Step *step, G_GNUC_UNUSED StepFrame *caller)
{
    if (!lacks_rules(step))
        return STEP_FAILED;
    bool is_root = step->frame->interrupted ? code_precedes_root_mark(&step->code, step->pc)
                                            : code_follows_root_mark(&step->code, step->pc);
    return is_root ? STEP_AT_ROOT : STEP_FAILED;
}

/* A thread's first function never returns, so it has no path to follow. Its caller bears the root mark. */
static StepResult to_thread_start(const Step *step, StepFrame *caller)
{
    uint64_t slot = registers_sp(&step->frame->registers), word;
    for (size_t i = 0; lacks_rules(step) && i < FIRST_FRAME_WORDS; i++, slot += sizeof word) {
        ModuleAddress place;
        if (!stack_memory_read(step->stack, slot, &word))
            break;
        if (step_call_returning_to(step->stack->space, word, &place).kind == CALL_NONE)
            continue;
        Code code = code_around(place);
        if (!code_follows_root_mark(&code, place.address + 1))
            break;
        registers_set(&caller->registers, cpu.pc, word);
        registers_set(&caller->registers, cpu.sp, slot + sizeof word);
        caller->pc_slot = slot;
        return STEP_DONE;
    }
    return STEP_FAILED;
}

/* Finds the caller's code, and checks that a return can lead there. */
static bool locate_caller(AddressSpace *space, StepFrame *caller)
{
    uint64_t pc = registers_strip_signature(registers_pc(&caller->registers));
    registers_set(&caller->registers, cpu.pc, pc);
    caller->code = address_space_locate_code(space, pc - !caller->interrupted);
    const CodeModule *module = caller->code.module;
    if (!module)
        return caller->interrupted && address_space_lacks_code(space, pc);
    if (caller->interrupted || is_generated(caller->code))
        return true;

    Code code = code_around(caller->code);
    uint64_t address = caller->code.address + 1;
    bool is_signal_return = code_is_signal_return(&code, address);
    if (!is_signal_return && code_call_before(&code, address).kind != CALL_NONE)
        return true;
    if (is_signal_return || code_is_coroutine_end(&code, address)) {
        caller->planted = caller->interrupted = true;
        caller->code.address = address;
        return true;
    }
    /* A runtime may plant return addresses too, and its table vouches for them. */
    return module_runtime_function(module, caller->code.address, &(RuntimeFunction){0});
}

static bool moves_outward(const StepFrame *frame, const StepFrame *caller)
{
    uint64_t sp = registers_sp(&frame->registers), caller_sp = registers_sp(&caller->registers);
    /* A function that holds its return address in a register may have no frame. */
    return caller->may_be_on_other_stack || caller_sp > sp || (caller_sp == sp && frame->interrupted);
}

/* A call through a wild pointer faults before any instruction has run, so the return address is where the
 * call put it. A return to a wild address leaves that address below sp, and no caller to be found. */
static bool out_of_wild_call(StackMemory *stack, const StepFrame *frame, StepFrame *caller)
{
    uint64_t sp = registers_sp(&frame->registers), pc, below;
    *caller = (StepFrame){.registers = frame->registers, .base = cpu.sp, .pc_slot = cpu_has_link() ? 0 : sp};
    caller->registers.known &= cpu.callee_saved;
    if (cpu_has_link())
        pc = frame->registers.value[cpu.link];
    else if (!stack_memory_read(stack, sp, &pc))
        return false;
    registers_set(&caller->registers, cpu.pc, pc);
    registers_set(&caller->registers, cpu.sp, sp + (uint64_t)cpu_call_size());
    if (!locate_caller(stack->space, caller))
        return false;
    bool may_have_returned = !cpu_has_link() && stack_memory_read(stack, sp - sizeof below, &below) &&
                             below == registers_pc(&frame->registers);
    /* Unused stack is full of null words. */
    return !may_have_returned || below == 0 ||
           step_call_returning_to(stack->space, pc, &(ModuleAddress){0}).kind != CALL_DIRECT;
}

StepResult step_natively(StackMemory *stack, const StepFrame *frame, StepFrame *caller)
{
    static StepResult (*const means[])(const Step *, StepFrame *) = {
        out_of_signal_handler,
        at_coroutine_end,
        by_runtime,
        in_new_thread,
        by_corrected_cfi,
        by_cfi,
        out_of_prologue_or_epilogue,
        by_frame_pointer,
        by_return_path,
        at_entry_point,
        at_thread_start,
        to_thread_start,
    };
    if (!frame->code.module)
        return out_of_wild_call(stack, frame, caller) ? STEP_DONE : STEP_FAILED;
    Step step = {stack, frame, frame->code.module, code_around(frame->code),
                 frame->code.address + !frame->interrupted};
    for (size_t i = 0; i < G_N_ELEMENTS(means); i++) {
        *caller = (StepFrame){.base = cpu.sp};
        StepResult result = means[i](&step, caller);
        if (result == STEP_DONE ? moves_outward(frame, caller) && locate_caller(stack->space, caller)
                                : result != STEP_FAILED)
            return result;
        if (means[i] == by_runtime && switches_stack(&step))
            break;
    }
    return STEP_FAILED;
}

static FrameNames *keep_for_this_walk(AddressSpace *space, FrameNames *names)
{
    if (!space->walked_names)
        space->walked_names = g_ptr_array_new_with_free_func((GDestroyNotify)frame_names_unref);
    g_ptr_array_add(space->walked_names, names);
    return names;
}

StepResult step_to_caller(StackMemory *stack, const StepFrame *frame, StepFrame *caller)
{
    const Interpreter *interpreter = address_space_interpreter(stack->space);
    if (!interpreter || !interpreter->type->walk_frame || !frame->code.module || !is_generated(frame->code))
        return step_natively(stack, frame, caller);
    const InterpreterType *type = interpreter->type;
    g_autoptr(GArray) calls = g_array_new(false, false, sizeof(ScriptFrame));
    FrameReading reading = {.calls = calls};
    *caller = (StepFrame){.base = cpu.sp};
    stack->space->is_reader_in_use = true;
    StepResult result = type->walk_frame(interpreter->reader, stack, frame, caller, &reading);
    stack->space->is_reader_in_use = false;
    caller->callee_names = keep_for_this_walk(stack->space, frame_names_new(type->language, &reading));
    bool is_wrong =
        result == STEP_DONE && !(moves_outward(frame, caller) && locate_caller(stack->space, caller));
    return is_wrong ? STEP_FAILED : result;
}
