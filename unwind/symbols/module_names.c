#include "unwind/symbols/module_names.h"

#include "base/clock.h"
#include "unwind/elf/demangle.h"
#include "unwind/elf/frame_table.h"
#include "unwind/elf/plt.h"
#include "unwind/symbols/member_path.h"

#include <inttypes.h>

#define UNITS_LIFE_NS (60 * NS_PER_S)

enum {
    MAX_LASTING_UNITS = 16
};

struct ModuleNames {
    NameFiles files;
    ElfFile *packed_symbols;
    FrameTable frame_table;
    SymbolTable *symbols[SYMBOL_KIND_COUNT];
    DebugInfo *debug_info;
    uint64_t opened_ns;       /* 0 until it is sought */
    DebugInfo *variable_info; /* apart, since `variables` points into it and is slow to make again */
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
    debug_info_free(names->variable_info);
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

static DebugInfo *open_debug_info(const ModuleNames *names)
{
    ElfFile *file = names->files.debug ?: names->files.own;
    return debug_file_has_dwarf(file) ? debug_info_new(file, names->files.shared) : NULL;
}

DebugInfo *module_names_debug_info(ModuleNames *names)
{
    if (!names->opened_ns) {
        names->debug_info = open_debug_info(names);
        names->opened_ns = clock_now_ns();
    }
    return names->debug_info;
}

/* To open it again is cheap, as libelf keeps the sections uncompressed. */
void module_names_shed_units(ModuleNames *names, uint64_t now_ns)
{
    if (!names->debug_info || debug_info_units_read(names->debug_info) <= MAX_LASTING_UNITS ||
        now_ns < names->opened_ns + UNITS_LIFE_NS)
        return;
    g_clear_pointer(&names->debug_info, debug_info_free);
    names->opened_ns = 0;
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
    module_names_shed_units(names, clock_now_ns());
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
    if (!names->variables && module_names_debug_info(names) &&
        (names->variable_info = open_debug_info(names)))
        names->variables = member_path_index(debug_info_dwarf(names->variable_info));
    uint64_t offset = address - symbol->address;
    g_autofree char *name = demangle(symbol->name);
    g_autofree char *path = names->variables ? member_path(names->variables, symbol->address, offset) : NULL;
    return path || offset == 0 ? g_strconcat(name, path, NULL)
                               : g_strdup_printf("%s+0x%" PRIx64, name, offset);
}
