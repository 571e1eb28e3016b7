/* A module's DWARF: which functions, inlined or not, and which lines an address belongs to. */
#pragma once

#include "unwind/elf/elf_file.h"

#include <elfutils/libdw.h>

typedef struct DebugInfo DebugInfo;

typedef struct {
    char *function; /* NULL if it has no name */
    const char *file;
    uint32_t line;
} SourceLine;

/* An empty array of SourceLine, which owns the names. New elements are zero. */
GArray *source_lines_new(void);

/* NULL if `file` has none. `shared` is what dwz moved out, or NULL. Both must outlive it. */
DebugInfo *debug_info_new(ElfFile *file, ElfFile *shared);
void debug_info_free(DebugInfo *info);

Dwarf *debug_info_dwarf(DebugInfo *info);

/* How many units it has parsed. libdw keeps the lines of each until the whole is freed. */
size_t debug_info_units_read(const DebugInfo *info);

/* An array of SourceLine, innermost first; all but the last were inlined. Empty if the address is unknown. */
GArray *debug_info_lines(DebugInfo *info, uint64_t address);
