#include "runtime/python/stack.h"

#include "base/clock.h"
#include "runtime/python/chain.h"
#include "runtime/python/codes.h"
#include "runtime/python/line_table.h"

enum {
    MAX_READINGS = 16,
    CONFIRMATIONS = 5,
    /* Before 3.11 each frame takes a read of its own, so readings are torn far more often. */
    CONFIRMATIONS_OF_SCATTERED = 14,
};

struct PythonStacks {
    PythonProcess *process;
    PythonCodes *codes;
    GArray *agreed; /* PythonFrames, innermost first */
    GArray *latest;
    bool has_failed;
    bool has_succeeded;
};

/* Where a frame stands. */
typedef struct {
    const PythonCode *code; /* NULL if the frame makes no sense */
    int64_t offset;         /* in bytes; negative before the first instruction */
} CodePlace;

PythonStacks *python_stacks_new(PythonProcess *process)
{
    PythonStacks stacks = {
        .process = process,
        .codes = python_codes_new(process),
        .agreed = g_array_new(false, false, sizeof(PythonFrame)),
        .latest = g_array_new(false, false, sizeof(PythonFrame)),
    };
    return g_memdup2(&stacks, sizeof stacks);
}

void python_stacks_free(PythonStacks *stacks)
{
    python_codes_free(stacks->codes);
    g_array_unref(stacks->agreed);
    g_array_unref(stacks->latest);
    g_free(stacks);
}

/* Counted from the outermost. */
static const PythonFrame *at_depth(const GArray *frames, size_t depth)
{
    return &g_array_index(frames, PythonFrame, frames->len - 1 - depth);
}

static int64_t offset_of(const PythonProcess *process, const PythonFrame *frame)
{
    const PythonLayout *layout = &process->layout;
    if (layout->minor < 11)
        return (int64_t)(int32_t)frame->instruction * (layout->minor == 10 ? 2 : 1);
    if (!frame->copy)
        return (int64_t)(frame->instruction - frame->code - layout->at.code_bytecode);
    /* The array of copies begins with its length. */
    uint64_t copies = python_read_word(process, frame->code + layout->at.code_copies);
    return (int64_t)(frame->instruction - python_read_word(process, copies + 8 + UINT64_C(8) * frame->copy));
}

static CodePlace place_of(PythonStacks *stacks, const PythonFrame *frame)
{
    const PythonCode *code = python_codes_get(stacks->codes, frame->code);
    int64_t offset = code ? offset_of(stacks->process, frame) : 0;
    bool is_inside = code && offset >= -2 && offset < (int64_t)g_bytes_get_size(code->bytecode);
    return (CodePlace){.code = is_inside ? code : NULL, .offset = offset};
}

static bool is_returning(const PythonLayout *layout, CodePlace place)
{
    uint8_t opcode =
        place.offset < 0 ? 0 : ((uint8_t *)g_bytes_get_data(place.code->bytecode, NULL))[place.offset];
    return opcode && (opcode == layout->return_value || opcode == layout->return_const ||
                      opcode == layout->return_generator);
}

/* A frame stays in memory after it has returned, where it seems to be the callee of whatever took its
 * caller's place. True if there was such a one. */
static bool drop_returned(PythonStacks *stacks, GArray *frames)
{
    size_t count = 0;
    for (; count < frames->len; count++) {
        CodePlace place = place_of(stacks, &g_array_index(frames, PythonFrame, count));
        if (place.code && !is_returning(&stacks->process->layout, place))
            break;
    }
    g_array_remove_range(frames, 0, count);
    return count > 0;
}

/* A generator that has just yielded has no caller, and so looks like a thread's first frame. */
static bool has_true_root(PythonStacks *stacks, const GArray *frames)
{
    const PythonCode *root = frames->len ? place_of(stacks, at_depth(frames, 0)).code : NULL;
    return root && !root->is_generator;
}

/* The last of them may have moved on to another instruction, but then its callees do not count. */
static size_t count_shared(const GArray *a, const GArray *b)
{
    size_t depth = 0;
    while (depth < MIN(a->len, b->len)) {
        const PythonFrame *x = at_depth(a, depth), *y = at_depth(b, depth);
        if (x->address != y->address || x->code != y->code || x->stack_address != y->stack_address)
            break;
        depth++;
        if (x->instruction != y->instruction)
            break;
    }
    return depth;
}

static ScriptExtent read_still(PythonStacks *stacks, uint64_t state)
{
    ChainEnd end = python_chain_read(stacks->process, state, stacks->agreed);

    return end == CHAIN_WHOLE ? SCRIPT_WHOLE : end == CHAIN_TOO_DEEP ? SCRIPT_INNER : SCRIPT_NONE;
}

/* Leaves in `agreed` the outer frames that two readings in a row have. A long call may end between two, so if
 * they differ, it goes on until a pair shares no less than the pair before. */
static ScriptExtent read_twice(PythonStacks *stacks, uint64_t state)
{
    GArray *agreed = g_array_set_size(stacks->agreed, 0), *latest = stacks->latest;
    bool is_cut = false;
    size_t shared_before = SIZE_MAX;
    for (int reading = 0; reading < MAX_READINGS; reading++) {
        ChainEnd end = python_chain_read(stacks->process, state, latest);
        /* Without the root, readings cannot be lined up. */
        if (end == CHAIN_TOO_DEEP || (end == CHAIN_WHOLE && latest->len == 0))
            return SCRIPT_NONE;
        if (end == CHAIN_BROKEN)
            continue;
        bool has_dropped = drop_returned(stacks, latest);
        if (!has_true_root(stacks, latest))
            continue;
        size_t shared = count_shared(agreed, latest);
        if (shared >= MIN(shared_before, latest->len)) {
            is_cut |= shared < agreed->len;
            g_array_remove_range(agreed, 0, agreed->len - shared);
            return is_cut ? SCRIPT_OUTER : SCRIPT_WHOLE;
        }
        shared_before = shared ?: SIZE_MAX;
        is_cut = has_dropped;
        g_array_append_vals(g_array_set_size(agreed, 0), latest->data, latest->len);
    }
    return SCRIPT_NONE;
}

/* How many of the innermost frames have a caller that does not stay put. In a loop of tiny calls, two
 * readings can be torn alike, but then the caller soon moves on. */
static size_t count_unconfirmed(PythonStacks *stacks, size_t most)
{
    const GArray *frames = stacks->agreed;
    size_t count = 0;
    int needed = stacks->process->layout.minor < 11 ? CONFIRMATIONS_OF_SCATTERED : CONFIRMATIONS;
    for (int confirmed = 0; confirmed < needed && count < MIN(most, frames->len - 1);) {
        bool is_unmoved =
            python_chain_is_unmoved(stacks->process, &g_array_index(frames, PythonFrame, count + 1));
        confirmed = is_unmoved ? confirmed + 1 : 0;
        count += !is_unmoved;
    }
    return count;
}

static ScriptExtent read_running(PythonStacks *stacks, uint64_t state)
{
    ScriptExtent extent = read_twice(stacks, state);
    if (extent == SCRIPT_NONE || count_unconfirmed(stacks, 1) == 0)
        return extent;
    /* A long call may have just ended. Dropping it would give its caller a part of every such call. */
    extent = read_twice(stacks, state);
    size_t unconfirmed = extent == SCRIPT_NONE ? 0 : count_unconfirmed(stacks, SIZE_MAX);
    g_array_remove_range(stacks->agreed, 0, unconfirmed);
    return unconfirmed ? SCRIPT_OUTER : extent;
}

/* Python itself hides a frame that has not begun, such as the one that it puts under an __init__. */
static bool has_begun(CodePlace place)
{
    return place.code->is_generator || place.offset >= place.code->first_traceable;
}

static uint32_t line_of(const PythonLayout *layout, CodePlace place)
{
    if (place.offset < 0)
        return place.code->first_line;
    size_t size;
    const void *table = g_bytes_get_data(place.code->lines, &size);
    return python_line_at(layout->minor, cursor_over(table, size), place.code->first_line, place.offset);
}

static ScriptFrame name_place(const PythonStacks *stacks, CodePlace place)
{
    return (ScriptFrame){
        .function = place.code->function,
        .file = place.code->file,
        .line = line_of(&stacks->process->layout, place),
    };
}

void python_stacks_begin(PythonStacks *stacks)
{
    python_codes_begin(stacks->codes, clock_now_ns());
}

bool python_stacks_name(PythonStacks *stacks, const PythonFrame *frame, ScriptFrame *named)
{
    CodePlace place = place_of(stacks, frame);
    if (place.code)
        *named = name_place(stacks, place);
    return place.code;
}

/* False if it had to leave out the inner frames, as one failed its checks. */
static bool name_frames(PythonStacks *stacks, GArray *named)
{
    bool is_whole = true;
    for (size_t i = 0; i < stacks->agreed->len; i++) {
        const PythonFrame *frame = &g_array_index(stacks->agreed, PythonFrame, i);
        CodePlace place = place_of(stacks, frame);
        if (!place.code) {
            is_whole = false;
            g_array_set_size(named, 0);
            continue;
        }
        if (has_begun(place)) {
            ScriptFrame visible = name_place(stacks, place);
            g_array_append_val(named, visible);
        }
        ScriptFrame *last = named->len ? &g_array_index(named, ScriptFrame, named->len - 1) : NULL;
        if (frame->begins_run && last && !last->begins_run) {
            last->begins_run = true;
            last->stack_address = frame->stack_address;
        }
    }
    return is_whole;
}

static ScriptExtent read_named(PythonStacks *stacks, uint64_t state, bool is_still, GArray *frames)
{
    ScriptExtent extent = is_still ? read_still(stacks, state) : read_running(stacks, state);
    if (extent == SCRIPT_NONE)
        return SCRIPT_NONE;
    bool is_whole = name_frames(stacks, frames);
    if (frames->len == 0 || (!is_whole && extent == SCRIPT_INNER)) {
        g_array_set_size(frames, 0);
        return SCRIPT_NONE;
    }
    return is_whole ? extent : SCRIPT_OUTER;
}

/* Where the frames make no sense, but stay as they are, it is not because the thread has moved. */
static bool has_steady_frames(PythonStacks *stacks, uint64_t state)
{
    for (int reading = 0; reading < CONFIRMATIONS; reading++) {
        python_chain_read(stacks->process, state, stacks->latest);
        if (stacks->latest->len == 0 || count_shared(stacks->agreed, stacks->latest) < stacks->latest->len)
            return false;
    }
    return true;
}

ScriptExtent python_stacks_read(PythonStacks *stacks, uint64_t state, bool is_still, GArray *frames)
{
    python_stacks_begin(stacks);
    ScriptExtent extent = read_named(stacks, state, is_still, frames);
    stacks->has_succeeded |= extent != SCRIPT_NONE;
    if (is_still && !stacks->has_succeeded)
        stacks->has_failed |=
            has_steady_frames(stacks, state) && !place_of(stacks, at_depth(stacks->latest, 0)).code;
    return extent;
}

static uint64_t self_of(const PythonStacks *stacks, const PythonFrame *frame)
{
    return python_untag(
        python_read_word(stacks->process, frame->address + stacks->process->layout.at.frame_locals));
}

uint64_t python_stacks_root_self(PythonStacks *stacks, const char *file, const char *method)
{
    const PythonFrame *root = at_depth(stacks->agreed, 0);
    const PythonCode *code = place_of(stacks, root).code;
    if (!code || !g_str_has_suffix(code->file, file) || !g_str_has_suffix(code->function, method))
        return 0;
    return self_of(stacks, root);
}

uint64_t python_stacks_top_self(PythonStacks *stacks, uint64_t state, const char *file,
                                const char *const *methods)
{
    python_codes_begin(stacks->codes, clock_now_ns());
    if (python_chain_read(stacks->process, state, stacks->latest) == CHAIN_BROKEN || stacks->latest->len == 0)
        return 0;
    const PythonFrame *top = &g_array_index(stacks->latest, PythonFrame, 0);
    const PythonCode *code = place_of(stacks, top).code;
    bool is_method = code && g_str_has_suffix(code->file, file) && g_strv_contains(methods, code->function);
    return is_method ? self_of(stacks, top) : 0;
}

bool python_stacks_are_unreadable(const PythonStacks *stacks)
{
    return stacks->has_failed && !stacks->has_succeeded;
}
