#include "runtime/v8/frames.h"

#include "runtime/v8/closures.h"
#include "runtime/v8/codes.h"
#include "unwind/target/module_private.h"
#include "unwind/walk/step.h"

/* From the frame pointer, which all of V8's frames keep. */
enum {
    CONTEXT_SLOT = -8, /* or twice the frame's type, if it is no function's */
    CLOSURE_SLOT = -16,
    BYTECODE_SLOT = -32,
    BUILTIN_CLOSURE_SLOT = 24, /* in the frame from which a builtin that is written in C++ is called */
};

enum {
    FRAMELESS_WORDS = 4, /* the most that code without a frame is taken to have pushed, and one */
    FAILURES_FOR_NOTE = 50,
};

typedef enum {
    LABEL_STUB,
    LABEL_REGEXP,
    LABEL_UNREAD,
    LABEL_COUNT,
} Label;

static const struct {
    const char *name;
    const char *file;
} label_texts[LABEL_COUNT] = {
    [LABEL_STUB] = {.name = "[V8 stub]", .file = ""},
    [LABEL_REGEXP] = {.name = V8_REGEXP_LABEL, .file = V8_BUILTIN_FILE},
    [LABEL_UNREAD] = {.name = "[script not read]", .file = V8_BUILTIN_FILE},
};

struct V8Frames {
    V8Heap heap;
    V8Functions *functions;
    V8Codes *codes;
    V8Function labels[LABEL_COUNT];
    bool has_read_one;
    unsigned failures; /* until then */
};

/* One frame, as it is being read. */
typedef struct {
    V8Frames *frames;
    StackMemory *stack;
    const StepFrame *frame;
    FrameReading *reading;
    uint64_t fp;
} FrameVisit;

V8Frames *v8_frames_new(AddressSpace *space, const V8Layout *layout)
{
    V8Frames *frames = g_new0(V8Frames, 1);
    frames->heap = v8_heap_new(space, layout);
    frames->functions = v8_functions_new(&frames->heap);
    frames->codes = v8_codes_new(&frames->heap, frames->functions);
    for (size_t i = 0; i < LABEL_COUNT; i++)
        frames->labels[i] = (V8Function){.name = g_ref_string_new_intern(label_texts[i].name),
                                         .file = g_ref_string_new_intern(label_texts[i].file)};
    return frames;
}

void v8_frames_free(V8Frames *frames)
{
    for (size_t i = 0; i < LABEL_COUNT; i++)
        v8_function_clear(&frames->labels[i]);
    v8_codes_free(frames->codes);
    v8_functions_free(frames->functions);
    v8_heap_clear(&frames->heap);
    g_free(frames);
}

bool v8_frames_are_unreadable(const V8Frames *frames)
{
    return !frames->has_read_one && frames->failures >= FAILURES_FOR_NOTE;
}

/* Its word is 0 if the frame has yet to fill it. */
static StackWord slot_of(const FrameVisit *visit, int offset)
{
    StackWord slot = {.slot = visit->fp + (uint64_t)offset};
    bool is_filled = slot.slot >= registers_sp(&visit->frame->registers) &&
                     stack_memory_read(visit->stack, slot.slot, &slot.word);
    return is_filled ? slot : (StackWord){0};
}

static void add_call(const FrameVisit *visit, const V8Function *function)
{
    ScriptFrame call = {.function = function->name,
                        .file = function->file,
                        .line = function->line,
                        .is_internal = function->is_internal};
    g_array_append_val(visit->reading->calls, call);
}

static void add_calls(const FrameVisit *visit, const GArray *calls)
{
    for (guint i = 0; i < calls->len; i++)
        add_call(visit, &g_array_index(calls, V8Function, i));
    visit->frames->has_read_one = true;
}

/* A builtin in a file may have a symbol, which says more. */
static void name_stub(const FrameVisit *visit)
{
    if (visit->frame->code.module->walk_file)
        return;
    add_call(visit, &visit->frames->labels[LABEL_STUB]);
    visit->reading->is_stub = true;
}

/* While no function has been read, this build may not be readable at all, and a perf map gets its chance. */
static void name_unread(const FrameVisit *visit)
{
    if (visit->frames->has_read_one)
        add_call(visit, &visit->frames->labels[LABEL_UNREAD]);
    else if (!v8_frames_are_unreadable(visit->frames))
        visit->frames->failures++;
}

/* The collector updates the stack, but not our copy of it, so the stack itself is the second try. */
static const V8Function *function_of_frame(const FrameVisit *visit, V8ClosureProof *proof)
{
    V8Heap *heap = &visit->frames->heap;
    StackWord closure = slot_of(visit, CLOSURE_SLOT), bytecode = slot_of(visit, BYTECODE_SLOT);
    V8FrameWords words = {
        .closure = closure.word, .context = slot_of(visit, CONTEXT_SLOT).word, .bytecode = bytecode.word};
    V8Object shared;
    *proof = v8_closure_read(heap, words, &shared);
    if (*proof < V8_CLOSURE_HAS_CONTEXT) {
        words.closure = peek_word(heap->space, closure.slot);
        if (v8_closure_read(heap, words, &shared) != V8_CLOSURE_HAS_BYTECODE)
            return NULL;
        *proof = V8_CLOSURE_HAS_BYTECODE;
    }
    visit->reading->witnesses[0] = *proof == V8_CLOSURE_HAS_BYTECODE ? bytecode : closure;
    return v8_functions_get(visit->frames->functions, &shared);
}

static bool is_builtin(const V8Function *function)
{
    return function && g_str_equal(function->file, V8_BUILTIN_FILE);
}

static void name_typed_frame(const FrameVisit *visit, uint64_t type)
{
    V8Frames *frames = visit->frames;
    if (type == frames->heap.layout->wasm_frame)
        return; /* only a perf map has its name */
    if (type == frames->heap.layout->builtin_exit_frame) {
        StackWord closure = slot_of(visit, BUILTIN_CLOSURE_SLOT);
        V8Object shared;
        V8ClosureProof proof =
            v8_closure_read(&frames->heap, (V8FrameWords){.closure = closure.word}, &shared);
        const V8Function *function = proof ? v8_functions_get(frames->functions, &shared) : NULL;
        if (is_builtin(function)) {
            visit->reading->witnesses[0] = closure;
            add_call(visit, function);
            return;
        }
    }
    name_stub(visit);
}

/* A builtin that makes no frame leaves the frame pointer as its caller's. That loses nothing, except where
 * the caller is optimised: then only the return address tells which inlined function made the call. */
static bool step_to_optimised_caller(const FrameVisit *visit, StepFrame *caller)
{
    const Registers *registers = &visit->frame->registers;
    uint64_t slot = registers_sp(registers), pc;
    for (size_t i = 0; i < FRAMELESS_WORDS && slot < visit->fp && !cpu_has_link(); i++, slot += sizeof pc) {
        ModuleAddress place;
        if (!stack_memory_read(visit->stack, slot, &pc) ||
            step_call_returning_to(visit->stack->space, pc, &place).kind == CALL_NONE ||
            place.module->walk_file || v8_codes_at(visit->frames->codes, pc - 1).kind != V8_CODE_OPTIMISED)
            continue;
        *caller = (StepFrame){.pc_slot = slot, .base = cpu.sp};
        registers_set(&caller->registers, cpu.pc, pc);
        registers_set(&caller->registers, cpu.sp, slot + sizeof pc);
        registers_set(&caller->registers, cpu.frame_pointer, visit->fp);
        return true;
    }
    return false;
}

/* For a frame that its code does not name. */
static void name_by_frame(const FrameVisit *visit, StepFrame *caller)
{
    StackWord context = slot_of(visit, CONTEXT_SLOT);
    if (!v8_is_pointer(context.word) || !slot_of(visit, CLOSURE_SLOT).slot) {
        name_typed_frame(visit, context.word / 2);
        return;
    }
    V8ClosureProof proof;
    const V8Function *function = function_of_frame(visit, &proof);
    if (visit->frame->interrupted && proof != V8_CLOSURE_HAS_BYTECODE && !is_builtin(function)) {
        if (step_to_optimised_caller(visit, caller)) {
            name_stub(visit);
            return;
        }
        function = function_of_frame(visit, &proof); /* that search may have emptied the cache */
    }
    if (function) {
        add_call(visit, function);
        visit->frames->has_read_one = true;
    } else {
        name_unread(visit);
    }
}

/* Optimised code makes its frame only after some checks, and until then the frame pointer is its caller's. */
static bool is_in_callers_frame(const FrameVisit *visit, const GArray *calls)
{
    if (!visit->frame->interrupted)
        return false;
    V8ClosureProof proof;
    const V8Function *function = function_of_frame(visit, &proof);
    const V8Function *outermost = &g_array_index(calls, V8Function, calls->len - 1);
    return function && (function->name != outermost->name || function->file != outermost->file);
}

StepResult v8_frames_walk(V8Frames *frames, StackMemory *stack, const StepFrame *frame, StepFrame *caller,
                          FrameReading *reading)
{
    StepResult result = step_natively(stack, frame, caller);
    bool has_frame = result == STEP_DONE && caller->base == cpu.frame_pointer;
    FrameVisit visit = {.frames = frames,
                        .stack = stack,
                        .frame = frame,
                        .reading = reading,
                        .fp = frame->registers.value[cpu.frame_pointer]};
    V8Code code = frame->code.module->walk_file ? (V8Code){.kind = V8_CODE_OTHER}
                                                : v8_codes_at(frames->codes, frame->code.address);
    if (code.kind == V8_CODE_REGEXP)
        add_call(&visit, &frames->labels[LABEL_REGEXP]);
    else if (code.calls && !(has_frame && is_in_callers_frame(&visit, code.calls)))
        add_calls(&visit, code.calls);
    else if (has_frame)
        name_by_frame(&visit, caller);
    else
        name_stub(&visit);
    return result;
}
