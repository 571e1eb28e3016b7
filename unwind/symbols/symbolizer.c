#include "unwind/symbols/symbolizer.h"

#include "unwind/symbols/module_names.h"
#include "unwind/symbols/name_client.h"

#include <inttypes.h>

enum {
    MAX_NOTES = 100
};

/* One of the two is NULL. */
typedef struct {
    ModuleNames *local;
    NameClient *client;
} ElfNames;

struct Symbolizer {
    bool use_debuginfod;
    NameServer *server;
    GHashTable *elf_names; /* Module to ElfNames */
    GHashTable *notes_made;
    GQueue notes; /* not yet taken; `notes_made` owns them */

    /* The last answer. */
    GArray *lines;
    GArray *frames;
};

/* Takes the text, which may be NULL. */
static void add_note(Symbolizer *symbolizer, char *text)
{
    if (!text || g_hash_table_size(symbolizer->notes_made) >= MAX_NOTES ||
        g_hash_table_contains(symbolizer->notes_made, text)) {
        g_free(text);
        return;
    }
    g_hash_table_add(symbolizer->notes_made, text);
    g_queue_push_tail(&symbolizer->notes, text);
}

static void elf_names_free(ElfNames *names)
{
    g_clear_pointer(&names->local, module_names_free);
    g_clear_pointer(&names->client, name_client_free);
    g_free(names);
}

Symbolizer *symbolizer_new(bool use_debuginfod, NameServer *server)
{
    Symbolizer *symbolizer = g_new0(Symbolizer, 1);
    symbolizer->server = server;
    symbolizer->elf_names = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)elf_names_free);
    symbolizer->notes_made = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    symbolizer->lines = source_lines_new();
    symbolizer->frames = g_array_new(false, false, sizeof(SourceFrame));
    const char *obstacle = use_debuginfod ? debug_file_download_obstacle() : NULL;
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
    g_hash_table_unref(symbolizer->elf_names);
    g_free(symbolizer);
}

void symbolizer_forget_module(Symbolizer *symbolizer, const CodeModule *module)
{
    g_hash_table_remove(symbolizer->elf_names, module);
}

/* NULL unless it is an ELF file that still holds the build that ran. */
static ElfNames *elf_names_of(Symbolizer *symbolizer, CodeModule *module)
{
    if (!module || !module->name_file)
        return NULL;
    if (!module_is_intact(module, module->name_file)) {
        add_note(symbolizer, g_strdup_printf("%s was overwritten while it was being profiled, so some of its "
                                             "frames have no names. Install new builds by renaming.",
                                             module->path));
        return NULL;
    }
    ElfNames *names = g_hash_table_lookup(symbolizer->elf_names, module);
    if (!names) {
        NameFiles files = name_files_find(module, symbolizer->use_debuginfod);
        names = g_new0(ElfNames, 1);
        if (symbolizer->server)
            names->client = name_client_new(symbolizer->server, files);
        else
            names->local = module_names_new(files);
        g_hash_table_insert(symbolizer->elf_names, module, names);
    }
    return names;
}

/* By the module's runtime, or else by its DWARF and symbols. */
static GArray *lines_at(Symbolizer *symbolizer, ElfNames *names, ModuleAddress code)
{
    g_autoptr(GArray) lines = source_lines_new();
    const CodeModule *module = code.module;
    if (module && module->runtime && module->runtime->describe && (names || !module->name_file))
        add_note(symbolizer, module->runtime->describe(module->runtime_state, code, lines));
    if (!names || lines->len > 0)
        return g_steal_pointer(&lines);
    return names->local ? module_names_lines(names->local, code.address)
                        : name_client_lines(names->client, code.address);
}

bool symbolizer_function_at(Symbolizer *symbolizer, ModuleAddress code, CodeRange *function)
{
    ElfNames *names = elf_names_of(symbolizer, code.module);
    if (!names)
        return false;
    RuntimeFunction known;
    if (module_runtime_function(code.module, code.address, &known)) {
        *function = known.range;
        return true;
    }
    return names->local ? module_names_function_at(names->local, code.address, function)
                        : name_client_function_at(names->client, code.address, function);
}

static char *name_by_offset(Symbolizer *symbolizer, ModuleAddress code)
{
    CodeRange function;
    return g_strdup_printf("%s+0x%" PRIx64, code.module ? code.module->name : "[unknown]",
                           symbolizer_function_at(symbolizer, code, &function) ? function.start
                                                                               : code.address);
}

/* NULL if the module merely has no name there. */
static char *why_unnamed(const ElfNames *names, const CodeModule *module)
{
    if (names->client && name_client_has_failed(names->client))
        return g_strdup_printf("Frames of %s lack their names: the process that parses its symbols has ended "
                               "or does not answer. If the file is sound, check `ulimit -u` and that seccomp "
                               "filters are allowed.",
                               module->name);
    if (module->is_from_memory)
        return g_strdup_printf("Only the exported functions of %s have names: its file is deleted or out of "
                               "reach. Root can still read it.",
                               module->name);
    return NULL;
}

const SourceFrame *symbolizer_frames(Symbolizer *symbolizer, ModuleAddress code, size_t *count)
{
    ElfNames *names = elf_names_of(symbolizer, code.module);
    g_array_unref(symbolizer->lines);
    GArray *lines = symbolizer->lines = lines_at(symbolizer, names, code);
    g_array_set_size(lines, MAX(lines->len, 1));

    Code bytes = names ? elf_file_code_around(code.module->name_file, code.address) : (Code){0};
    g_array_set_size(symbolizer->frames, 0);
    for (guint i = 0; i < lines->len; i++) {
        SourceLine *line = &g_array_index(lines, SourceLine, i);
        SourceFrame frame = {.file = line->file,
                             .line = line->line,
                             .unnamed = !line->function,
                             .inlined = i + 1 < lines->len,
                             .signal = code_is_signal_return(&bytes, code.address),
                             .jit = code.module && !code.module->name_file};
        if (frame.unnamed)
            line->function = name_by_offset(symbolizer, code);
        if (frame.unnamed && names)
            add_note(symbolizer, why_unnamed(names, code.module));
        frame.function = line->function;
        if (!frame.unnamed || !frame.inlined)
            g_array_append_val(symbolizer->frames, frame);
    }
    *count = symbolizer->frames->len;
    return (const SourceFrame *)symbolizer->frames->data;
}

char *symbolizer_variable(Symbolizer *symbolizer, ModuleAddress data)
{
    ElfNames *names = elf_names_of(symbolizer, data.module);
    if (!names)
        return NULL;
    return names->local ? module_names_variable(names->local, data.address)
                        : name_client_variable(names->client, data.address);
}

char *symbolizer_take_note(Symbolizer *symbolizer)
{
    return g_strdup(g_queue_pop_head(&symbolizer->notes));
}
