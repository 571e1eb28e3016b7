#include "unwind/walk/frame_names.h"

#include <string.h>

FrameNames *frame_names_new(const char *language, const FrameReading *reading)
{
    size_t count = reading->calls->len;
    if (count == 0)
        return NULL;
    FrameNames *names = g_atomic_rc_box_alloc(sizeof *names + count * sizeof *names->calls);
    *names = (FrameNames){.language = language, .is_stub = reading->is_stub, .count = count};
    memcpy(names->witnesses, reading->witnesses, sizeof names->witnesses);
    for (size_t i = 0; i < count; i++) {
        const ScriptFrame *call = &g_array_index(reading->calls, ScriptFrame, i);
        names->calls[i] = (ScriptFrame){.function = g_ref_string_acquire(call->function),
                                        .file = g_ref_string_acquire(call->file),
                                        .line = call->line,
                                        .is_internal = call->is_internal};
    }
    return names;
}

FrameNames *frame_names_ref(FrameNames *names)
{
    return names ? g_atomic_rc_box_acquire(names) : NULL;
}

static void release_texts(gpointer data)
{
    FrameNames *names = data;
    for (size_t i = 0; i < names->count; i++) {
        g_ref_string_release(names->calls[i].function);
        g_ref_string_release(names->calls[i].file);
    }
}

void frame_names_unref(FrameNames *names)
{
    if (names)
        g_atomic_rc_box_release_full(names, release_texts);
}

static bool is_same_call(const ScriptFrame *a, const ScriptFrame *b)
{
    return a->line == b->line && strcmp(a->function, b->function) == 0 && strcmp(a->file, b->file) == 0;
}

bool frame_names_equal(const FrameNames *a, const FrameNames *b)
{
    if (!a || !b || a == b)
        return a == b;
    bool are_equal = a->count == b->count;
    for (size_t i = 0; are_equal && i < a->count; i++)
        are_equal = is_same_call(&a->calls[i], &b->calls[i]);
    return are_equal;
}
