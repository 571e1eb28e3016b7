#include "unwind/loops/loop_source.h"

#include <string.h>

enum {
    MAX_PROBES = 200,     /* a longer loop is judged by this many of its instructions, evenly spread */
    MAX_BLIND_PROBES = 8, /* with no line in the first few, the code has no debug info */
};

/* Narrows `levels`, the functions that held all earlier instructions, outermost first, to those that hold
 * this one too. Two calls of one inlined function from different lines are not the same level. */
static void add_probe(GArray *levels, const SourceFrame *frames, size_t count)
{
    g_array_set_size(levels, MIN(levels->len, count));
    for (guint depth = 0; depth < levels->len; depth++) {
        CodeLoop *level = &g_array_index(levels, CodeLoop, depth);
        const SourceFrame *frame = &frames[count - 1 - depth];
        if (depth > 0 && strcmp(frame->function, level->function) != 0) {
            g_array_set_size(levels, depth);
            return;
        }
        if (frame->line && g_strcmp0(frame->file, level->file) == 0) {
            level->first_line = MIN(level->first_line ?: frame->line, frame->line);
            level->last_line = MAX(level->last_line, frame->line);
        }
        if (level->first_line != level->last_line)
            g_array_set_size(levels, depth + 1);
    }
}

static void start_levels(GArray *levels, const SourceFrame *frames, size_t count, GStringChunk *text)
{
    g_array_set_size(levels, 0);
    while (count-- > 0) {
        const SourceFrame *frame = &frames[count];
        CodeLoop level = {.function = g_string_chunk_insert_const(text, frame->function),
                          .file = frame->file ? g_string_chunk_insert_const(text, frame->file) : NULL};
        g_array_append_val(levels, level);
    }
}

static uint32_t line_at(Symbolizer *symbolizer, ModuleAddress code)
{
    size_t count;
    return code.address ? symbolizer_frames(symbolizer, code, &count)->line : 0;
}

void loop_source_find(CodeLoop *loop, Symbolizer *symbolizer, ModuleAddress entry, const GArray *probes,
                      GStringChunk *text)
{
    g_autoptr(GArray) levels = g_array_new(false, false, sizeof(CodeLoop));
    bool has_lines = false;
    uint64_t last_return = 0;
    uint32_t return_line = 0;
    size_t steps = MIN(probes->len, MAX_PROBES);
    for (size_t i = 0; i < steps && (has_lines || i < MAX_BLIND_PROBES); i++) {
        LineProbe probe = g_array_index(probes, LineProbe, i * (probes->len - 1) / MAX(steps - 1, 1));
        if (has_lines && probe.last_return != last_return) {
            last_return = probe.last_return;
            return_line = line_at(symbolizer, (ModuleAddress){entry.module, last_return});
        }
        size_t count;
        const SourceFrame *frames =
            symbolizer_frames(symbolizer, (ModuleAddress){entry.module, probe.address}, &count);
        if (!has_lines)
            start_levels(levels, frames, count, text);
        /* Code of the compiler's own making has line 0, or with gcc the line of what is laid out before it.
         */
        if (frames[0].line && frames[0].line != return_line) {
            has_lines = true;
            add_probe(levels, frames, count);
        }
    }
    if (!has_lines) {
        size_t count;
        const SourceFrame *frames = symbolizer_frames(symbolizer, entry, &count);
        start_levels(levels, frames + count - 1, 1, text);
    }
    const CodeLoop *level = &g_array_index(levels, CodeLoop, levels->len - 1);
    loop->function = level->function;
    loop->file = level->file;
    loop->first_line = level->first_line;
    loop->last_line = level->last_line;
}
