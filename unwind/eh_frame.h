/* The functions that a module's .eh_frame describes, sorted by address. */
#pragma once

#include "unwind/elf_file.h"

typedef struct {
    uint64_t start;
    uint64_t end;
} CodeRange;

/* As in .eh_frame_hdr: both are relative to the index's `base`. */
typedef struct {
    int32_t function;
    int32_t description;
} EhFrameEntry;

typedef struct {
    const ElfFile *file;
    uint64_t address; /* of .eh_frame */
    Cursor bytes;
    uint64_t base;
    const EhFrameEntry *entries;
    size_t count;
    GArray *own_entries; /* where the linker wrote no table, as in static programs */
} EhFrame;

/* Empty if the file has no .eh_frame. It must outlive the index. */
EhFrame eh_frame_index(const ElfFile *file);
void eh_frame_clear(EhFrame *index);

bool eh_frame_function_at(const EhFrame *index, uint64_t address, CodeRange *function);
