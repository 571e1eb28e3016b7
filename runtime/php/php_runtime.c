/* PHP, read from outside while it runs. A build that is not thread-safe runs one script, on its first thread.
 */
#include "base/clock.h"
#include "runtime/php/binary.h"
#include "runtime/php/calls.h"
#include "runtime/runtime.h"
#include "unwind/target/module_private.h"

#include <string.h>

enum {
    MAX_READINGS = 8
};

typedef struct {
    PhpProcess process;
    bool is_thread_safe;
    PhpCalls *calls;
    GArray *chain; /* PhpFrames, innermost first */
    GArray *later_chain;
    bool has_failed;
    bool has_succeeded;
} PhpReader;

static void *attach(CodeModule *module, G_GNUC_UNUSED pid_t tid, G_GNUC_UNUSED const GArray *maps)
{
    PhpBinary *binary = module->walk_file ? php_binary_find(module->walk_file) : NULL;
    if (binary)
        module->is_interpreter = strstr(module->name, "php") != NULL;
    return binary;
}

static void *open_reader(const void *state, AddressSpace *space, uint64_t bias)
{
    const PhpBinary *binary = state;
    PhpReader *reader = g_new0(PhpReader, 1);
    reader->process =
        (PhpProcess){.space = space, .layout = binary->layout, .globals = bias + binary->globals};
    reader->is_thread_safe = !binary->globals;
    reader->calls = php_calls_new(&reader->process);
    reader->chain = g_array_new(false, false, sizeof(PhpFrame));
    reader->later_chain = g_array_new(false, false, sizeof(PhpFrame));
    return reader;
}

static void close_reader(void *data)
{
    PhpReader *reader = data;
    php_calls_free(reader->calls);
    g_array_unref(reader->chain);
    g_array_unref(reader->later_chain);
    g_free(reader);
}

/* Counted from the outermost. */
static const PhpFrame *at_depth(const GArray *chain, size_t depth)
{
    return &g_array_index(chain, PhpFrame, chain->len - 1 - depth);
}

/* The last of them may have moved on to another instruction, but then its callees do not count. */
static size_t count_shared(const GArray *a, const GArray *b)
{
    size_t depth = 0;
    while (depth < MIN(a->len, b->len)) {
        const PhpFrame *x = at_depth(a, depth), *y = at_depth(b, depth);
        if (x->address != y->address || x->function != y->function)
            break;
        depth++;
        if (x->instruction != y->instruction)
            break;
    }
    return depth;
}

/* A frame stays in memory after it has returned, where it seems to be the callee of whatever took its
 * caller's place. */
static bool may_have_called(const PhpCall *caller, const PhpFrame *callee)
{
    if (callee->is_called_from_c || callee->is_delegate)
        return caller->is_in_c || caller->line;
    return caller->stands_at_call || caller->stands_at_include;
}

/* PHP saves its instruction only where it may be asked for it, and may have gone on to any line since. So it
 * takes a callee to show that it has not, or an instruction that can block without one. */
static bool is_at_its_line(const GArray *chain, size_t depth, const PhpCall *call, bool is_still)
{
    if (depth + 1 < chain->len)
        return is_still || may_have_called(call, at_depth(chain, depth + 1));
    return is_still && (call->stands_at_echo || call->stands_at_include);
}

/* Names at most `count` of the chain's outer frames, and returns how many passed their checks. */
static size_t name_frames(PhpReader *reader, size_t count, bool is_still, GArray *named)
{
    PhpCall caller = {0}, call;
    size_t depth = 0;
    for (; depth < count; depth++, caller = call) {
        const PhpFrame *frame = at_depth(reader->chain, depth);
        if ((depth > 0 && !is_still && !may_have_called(&caller, frame)) ||
            !php_calls_read(reader->calls, frame, &call))
            break;
        ScriptFrame visible = {.function = call.function,
                               .file = call.file,
                               .line = is_at_its_line(reader->chain, depth, &call, is_still) ? call.line : 0,
                               .begins_run = frame->is_called_from_c && !call.is_in_c};
        /* A fiber has a native stack of its own, on which the frames that resumed it have no evaluator. */
        for (size_t i = 0; call.is_fiber && i < named->len; i++)
            g_array_index(named, ScriptFrame, i).begins_run = false;
        /* A function in C that no script called has no evaluator to follow. */
        if (named->len > 0 || !call.is_in_c)
            g_array_prepend_val(named, visible);
    }
    return depth;
}

static ScriptExtent read_still(PhpReader *reader, GArray *frames)
{
    PhpChainEnd end = php_chain_read(&reader->process, reader->chain);
    if (end == PHP_CHAIN_BROKEN)
        return SCRIPT_NONE;
    bool is_whole = name_frames(reader, reader->chain->len, true, frames) == reader->chain->len;
    if (end == PHP_CHAIN_TOO_DEEP)
        return is_whole ? SCRIPT_INNER : SCRIPT_NONE;
    return is_whole ? SCRIPT_WHOLE : SCRIPT_OUTER;
}

/* Keeps the outer frames that two readings in a row have. */
static ScriptExtent read_running(PhpReader *reader, GArray *frames)
{
    for (int reading = 0; reading < MAX_READINGS; reading++) {
        PhpChainEnd end = php_chain_read(&reader->process, reader->chain);
        if (end == PHP_CHAIN_TOO_DEEP || (end == PHP_CHAIN_WHOLE && reader->chain->len == 0))
            break;
        if (end == PHP_CHAIN_BROKEN ||
            php_chain_read(&reader->process, reader->later_chain) != PHP_CHAIN_WHOLE)
            continue;
        size_t count = name_frames(reader, count_shared(reader->chain, reader->later_chain), false, frames);
        if (count > 0)
            return count == reader->chain->len ? SCRIPT_WHOLE : SCRIPT_OUTER;
    }
    return SCRIPT_NONE;
}

/* Where the frames make no sense, but stay as they are, it is not because the thread has moved. */
static bool is_steadily_wrong(PhpReader *reader)
{
    for (int reading = 0; reading < MAX_READINGS; reading++) {
        PhpCall root;
        GArray *chain = reader->later_chain;
        bool is_sound = php_chain_read(&reader->process, chain) != PHP_CHAIN_BROKEN &&
                        (chain->len == 0 || php_calls_read(reader->calls, at_depth(chain, 0), &root));
        if (is_sound || count_shared(reader->chain, chain) < chain->len)
            return false;
    }
    return true;
}

static ScriptExtent read_frames(void *data, ScriptThread thread, GArray *frames)
{
    PhpReader *reader = data;
    if (!reader->process.layout || thread.tid != thread.pid)
        return SCRIPT_NONE;
    php_calls_begin(reader->calls, clock_now_ns());
    ScriptExtent extent = thread.is_still ? read_still(reader, frames) : read_running(reader, frames);
    if (extent != SCRIPT_NONE && frames->len > 0) {
        reader->has_succeeded = true;
        return extent;
    }
    g_array_set_size(frames, 0);
    if (thread.is_still && !reader->has_succeeded)
        reader->has_failed |= is_steadily_wrong(reader);
    return SCRIPT_NONE;
}

static bool is_evaluator(const void *state, uint64_t address)
{
    const PhpBinary *binary = state;
    return address >= binary->evaluator.start && address < binary->evaluator.end;
}

static const char *note(void *data)
{
    const PhpReader *reader = data;
    if (reader->is_thread_safe)
        return "PHP's functions are not shown: wallprof does not read thread-safe (ZTS) builds.";
    if (!reader->process.layout)
        return "PHP's functions are not shown: this version is unknown, or a debug build. "
               "wallprof reads 7.4, 8.0 to 8.2, 8.4 and 8.5.";
    if (reader->has_failed && !reader->has_succeeded)
        return "PHP's functions are not shown: its memory is not laid out as in a usual build.";
    return NULL;
}

static const InterpreterType interpreter = {
    .language = "php",
    .open = open_reader,
    .close = close_reader,
    .read_frames = read_frames,
    .is_evaluator = is_evaluator,
    .files = (const char *const[]){"*/php*", "*/libphp*", NULL},
    .note = note,
};

const RuntimeType php_runtime = {.attach = attach, .free = g_free, .interpreter = &interpreter};
