#include "unwind/symbols/symbolizer.h"

#include "base/clock.h"
#include "unwind/symbols/module_names.h"
#include "unwind/symbols/perf_map.h"
#include "unwind/target/debug_file.h"

#include <inttypes.h>

enum {
    /* How long a perf map that knows an address is trusted without a look at its file. */
    PERF_MAP_TRUST_MS = 5
};

typedef struct {
    PerfMap *map;
    uint64_t updated_ns;
} JitNames;

struct Symbolizer {
    bool use_debuginfod;
    GHashTable *elf_names; /* Module to ModuleNames */
    GHashTable *jit_names; /* Module to JitNames */
    GHashTable *notes_made;
    GQueue notes; /* not yet taken; `notes_made` owns them */

    /* The last answer. */
    GArray *lines;
    GArray *frames;
};

static void jit_names_free(JitNames *names)
{
    perf_map_free(names->map);
    g_free(names);
}

/* Takes the text. */
static void add_note(Symbolizer *symbolizer, char *text)
{
    if (g_hash_table_contains(symbolizer->notes_made, text)) {
        g_free(text);
        return;
    }
    g_hash_table_add(symbolizer->notes_made, text);
    g_queue_push_tail(&symbolizer->notes, text);
}

Symbolizer *symbolizer_new(bool use_debuginfod)
{
    Symbolizer *symbolizer = g_new0(Symbolizer, 1);
    symbolizer->elf_names = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)module_names_free);
    symbolizer->jit_names = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)jit_names_free);
    symbolizer->notes_made = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    symbolizer->lines = source_lines_new();
    symbolizer->frames = g_array_new(false, false, sizeof(SourceFrame));
    const char *obstacle = use_debuginfod ? debug_file_download_obstacle() : NULL;
    if (obstacle)
        add_note(symbolizer, g_strdup(obstacle));
    symbolizer->use_debuginfod = use_debuginfod && !obstacle;
    return symbolizer;
}

void symbolizer_free(Symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    g_array_unref(symbolizer->frames);
    g_array_unref(symbolizer->lines);
    g_queue_clear(&symbolizer->notes);
    g_hash_table_unref(symbolizer->notes_made);
    g_hash_table_unref(symbolizer->jit_names);
    g_hash_table_unref(symbolizer->elf_names);
    g_free(symbolizer);
}

/* NULL unless it is an ELF file that still holds the build that ran. */
static ModuleNames *elf_names_of(Symbolizer *symbolizer, CodeModule *module)
{
    if (!module || !module->name_file)
        return NULL;
    if (!module_is_intact(module, module->name_file)) {
        add_note(symbolizer, g_strdup_printf("%s was overwritten while it was being profiled, so some of its "
                                             "frames have no names. Install new builds by renaming.",
                                             module->path));
        return NULL;
    }
    ModuleNames *names = g_hash_table_lookup(symbolizer->elf_names, module);
    if (!names) {
        names = module_names_new(module, symbolizer->use_debuginfod);
        g_hash_table_insert(symbolizer->elf_names, module, names);
        const char *loss = module_names_go_loss(names);
        if (loss)
            add_note(symbolizer,
                     g_strdup_printf("%s was built by a Go whose tables this wallprof does not know, so %s.",
                                     module->name, loss));
    }
    return names;
}

static const char *jit_name_at(Symbolizer *symbolizer, ModuleAddress code)
{
    JitNames *names = g_hash_table_lookup(symbolizer->jit_names, code.module);
    if (!names) {
        names = g_memdup2(&(JitNames){.map = perf_map_new()}, sizeof *names);
        g_hash_table_insert(symbolizer->jit_names, code.module, names);
    }
    uint64_t now_ns = clock_now_ns();
    const char *name = perf_map_name_at(names->map, code.address);
    if (name && now_ns - names->updated_ns < PERF_MAP_TRUST_MS * NS_PER_MS)
        return name;
    names->updated_ns = now_ns;
    if (!perf_map_update(names->map, code.module))
        add_note(symbolizer,
                 g_strdup_printf("Generated code has no names: %s.",
                                 code.module->jit.advice ?: "make its runtime write /tmp/perf-PID.map"));
    return perf_map_name_at(names->map, code.address);
}

bool symbolizer_function_at(Symbolizer *symbolizer, ModuleAddress code, CodeRange *function)
{
    ModuleNames *names = elf_names_of(symbolizer, code.module);
    return names && module_names_function_at(names, code.address, function);
}

static char *name_by_offset(Symbolizer *symbolizer, ModuleAddress code)
{
    CodeRange function;
    return g_strdup_printf("%s+0x%" PRIx64, code.module ? code.module->name : "[unknown]",
                           symbolizer_function_at(symbolizer, code, &function) ? function.start
                                                                               : code.address);
}

const SourceFrame *symbolizer_frames(Symbolizer *symbolizer, ModuleAddress code, size_t *count)
{
    ModuleNames *names = elf_names_of(symbolizer, code.module);
    bool jit = code.module && !code.module->name_file;
    g_array_unref(symbolizer->lines);
    GArray *lines = symbolizer->lines = names ? module_names_lines(names, code.address) : source_lines_new();
    g_array_set_size(lines, MAX(lines->len, 1));
    if (jit)
        g_array_index(lines, SourceLine, 0).function = g_strdup(jit_name_at(symbolizer, code));

    Code bytes = names ? elf_file_code_around(code.module->name_file, code.address) : (Code){0};
    g_array_set_size(symbolizer->frames, 0);
    for (guint i = 0; i < lines->len; i++) {
        SourceLine *line = &g_array_index(lines, SourceLine, i);
        SourceFrame frame = {.file = line->file,
                             .line = line->line,
                             .unnamed = !line->function,
                             .inlined = i + 1 < lines->len,
                             .signal = code_is_signal_return(&bytes, code.address),
                             .jit = jit};
        if (frame.unnamed)
            line->function = name_by_offset(symbolizer, code);
        if (frame.unnamed && names && code.module->is_from_memory)
            add_note(symbolizer, g_strdup_printf("Only the exported functions of %s have names: its file is "
                                                 "deleted or out of reach. Root can still read it.",
                                                 code.module->name));
        frame.function = line->function;
        if (!frame.unnamed || !frame.inlined)
            g_array_append_val(symbolizer->frames, frame);
    }
    *count = symbolizer->frames->len;
    return (const SourceFrame *)symbolizer->frames->data;
}

char *symbolizer_variable(Symbolizer *symbolizer, ModuleAddress data)
{
    ModuleNames *names = elf_names_of(symbolizer, data.module);
    return names ? module_names_variable(names, data.address) : NULL;
}

char *symbolizer_take_note(Symbolizer *symbolizer)
{
    return g_strdup(g_queue_pop_head(&symbolizer->notes));
}
