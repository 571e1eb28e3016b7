#include "unwind/symbols/module_names.h"

#include "unwind/elf/demangle.h"
#include "unwind/elf/frame_table.h"
#include "unwind/elf/plt.h"
#include "unwind/symbols/member_path.h"

#include <inttypes.h>

struct ModuleNames {
    NameFiles files;
    ElfFile *packed_symbols;
    FrameTable frame_table;
    SymbolTable *symbols[SYMBOL_KIND_COUNT];
    bool sought_debug_info;
    DebugInfo *debug_info;
    GHashTable *variables;
};

ModuleNames *module_names_new(NameFiles files)
{
    ModuleNames *names = g_new0(ModuleNames, 1);
    names->files = files;
    names->frame_table = frame_table_of(files.own);
    if (!files.debug)
        names->packed_symbols = debug_file_unpack_symbols(files.own);
    return names;
}

void module_names_free(ModuleNames *names)
{
    g_clear_pointer(&names->variables, g_hash_table_unref);
    debug_info_free(names->debug_info);
    for (size_t kind = 0; kind < SYMBOL_KIND_COUNT; kind++)
        symbol_table_free(names->symbols[kind]);
    frame_table_clear(&names->frame_table);
    elf_file_free(names->packed_symbols);
    name_files_clear(&names->files);
    g_free(names);
}

const SymbolTable *module_names_symbols(ModuleNames *names, SymbolKind kind)
{
    const ElfFile *files[] = {names->files.own, names->files.debug, names->packed_symbols};
    if (!names->symbols[kind])
        names->symbols[kind] = symbol_table_new(kind, files, G_N_ELEMENTS(files));
    return names->symbols[kind];
}

DebugInfo *module_names_debug_info(ModuleNames *names)
{
    ElfFile *file = names->files.debug ?: names->files.own;
    if (!names->sought_debug_info && debug_file_has_dwarf(file))
        names->debug_info = debug_info_new(file, names->files.shared);
    names->sought_debug_info = true;
    return names->debug_info;
}

bool module_names_function_at(ModuleNames *names, uint64_t address, CodeRange *function)
{
    if (frame_table_function_at(&names->frame_table, address, function))
        return true;
    const Symbol *symbol = symbol_table_find(module_names_symbols(names, SYMBOLS_OF_CODE), address, 0);
    if (symbol)
        *function = (CodeRange){symbol->address, symbol->address + symbol->size};
    return symbol && symbol->size > 0;
}

static char *symbol_name_at(ModuleNames *names, uint64_t address)
{
    CodeRange function = {0};
    bool has_rules = frame_table_function_at(&names->frame_table, address, &function);
    const Symbol *symbol = symbol_table_find(module_names_symbols(names, SYMBOLS_OF_CODE), address,
                                             has_rules ? function.start : 0);
    return symbol ? demangle(symbol->name) : NULL;
}

GArray *module_names_lines(ModuleNames *names, uint64_t address)
{
    GArray *lines = debug_info_lines(module_names_debug_info(names), address);
    /* DWARF knows a function by one name, which in a C library is seldom the public one. */
    char *name = symbol_name_at(names, address) ?: plt_name_at(names->files.own, address);
    if (name) {
        g_array_set_size(lines, MAX(lines->len, 1));
        SourceLine *outermost = &g_array_index(lines, SourceLine, lines->len - 1);
        g_free(outermost->function);
        outermost->function = name;
    }
    return lines;
}

char *module_names_variable(ModuleNames *names, uint64_t address)
{
    const Symbol *symbol = symbol_table_find(module_names_symbols(names, SYMBOLS_OF_DATA), address, 0);
    if (!symbol)
        return NULL;
    if (!names->variables && module_names_debug_info(names))
        names->variables = member_path_index(debug_info_dwarf(names->debug_info));
    uint64_t offset = address - symbol->address;
    g_autofree char *name = demangle(symbol->name);
    g_autofree char *path = names->variables ? member_path(names->variables, symbol->address, offset) : NULL;
    return path || offset == 0 ? g_strconcat(name, path, NULL)
                               : g_strdup_printf("%s+0x%" PRIx64, name, offset);
}
