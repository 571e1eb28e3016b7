/* The table of functions that Go 1.18 and later put in every program, stripped or not. */
#pragma once

#include "unwind/elf/elf_file.h"

typedef struct GoTable GoTable;

typedef struct {
    uint64_t entry;
    uint64_t end;
    const char *name;
    bool is_root;
    bool switches_stack;

    /* Offsets of its tables. */
    uint32_t frame_sizes;
    uint32_t files;
    uint32_t lines;
    uint32_t inline_indexes;
    uint32_t inline_tree;
    uint32_t first_file;
} GoFunction;

/* A line of source, perhaps of a function that was inlined. */
typedef struct {
    const char *function;
    const char *file; /* or NULL */
    uint32_t line;
    uint64_t inlined_at; /* an address whose line is the call, or 0 */
} GoLine;

/* NULL unless Go built the file, and empty if its layout is unknown. The file must outlive it. Use g_free. */
GoTable *go_table_new(const ElfFile *file);

bool go_table_is_known(const GoTable *table);

/* What an unknown layout costs, in words. NULL if nothing. */
const char *go_table_loss(const GoTable *table);

/* The entry of its first function. */
uint64_t go_table_start(const GoTable *table);

bool go_table_function_at(const GoTable *table, uint64_t address, GoFunction *function);

/* How far the function has moved sp; negative if unknown. */
int32_t go_table_frame_size(const GoTable *table, const GoFunction *function, uint64_t address);

GoLine go_table_line(const GoTable *table, const GoFunction *function, uint64_t address);
