/* All sources of names for one ELF module, each loaded when first needed. It belongs to one thread. */
#pragma once

#include "unwind/elf/symbol_table.h"
#include "unwind/symbols/debug_info.h"
#include "unwind/target/debug_file.h"

typedef struct ModuleNames ModuleNames;

/* Takes the files. */
ModuleNames *module_names_new(NameFiles files);
void module_names_free(ModuleNames *names);

const SymbolTable *module_names_symbols(ModuleNames *names, SymbolKind kind);

/* NULL if there is none. It lasts until the next module_names_lines, as do the files in the lines that gave.
 */
DebugInfo *module_names_debug_info(ModuleNames *names);

/* Rare code would add units for ever, so once a minute they are dropped. module_names_lines calls it. */
void module_names_shed_units(ModuleNames *names, uint64_t now_ns);

/* As debug_info_lines, but with the best name that any source has for the function that holds the code. */
GArray *module_names_lines(ModuleNames *names, uint64_t address);

bool module_names_function_at(ModuleNames *names, uint64_t address, CodeRange *function);

/* As symbolizer_variable. */
char *module_names_variable(ModuleNames *names, uint64_t address);
