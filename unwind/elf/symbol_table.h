/* The functions and variables of one module, from all of its symbol tables. */
#pragma once

#include "unwind/elf/elf_file.h"

typedef struct {
    uint64_t address;
    uint64_t size;
    uint64_t reach;   /* with no size: how far it may extend, if no other symbol comes first */
    const char *name; /* as in the file, which must outlive the table */
    uint8_t binding;
    bool exported;
} Symbol;

typedef struct SymbolTable SymbolTable;

typedef enum {
    SYMBOLS_OF_CODE,
    SYMBOLS_OF_DATA,
    SYMBOLS_OF_RESOLVERS, /* IFUNCs */
    SYMBOL_KIND_COUNT,
} SymbolKind;

/* `files` may hold NULLs. */
SymbolTable *symbol_table_new(SymbolKind kind, const ElfFile *const *files, size_t count);
void symbol_table_free(SymbolTable *table);

/* In order of address. */
const Symbol *symbol_table_all(const SymbolTable *table, size_t *count);

/* All zeros if there is none. It looks at every symbol. */
Symbol symbol_table_named(const SymbolTable *table, const char *name);

/* The symbol that holds the address, under its most public name, or NULL. Assembly leaves symbols without a
 * size; `function_start` is where the unwind rules say that the function begins, or 0. */
const Symbol *symbol_table_find(const SymbolTable *table, uint64_t address, uint64_t function_start);
