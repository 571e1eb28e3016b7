/* The functions that a module's .eh_frame or .debug_frame describes, sorted by address. */
#pragma once

#include "unwind/elf/elf_file.h"

/* As in .eh_frame_hdr: both are relative to the table's `base`. */
typedef struct {
    int32_t function;
    int32_t description;
} FrameTableEntry;

typedef struct {
    const ElfFile *file;
    bool is_debug_frame;
    uint64_t address; /* where .eh_frame is loaded */
    Cursor bytes;
    uint64_t base;
    const FrameTableEntry *entries;
    size_t count;
    GArray *own_entries; /* where the linker wrote no table, as in static programs */
} FrameTable;

/* Empty if the file has no .eh_frame. It must outlive the table. */
FrameTable frame_table_of(const ElfFile *file);

/* The same for .debug_frame, once that is uncompressed. */
FrameTable frame_table_of_debug_frame(const ElfFile *file);

void frame_table_clear(FrameTable *table);

bool frame_table_function_at(const FrameTable *table, uint64_t address, CodeRange *function);
