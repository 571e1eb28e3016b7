/* V8, as in Node, read from outside while it runs. */
#include "runtime/runtime.h"
#include "runtime/v8/frames.h"
#include "unwind/target/module_private.h"
#include "unwind/walk/step.h"

#include <string.h>

typedef struct {
    const V8Layout *layout;
    V8Frames *frames;
    char *note;
} V8Reader;

static void *attach(CodeModule *module, G_GNUC_UNUSED pid_t tid, G_GNUC_UNUSED const GArray *maps)
{
    V8Layout *layout = module->walk_file ? v8_layout_find(module->walk_file) : NULL;
    if (layout) {
        module->is_jit_compiler = true;
        module->is_interpreter = strstr(module->name, "node") != NULL;
    }
    return layout;
}

static void *open_reader(const void *layout, AddressSpace *space, G_GNUC_UNUSED uint64_t bias)
{
    V8Reader reader = {.layout = layout, .frames = v8_frames_new(space, layout)};
    return g_memdup2(&reader, sizeof reader);
}

static void close_reader(void *data)
{
    V8Reader *reader = data;
    v8_frames_free(reader->frames);
    g_free(reader->note);
    g_free(reader);
}

static StepResult walk_frame(void *data, StackMemory *stack, const StepFrame *frame, StepFrame *caller,
                             FrameReading *reading)
{
    V8Reader *reader = data;
    return reader->layout->is_known ? v8_frames_walk(reader->frames, stack, frame, caller, reading)
                                    : step_natively(stack, frame, caller);
}

/* Time in these is not the JavaScript function's own. A regular expression's first run is interpreted. */
static const char *label_of(const char *function)
{
    if (g_str_equal(function, "v8::internal::Heap::CollectGarbage"))
        return "[garbage collection]";
    return g_str_has_prefix(function, "v8::internal::IrregexpInterpreter::MatchForCallFrom") ? V8_REGEXP_LABEL
                                                                                             : NULL;
}

static const char *note(void *data)
{
    V8Reader *reader = data;
    unsigned version = reader->layout->version;
    if (reader->layout->is_known && !v8_frames_are_unreadable(reader->frames))
        return NULL;
    if (!reader->note) {
        g_autofree char *number = g_strdup_printf(" %u.%u", version / 100, version % 100);
        reader->note = g_strdup_printf("JavaScript functions are not read from memory: this build of V8%s is "
                                       "unknown. wallprof reads the usual builds of Node 18 to 26.",
                                       version ? number : "");
    }
    return reader->note;
}

static const char *const files[] = {"*/node", "*/nodejs", "*/libnode.so*", NULL};

static const InterpreterType interpreter = {
    .language = "javascript",
    .open = open_reader,
    .close = close_reader,
    .walk_frame = walk_frame,
    .files = files,
    .label_of = label_of,
    .note = note,
};

const RuntimeType v8_runtime = {.attach = attach, .free = g_free, .interpreter = &interpreter};
