#include "runtime/php/binary.h"

#include "unwind/elf/symbol_table.h"

#include <string.h>

static const PhpLayout layouts[] = {
#include "runtime/php/layouts.inc"
};

/* With its NUL, since a debug build has more behind it. */
static bool has_build_id(Cursor constants, const char *id)
{
    return constants.left && memmem(constants.next, constants.left, id, strlen(id) + 1);
}

static const PhpLayout *find_layout(const ElfFile *file)
{
    Cursor constants = elf_file_section_bytes(file, ".rodata");
    for (size_t i = G_N_ELEMENTS(layouts); i-- > 0;)
        if (has_build_id(constants, layouts[i].build_id))
            return &layouts[i];
    return NULL;
}

static Symbol find_symbol(const ElfFile *file, SymbolKind kind, const char *name)
{
    SymbolTable *table = symbol_table_new(kind, &file, 1);
    Symbol symbol = symbol_table_named(table, name);
    symbol_table_free(table);
    return symbol;
}

PhpBinary *php_binary_find(const ElfFile *file)
{
    /* Every module comes by here, and most are not worth a table of symbols. */
    if (!elf_file_section_has(file, ".dynstr", "execute_ex"))
        return NULL;
    Symbol evaluator = find_symbol(file, SYMBOLS_OF_CODE, "execute_ex");
    /* An extension only refers to these. */
    if (!evaluator.address || !elf_file_section_has(file, ".dynstr", "executor_globals"))
        return NULL;
    PhpBinary binary = {
        .globals = find_symbol(file, SYMBOLS_OF_DATA, "executor_globals").address,
        .evaluator = {.start = evaluator.address, .end = evaluator.address + evaluator.size},
    };
    binary.layout = binary.globals ? find_layout(file) : NULL;
    return g_memdup2(&binary, sizeof binary);
}
