#include "runtime/hotspot/frames.h"

#include "runtime/hotspot/frame_edges.h"
#include "unwind/cpu/registers_x86_64.h"

enum {
    WORD = sizeof(uint64_t),
    /* Below an interpreted frame's frame pointer. Release 8 has one slot less before the last. */
    SENDER_SP_SLOT = 1 * WORD,
    METHOD_SLOT = 3 * WORD,
    BYTECODE_SLOT = 8 * WORD,
    MAX_FRAME_SIZE = 1024 * 1024,
    MAX_STUB_FRAME_SIZE = 4096,
    /* What code may have pushed around a call that it makes, or a stub before it has a frame. */
    MAX_PUSHED_SIZE = 8 * WORD,
    HELPER_ARGUMENTS_SIZE = 2 * WORD, /* as C1 pushes for a subtype check */
};

/* A frame that is being left. */
typedef struct {
    Jvm *jvm;
    StackMemory *stack;
    const StepFrame *frame;
    uint64_t pc;
    uint64_t sp;
    uint64_t fp; /* 0 if unknown */
    StepFrame *caller;
} JavaStep;

static uint64_t stack_word(const JavaStep *step, uint64_t slot)
{
    uint64_t word;
    return stack_memory_read(step->stack, slot, &word) ? word : 0;
}

/* 0 if unknown. */
static uint64_t register_value(const JavaStep *step, unsigned number)
{
    const Registers *registers = &step->frame->registers;
    return registers_has(registers, number) ? registers->value[number] : 0;
}

static bool is_above(uint64_t address, uint64_t sp, uint64_t reach)
{
    return address % WORD == 0 && address - sp < reach;
}

/* NULL unless `fp` is that of an interpreted frame above `sp`. */
static const JavaMethod *interpreted_method(const JavaStep *step, uint64_t fp, uint64_t sp)
{
    bool is_frame = is_above(fp - METHOD_SLOT, sp, MAX_FRAME_SIZE) &&
                    is_above(stack_word(step, fp - SENDER_SP_SLOT), fp, MAX_FRAME_SIZE);
    return is_frame ? java_methods_at(step->jvm->methods, stack_word(step, fp - METHOD_SLOT)) : NULL;
}

/* Where a return leads. */
typedef struct {
    uint64_t pc;
    uint64_t pc_slot;
    uint64_t sp;
    uint64_t fp; /* 0 if unknown */
} JavaReturn;

static JavaReturn return_at(const JavaStep *step, uint64_t slot, uint64_t fp)
{
    return (JavaReturn){.pc = stack_word(step, slot), .pc_slot = slot, .sp = slot + WORD, .fp = fp};
}

/* Every whole frame ends with its caller's rbp and the return address. */
static JavaReturn return_from_record(const JavaStep *step, uint64_t record)
{
    return return_at(step, record + WORD, stack_word(step, record));
}

static const JavaCode *code_of_return(const JavaStep *step, uint64_t pc)
{
    const JavaCode *code = code_cache_at(step->jvm->code, pc, false);
    return code && code->follows_call ? code : NULL;
}

static void set_caller(const JavaStep *step, JavaReturn to)
{
    StepFrame *caller = step->caller;
    registers_set(&caller->registers, RIP, to.pc);
    registers_set(&caller->registers, RSP, to.sp);
    if (to.fp)
        registers_set(&caller->registers, RBP, to.fp);
    caller->pc_slot = to.pc_slot;
}

static bool take(const JavaStep *step, JavaReturn to)
{
    if (!code_of_return(step, to.pc))
        return false;
    set_caller(step, to);
    return true;
}

/* For a place that may as well hold the return address of an earlier call: the frame there must be sound. */
static bool take_if_sound(const JavaStep *step, JavaReturn to)
{
    const JavaCode *code = code_of_return(step, to.pc);
    if (!code)
        return false;
    uint64_t end = to.sp + code->frame_size;
    bool may_have_pushed = !code->is_recorded;
    if (java_code_is_interpreter(code))
        return interpreted_method(step, to.fp, to.sp) && take(step, to);
    if (!code->frame_size)
        return is_above(to.fp, to.sp, MAX_STUB_FRAME_SIZE) && take(step, to);
    bool is_sound =
        code_of_return(step, stack_word(step, end - WORD)) ||
        (may_have_pushed && code_of_return(step, stack_word(step, end + HELPER_ARGUMENTS_SIZE - WORD)));
    return is_sound && take(step, to);
}

/* Between a call and its method's frame, the return address is on top of the stack or in `holder`, while the
 * arguments are moved. `sender_sp` is the caller's sp. */
static bool leave_unmade_frame(const JavaStep *step, unsigned holder, uint64_t sender_sp)
{
    if (!is_above(sender_sp, step->sp, MAX_FRAME_SIZE))
        return false;
    JavaReturn held = {.pc = register_value(step, holder), .sp = sender_sp, .fp = step->fp};
    JavaReturn on_top = return_at(step, step->sp, step->fp);
    on_top.sp = sender_sp;
    return take_if_sound(step, on_top) || take_if_sound(step, held);
}

static void name_stub(const JavaCode *code, FrameReading *reading, char *no_file)
{
    g_array_append_val(reading->calls, ((ScriptFrame){.function = code->name, .file = no_file}));
    reading->is_stub = true;
}

static bool holds_bytecode(const JavaMethod *method, uint64_t pointer)
{
    return method && pointer - method->bytecode < method->bytecode_size;
}

/* A running frame has its bytecode pointer in r13, and stores it before each call. */
static void name_interpreted(const JavaStep *step, FrameReading *reading)
{
    const Vm *vm = &step->jvm->vm;
    const JavaMethod *method = interpreted_method(step, step->fp, step->sp);
    if (!method)
        return;
    uint64_t slot = step->fp - BYTECODE_SLOT + (vm->release == 8 ? WORD : 0);
    uint64_t stored = slot >= step->sp ? stack_word(step, slot) : 0;
    uint64_t live = step->frame->interrupted ? register_value(step, R13) : 0;
    uint64_t pointer = holds_bytecode(method, live) ? live : holds_bytecode(method, stored) ? stored : 0;
    ScriptFrame call = java_method_call(vm, method, pointer ? pointer - method->bytecode : UINT32_MAX);
    g_array_append_val(reading->calls, call);
    reading->witnesses[0] =
        (StackWord){.slot = step->fp - METHOD_SLOT, .word = stack_word(step, step->fp - METHOD_SLOT)};
    reading->witnesses[1] = (StackWord){.slot = stored ? slot : 0, .word = stored};
}

/* The native code that a blocked thread is in may never have stored rbp. The JVM did, as it left Java. */
static uint64_t fp_from_anchor(const JavaStep *step)
{
    Jvm *jvm = step->jvm;
    JavaAnchor anchor = java_thread_anchor(&jvm->vm, java_threads_at(jvm->threads, step->sp));
    step->stack->read_live = true;
    return is_above(anchor.sp, step->sp, MAX_PUSHED_SIZE) ? anchor.fp : 0;
}

static StepResult leave_interpreter(JavaStep *step, JavaCodeKind kind, FrameReading *reading)
{
    if (!registers_has(&step->frame->registers, RBP) && !(step->fp = fp_from_anchor(step)))
        return STEP_FAILED;
    uint64_t r13 = register_value(step, R13);
    /* r13 is the caller's sp until the frame is made. As the frame is removed, rbx is. */
    if (step->frame->interrupted && kind == JAVA_CODE_METHOD_ENTRY &&
        is_above(r13, step->sp, MAX_FRAME_SIZE)) {
        JavaReturn to = return_from_record(step, step->fp);
        to.sp = r13;
        bool has_record = step->fp >= step->sp && step->fp < r13;
        return (has_record ? take_if_sound(step, to) : leave_unmade_frame(step, RAX, r13)) ? STEP_DONE
                                                                                           : STEP_FAILED;
    }
    const JavaMethod *method = interpreted_method(step, step->fp, step->sp);
    if (step->frame->interrupted && kind == JAVA_CODE_METHOD_EXIT && !holds_bytecode(method, r13))
        return leave_unmade_frame(step, R13, register_value(step, RBX)) ? STEP_DONE : STEP_FAILED;
    if (!method && kind != JAVA_CODE_METHOD_ENTRY)
        return STEP_FAILED;
    JavaReturn to = return_from_record(step, step->fp);
    to.sp = stack_word(step, step->fp - SENDER_SP_SLOT);
    bool has_caller = take(step, to);
    name_interpreted(step, reading);
    return has_caller ? STEP_DONE : STEP_FAILED;
}

/* `depth` is the distance from sp to the return address. rbp is saved just below that, if anything is. */
static bool leave_at_depth(const JavaStep *step, uint64_t depth, bool has_saved_fp)
{
    uint64_t slot = step->sp + depth;
    return take_if_sound(step,
                         return_at(step, slot, has_saved_fp ? stack_word(step, slot - WORD) : step->fp));
}

static bool leave_edge(const JavaStep *step, const JavaCode *code)
{
    uint8_t bytes[FRAME_EDGE_REACH];
    Cursor ahead = vm_copy(&step->jvm->vm, step->pc, bytes, sizeof bytes);
    FrameEdge edge;
    return frame_edge_find(ahead, code->frame_size, code->prologue_left, &edge) &&
           leave_at_depth(step, edge.depth, edge.has_saved_fp);
}

static bool leave_fixed_frame(const JavaStep *step, const JavaCode *code)
{
    uint64_t size = code->frame_size;
    if (!step->frame->interrupted && code->is_recorded &&
        take(step, return_from_record(step, step->sp + size - 2 * WORD)))
        return true;
    for (uint64_t pushed = 0; pushed < MAX_PUSHED_SIZE; pushed += WORD)
        if (leave_at_depth(step, pushed + size - WORD, true))
            return true;
    /* Past its epilogue, a method may still go to a safepoint or throw. */
    return step->frame->interrupted && leave_at_depth(step, 0, false);
}

/* Most stubs begin by setting rbp, an entry barrier after one push. In one that does not, it may be that of
 * an interpreted frame further out.
 */
static bool leave_stub(const JavaStep *step)
{
    if (is_above(step->fp, step->sp, MAX_STUB_FRAME_SIZE) && !interpreted_method(step, step->fp, step->sp) &&
        (take_if_sound(step, return_from_record(step, step->fp)) ||
         take_if_sound(step, return_at(step, step->fp + 2 * WORD, stack_word(step, step->fp)))))
        return true;
    for (uint64_t depth = 0; depth < MAX_PUSHED_SIZE; depth += WORD)
        if (leave_at_depth(step, depth, false) || (depth && leave_at_depth(step, depth, true)))
            return true;
    return false;
}

/* `code` is a copy, whose pointers do not last. */
static bool leave_blob(const JavaStep *step, const JavaCode *code)
{
    bool is_interrupted = step->frame->interrupted;
    if (code->kind == JAVA_CODE_CALL_STUB && is_above(step->fp, step->sp, MAX_STUB_FRAME_SIZE)) {
        set_caller(step, return_from_record(step, step->fp));
        return true;
    }
    if (is_interrupted &&
        (code->kind == JAVA_CODE_DISPATCH || (code->kind == JAVA_CODE_COMPILED && !code->frame_size)))
        return leave_at_depth(step, 0, false) || leave_unmade_frame(step, RAX, register_value(step, R13));
    if (is_interrupted && leave_edge(step, code))
        return true;
    if (code->frame_size && (code->kind == JAVA_CODE_COMPILED || !is_interrupted))
        return leave_fixed_frame(step, code);
    return leave_stub(step) || (code->frame_size && leave_fixed_frame(step, code));
}

static void name_blob(const JavaStep *step, const JavaCode *code, FrameReading *reading)
{
    if (code->is_deopt_handler) {
        uint64_t slot = step->sp + code->original_pc_offset;
        reading->witnesses[0] = (StackWord){.slot = slot, .word = stack_word(step, slot)};
        code = code_cache_at(step->jvm->code, reading->witnesses[0].word, false);
    }
    if (code && code->calls)
        g_array_append_vals(reading->calls, code->calls->data, code->calls->len);
}

StepResult java_frames_walk(Jvm *jvm, StackMemory *stack, const StepFrame *frame, StepFrame *caller,
                            FrameReading *reading)
{
    JavaStep step = {.jvm = jvm, .stack = stack, .frame = frame, .caller = caller};
    step.pc = register_value(&step, RIP);
    step.sp = register_value(&step, RSP);
    step.fp = register_value(&step, RBP);
    const JavaCode *code = code_cache_at(jvm->code, step.pc, frame->interrupted);
    if (!code)
        return STEP_FAILED;
    /* The search for the caller may drop this code from the cache, so the names are taken last. */
    JavaCode copy = *code;
    StepResult result = java_code_is_interpreter(&copy) ? leave_interpreter(&step, copy.kind, reading)
                        : leave_blob(&step, &copy)      ? STEP_DONE
                                                        : STEP_FAILED;
    code = code_cache_at(jvm->code, step.pc, frame->interrupted);
    if (code && code->kind == JAVA_CODE_COMPILED)
        name_blob(&step, code, reading);
    if (reading->calls->len == 0 && (code = code_cache_at(jvm->code, step.pc, frame->interrupted)))
        name_stub(code, reading, jvm->no_file);
    return result;
}

JavaTop java_frames_top(Jvm *jvm, JavaAnchor anchor, const char **function)
{
    const JavaCode *code = anchor.sp ? code_cache_at(jvm->code, anchor.pc, false) : NULL;
    if (!code)
        return JAVA_TOP_UNKNOWN;
    if (java_code_is_interpreter(code)) {
        const JavaMethod *method = java_methods_at(jvm->methods, vm_word(&jvm->vm, anchor.fp - METHOD_SLOT));
        *function = method ? method->function : NULL;
        return !method ? JAVA_TOP_UNKNOWN : method->bytecode_size ? JAVA_TOP_BYTECODE : JAVA_TOP_NATIVE;
    }
    if (!code->is_native_method)
        return JAVA_TOP_BYTECODE;
    *function = code->calls->len ? g_array_index(code->calls, ScriptFrame, 0).function : NULL;
    return *function ? JAVA_TOP_NATIVE : JAVA_TOP_UNKNOWN;
}
