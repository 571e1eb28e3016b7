#include "unwind/symbolizer.h"

#include "unwind/demangle.h"
#include "unwind/eh_frame.h"
#include "unwind/module_private.h"
#include "unwind/symbol_table.h"
#include "unwind/target_file.h"

#include <inttypes.h>

typedef struct {
    ElfFile *debug_file;
    EhFrame eh_frame;
    SymbolTable *functions;
    SymbolTable *variables;
} Names;

struct Symbolizer {
    GHashTable *names;
    SourceFrame frame;
    char *function;
};

static void names_free(Names *names)
{
    symbol_table_free(names->functions);
    symbol_table_free(names->variables);
    eh_frame_clear(&names->eh_frame);
    elf_file_free(names->debug_file);
    g_free(names);
}

Symbolizer *symbolizer_new(G_GNUC_UNUSED bool use_debuginfod)
{
    Symbolizer *symbolizer = g_new0(Symbolizer, 1);
    symbolizer->names = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)names_free);
    return symbolizer;
}

void symbolizer_free(Symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    g_hash_table_unref(symbolizer->names);
    g_free(symbolizer->function);
    g_free(symbolizer);
}

static Names *names_of(Symbolizer *symbolizer, Module *module)
{
    if (!module || !module->name_file)
        return NULL;
    Names *names = g_hash_table_lookup(symbolizer->names, module);
    if (names)
        return names;
    names = g_new0(Names, 1);
    if (*module->build_id) {
        g_autofree char *path =
            g_strdup_printf("/usr/lib/debug/.build-id/%.2s/%s.debug", module->build_id, module->build_id + 2);
        g_auto(Fd) fd = target_file_open("", path);
        names->debug_file = elf_file_open(fd);
    }
    const ElfFile *files[] = {module->name_file, names->debug_file};
    names->eh_frame = eh_frame_index(module->name_file);
    names->functions = symbol_table_new(SYMBOLS_OF_CODE, files, G_N_ELEMENTS(files));
    names->variables = symbol_table_new(SYMBOLS_OF_DATA, files, G_N_ELEMENTS(files));
    g_hash_table_insert(symbolizer->names, module, names);
    return names;
}

const SourceFrame *symbolizer_frames(Symbolizer *symbolizer, ModuleAddress code, size_t *count)
{
    Names *names = names_of(symbolizer, code.module);
    CodeRange function;
    if (!names || !eh_frame_function_at(&names->eh_frame, code.address, &function))
        function.start = code.address;
    const Symbol *symbol = names ? symbol_table_find(names->functions, code.address, function.start) : NULL;
    g_free(symbolizer->function);
    symbolizer->function =
        symbol
            ? demangle(symbol->name)
            : g_strdup_printf("%s+0x%" PRIx64, code.module ? code.module->name : "[unknown]", function.start);
    symbolizer->frame = (SourceFrame){.function = symbolizer->function, .unnamed = !symbol};
    *count = 1;
    return &symbolizer->frame;
}

char *symbolizer_variable(Symbolizer *symbolizer, ModuleAddress data)
{
    Names *names = names_of(symbolizer, data.module);
    const Symbol *symbol = names ? symbol_table_find(names->variables, data.address, 0) : NULL;
    if (!symbol)
        return NULL;
    g_autofree char *name = demangle(symbol->name);
    if (symbol->address == data.address)
        return g_steal_pointer(&name);
    return g_strdup_printf("%s+0x%" PRIx64, name, data.address - symbol->address);
}

char *symbolizer_take_note(G_GNUC_UNUSED Symbolizer *symbolizer)
{
    return NULL;
}
