#include "sampler/naming/user_frames.h"

#include "base/cache.h"
#include "sampler/naming/lock_names.h"
#include "unwind/loops/loop_finder.h"
#include "unwind/symbols/cancellation.h"
#include "unwind/target/glibc.h"
#include "unwind/walk/frame_names.h"

#include <string.h>

enum {
    MAX_NAMED_ADDRESSES = 100000
};

enum {
    LOCKING_FRAMES = 7, /* the C library takes up to four */
    PROGRAM_FRAMES = 3, /* more than _start and main */
};

typedef struct {
    ModuleAddress code;
    bool is_machinery;
} NameKey;

/* A function and all that is inlined at one address in it. */
typedef struct {
    NameKey key;
    bool lasts;      /* false for JIT code, which is replaced as the program runs */
    bool takes_lock; /* by the name of any of them, like the next */
    bool handles_busy;
    const char *label;
    CancellationFrame cancellation;
    size_t count;
    FrameId frames[]; /* outermost first */
} NamedAddress;

/* What glibc_cancellation_entry has said. */
typedef struct {
    NameKey caller;
    ModuleAddress entry;
} LibraryEntry;

struct UserFrames {
    Interner *interner;
    Symbolizer *symbolizer;
    LoopFinder *loop_finder; /* NULL if loops are not wanted */
    GHashTable *named;       /* a set of NamedAddress, found by their first member */
    GHashTable *entries;     /* likewise, of LibraryEntry */
    uint32_t epoch;          /* a CallStack's memo holds for one; from 1 */
};

static guint address_hash(gconstpointer pointer)
{
    const ModuleAddress *code = &((const NameKey *)pointer)->code;
    return g_direct_hash(code->module) ^ g_int64_hash(&code->address);
}

static gboolean address_equal(gconstpointer first, gconstpointer second)
{
    const NameKey *a = first;
    const NameKey *b = second;
    return a->code.module == b->code.module && a->code.address == b->code.address &&
           a->is_machinery == b->is_machinery;
}

UserFrames *user_frames_new(Interner *interner, Symbolizer *symbolizer, bool finds_loops)
{
    UserFrames *frames = g_new(UserFrames, 1);
    *frames = (UserFrames){
        .interner = interner,
        .symbolizer = symbolizer,
        .loop_finder = finds_loops ? loop_finder_new(symbolizer) : NULL,
        .named = g_hash_table_new_full(address_hash, address_equal, g_free, NULL),
        .entries = g_hash_table_new_full(address_hash, address_equal, g_free, NULL),
        .epoch = 1,
    };
    return frames;
}

void user_frames_free(UserFrames *frames)
{
    g_clear_pointer(&frames->loop_finder, loop_finder_free);
    g_hash_table_unref(frames->named);
    g_hash_table_unref(frames->entries);
    g_free(frames);
}

static ModuleId name_module(Interner *interner, const CodeModule *module)
{
    if (!module)
        return 0;
    ModuleEvent event = {
        .name = module_name(module), .path = module_path(module), .build_id = module_build_id(module)};
    return intern_module(interner, event);
}

static LoopId name_loop(Interner *interner, ModuleId module, const CodeLoop *innermost)
{
    const CodeLoop *loops[EVENT_MAX_LOOP_DEPTH];
    size_t count = 0;
    for (; innermost && count < G_N_ELEMENTS(loops); innermost = innermost->parent)
        loops[count++] = innermost;
    LoopId id = 0;
    while (count-- > 0) {
        const CodeLoop *loop = loops[count];
        LoopEvent event = {.parent = id,
                           .module = module,
                           .first_line = loop->first_line,
                           .last_line = loop->last_line,
                           .address = loop->address};
        id = intern_loop(interner, event, loop->function, loop->file);
    }
    return id;
}

static const NamedAddress *name_key(UserFrames *frames, NameKey key)
{
    ModuleAddress code = key.code;
    NamedAddress *named = g_hash_table_lookup(frames->named, &key);
    if (named && named->lasts)
        return named;

    ModuleId module = name_module(frames->interner, code.module);
    LoopId loop = frames->loop_finder
                      ? name_loop(frames->interner, module, loop_finder_at(frames->loop_finder, code))
                      : 0;
    size_t count;
    const SourceFrame *sources = symbolizer_frames(frames->symbolizer, code, &count);
    named = g_malloc(sizeof *named + count * sizeof *named->frames);
    *named = (NamedAddress){.key = key, .lasts = !sources[0].jit, .count = count};
    named->cancellation = glibc_cancellation_frame(frames->symbolizer, code, &sources[count - 1]);
    for (size_t i = 0; i < count; i++) {
        const SourceFrame *source = &sources[count - 1 - i];
        FrameEvent frame = {.module = module, .line = source->line, .address = code.address, .loop = loop};
        frame.function = intern_string(frames->interner, source->function);
        frame.file = intern_string(frames->interner, source->file);
        frame.flags = (source->inlined ? FRAME_INLINED : 0) | (source->jit ? FRAME_JIT : 0) |
                      (source->unnamed ? FRAME_UNNAMED : 0) | (source->signal ? FRAME_SIGNAL : 0) |
                      (key.is_machinery ? FRAME_MACHINERY : 0);
        named->frames[i] = intern_frame(frames->interner, frame);
        named->label = named->label ?: module_function_label(code.module, source->function);
        named->takes_lock |= !source->unnamed && function_name_takes_lock(source->function);
        named->handles_busy |= !source->unnamed && function_name_says_busy(source->function);
    }
    g_hash_table_add(frames->named, named);
    return named;
}

/* Code that its runtime has named needs no perf map, and is no part of a native library. */
static const NamedAddress *name_frame(UserFrames *frames, const BacktraceFrame *frame)
{
    static const NamedAddress not_native = {.cancellation = CANCELLATION_NO};
    return frame->names ? &not_native : name_key(frames, (NameKey){.code = frame->code});
}

static StackId marker(Interner *interner, StackId caller, const char *name, uint32_t flags)
{
    FrameEvent frame = {.function = intern_string(interner, name), .flags = flags};
    return intern_stack(interner, caller, intern_frame(interner, frame));
}

/* How many of the innermost frames fit the format's limit once their inlined frames are counted. */
static size_t frames_that_fit(UserFrames *frames, const CallStack *stack, size_t script_frames)
{
    size_t depth = 1 + script_frames; /* room for the marker */
    for (size_t i = 0; i < stack->count; i++) {
        const BacktraceFrame *frame = &stack->frames[i];
        depth += frame->names ? frame->names->count : name_frame(frames, frame)->count;
        if (depth > EVENT_MAX_DEPTH)
            return i;
    }
    return stack->count;
}

/* How many of the innermost frames are left out. The C library's outermost frame always stays. */
static size_t count_cancellation_frames(UserFrames *frames, const CallStack *stack, size_t count)
{
    size_t i = 0;
    for (; i < MOST_CANCELLATION_FRAMES && i + 1 < count; i++) {
        CancellationFrame frame = name_frame(frames, &stack->frames[i])->cancellation;
        if (frame == CANCELLATION_NO || (frame == CANCELLATION_IF_CALLING_ONE && i == 0) ||
            stack->frames[i + 1].code.module != stack->frames[i].code.module)
            break;
    }
    return i;
}

/* The code to name for the innermost frame that stays, after `left_out` cancellation frames. */
static ModuleAddress innermost_code(UserFrames *frames, const CallStack *stack, size_t left_out)
{
    const BacktraceFrame *frame = &stack->frames[left_out];
    CancellationFrame kind = name_frame(frames, frame)->cancellation;
    if (left_out + 1 == stack->count || kind == CANCELLATION_NO || (kind != CANCELLATION_YES && !left_out))
        return frame->code;
    NameKey caller = {.code = frame[1].code};
    LibraryEntry *known = g_hash_table_lookup(frames->entries, &caller);
    if (!known || known->entry.module != frame->code.module) {
        cache_trim((Cache){frames->entries, MAX_NAMED_ADDRESSES});
        known = g_new(LibraryEntry, 1);
        known->caller = caller;
        known->entry.module = frame->code.module;
        known->entry.address = glibc_cancellation_entry(frames->symbolizer, caller.code, frame->code);
        g_hash_table_add(frames->entries, known);
    }
    return known->entry.address ? known->entry : frame->code;
}

/* The interpreted frames that have yet to go into a stack, which is built from the outside. */
typedef struct {
    const ScriptStack *script;
    const size_t *hosts;
    size_t left;
    bool is_paired;
} ScriptCursor;

/* Modules are remembered for good, and a program can make up any number of names like "<string>". */
static ModuleId name_script_module(Interner *interner, const CodeModule *runtime, const char *file)
{
    if (!*file || *file == '<')
        return name_module(interner, runtime);
    const char *slash = strrchr(file, '/');
    return intern_module(interner,
                         (ModuleEvent){.name = slash ? slash + 1 : file, .path = file, .build_id = ""});
}

/* Adds those whose host is that native frame, or one further out. */
static StackId add_script_frames(Interner *interner, StackId id, ScriptCursor *cursor, size_t host)
{
    if (cursor->left == 0 || cursor->hosts[cursor->left - 1] < host)
        return id;
    FrameEvent event = {.language = intern_string(interner, script_stack_language(cursor->script))};
    while (cursor->left > 0 && cursor->hosts[cursor->left - 1] >= host) {
        const ScriptFrame *frame = &cursor->script->frames[--cursor->left];
        event.function = intern_string(interner, frame->function);
        StringId file = intern_string(interner, frame->file);
        if (!event.module || file != event.file)
            event.module = name_script_module(interner, cursor->script->interpreter, frame->file);
        event.file = file;
        event.line = frame->line;
        id = intern_stack(interner, id, intern_frame(interner, event));
    }
    return cursor->left == 0 && !cursor->is_paired && host > 0
               ? marker(interner, id, "[a moment apart]", FRAME_MACHINERY)
               : id;
}

/* The call through which the stack enters its runtime's internals for the last time, if it ends in them. */
static const ScriptFrame *last_entry(UserFrames *frames, const CallStack *stack)
{
    const ScriptFrame *entry = NULL;
    for (size_t i = 0; i < stack->count; i++) {
        const FrameNames *names = stack->frames[i].names;
        if (name_frame(frames, &stack->frames[i])->label)
            return entry;
        for (size_t j = 0; names && !names->is_stub && j < names->count; j++) {
            if (!names->calls[j].is_internal)
                return entry;
            entry = &names->calls[j];
        }
    }
    return entry;
}

static StackId add_generated_frame(Interner *interner, StackId id, const BacktraceFrame *frame,
                                   const ScriptFrame *entry)
{
    const FrameNames *names = frame->names;
    StringId language = names->is_stub ? 0 : intern_string(interner, names->language);
    for (size_t i = names->count; i-- > 0;) {
        const ScriptFrame *call = &names->calls[i];
        FrameEvent event = {.line = call->line, .language = language};
        event.function = intern_string(interner, call->function);
        event.file = intern_string(interner, call->file);
        event.module = name_script_module(interner, frame->code.module, call->file);
        event.flags = names->is_stub ? FRAME_JIT | FRAME_MACHINERY : i + 1 < names->count ? FRAME_INLINED : 0;
        event.flags |= call->is_internal && call != entry ? FRAME_MACHINERY : 0;
        id = intern_stack(interner, id, intern_frame(interner, event));
    }
    return id;
}

static bool has_generated_calls(const CallStack *stack)
{
    for (size_t i = 0; i < stack->count; i++)
        if (stack->frames[i].names && !stack->frames[i].names->is_stub)
            return true;
    return false;
}

/* Clears `*lasts` if the same frames may have other names later. */
static StackId name_stack(UserFrames *frames, const CallStack *stack, const ScriptStack *script, bool *lasts)
{
    Interner *interner = frames->interner;
    size_t script_count = script ? MIN(script->count, BACKTRACE_MAX_FRAMES) : 0;
    g_autofree size_t *hosts = g_new(size_t, script ? script->count : 0);
    ScriptCursor cursor = {.script = script, .hosts = hosts, .left = script_count};
    cursor.is_paired = script && script_stack_place(script, stack, hosts) == script->count;

    size_t count = frames_that_fit(frames, stack, script ? script_count + 1 : 0);
    bool complete = stack->end == BACKTRACE_COMPLETE && count == stack->count &&
                    (!script || (script->extent != SCRIPT_INNER && script_count == script->count));
    StackId id = complete ? 0 : marker(interner, 0, "[truncated]", FRAME_TRUNCATED);
    id = add_script_frames(interner, id, &cursor, count);
    bool runs_generated_calls = has_generated_calls(stack);
    const ScriptFrame *entry = runs_generated_calls ? last_entry(frames, stack) : NULL;
    bool owes_mark = script && script->extent == SCRIPT_NONE;
    for (size_t left_out = count_cancellation_frames(frames, stack, count); count-- > left_out;) {
        if (stack->frames[count].names) {
            id = add_generated_frame(interner, id, &stack->frames[count], entry);
            continue;
        }
        ModuleAddress code =
            count == left_out ? innermost_code(frames, stack, count) : stack->frames[count].code;
        bool is_machinery =
            (script ? code.module == script->interpreter : runs_generated_calls && code.module) &&
            module_is_interpreter(code.module);
        const NamedAddress *named = name_key(frames, (NameKey){.code = code, .is_machinery = is_machinery});
        *lasts &= named->lasts;
        for (size_t i = 0; i < named->count; i++)
            id = intern_stack(interner, id, named->frames[i]);
        if (is_machinery && named->label)
            id = marker(interner, id, named->label, 0);
        if (owes_mark && code.module == script->interpreter) {
            id = marker(interner, id, "[script not read]", 0);
            owes_mark = false;
        }
        id = add_script_frames(interner, id, &cursor, count);
    }
    return add_script_frames(interner, id, &cursor, 0);
}

StackId user_frames_name(UserFrames *frames, const Observation *observation)
{
    static const CallStack no_native_frames = {.end = BACKTRACE_BROKEN};
    if (observation->transition != TRANSITION_NONE)
        return marker(frames->interner, 0, observation->transition == TRANSITION_EXEC ? "[exec]" : "[exit]",
                      0);
    if (!observation->stack && !observation->script)
        return 0;
    /* A wait that the tick has recognised comes with the same CallStack as before. */
    CallStack *native = observation->script ? NULL : observation->stack;
    if (native && native->memo >> 32 == frames->epoch)
        return (StackId)native->memo;
    cache_trim((Cache){frames->named, MAX_NAMED_ADDRESSES});
    bool lasts = true;
    StackId id = name_stack(frames, observation->stack ?: &no_native_frames, observation->script, &lasts);
    if (native && lasts)
        native->memo = (uint64_t)frames->epoch << 32 | id;
    return id;
}

bool user_frames_take_lock(UserFrames *frames, const CallStack *stack)
{
    for (size_t i = 0; stack && i < MIN(stack->count, LOCKING_FRAMES); i++)
        if (name_frame(frames, &stack->frames[i])->takes_lock)
            return true;
    return false;
}

/* Whether the innermost code above the C library is a library that the program has called into. An
 * interpreter does not count, since it sleeps for whatever its script wants. */
static bool is_in_called_library(const CallStack *stack)
{
    const CodeModule *library = NULL;
    size_t outside = 0;
    for (size_t i = 0; i < stack->count; i++) {
        const CodeModule *module = stack->frames[i].code.module;
        if (!module || module_is_c_library(module))
            continue;
        library = library ?: module;
        outside = module == library ? 0 : outside + 1;
    }
    return outside >= PROGRAM_FRAMES && !library_name_is_interpreter(module_name(library));
}

bool user_frames_may_retry(UserFrames *frames, const CallStack *stack)
{
    for (size_t i = 0; stack && i < MIN(stack->count, LOCKING_FRAMES); i++)
        if (name_frame(frames, &stack->frames[i])->handles_busy)
            return true;
    return stack && (user_frames_take_lock(frames, stack) || is_in_called_library(stack));
}

void user_frames_age(UserFrames *frames)
{
    frames->epoch++;
}

void user_frames_forget(UserFrames *frames)
{
    g_hash_table_remove_all(frames->named);
    user_frames_age(frames);
}

static gboolean is_in_module(gpointer named, G_GNUC_UNUSED gpointer same, gpointer module)
{
    return ((const NamedAddress *)named)->key.code.module == module;
}

void user_frames_forget_module(UserFrames *frames, const CodeModule *module)
{
    g_hash_table_foreach_remove(frames->named, is_in_module, (gpointer)module);
    g_hash_table_remove_all(frames->entries);
    if (frames->loop_finder)
        loop_finder_forget_module(frames->loop_finder, module);
}
