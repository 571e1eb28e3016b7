/* Rebuilds an ELF file from a process's memory: the vDSO, or a library whose file is out of reach. */
#pragma once

#include "proc/maps.h"
#include "unwind/target/process_memory.h"

#include <elf.h>

enum {
    MAX_LOADED_SEGMENTS = 64
};

typedef struct {
    Elf64_Ehdr file;
    Elf64_Phdr segments[MAX_LOADED_SEGMENTS];
    uint64_t bias;
} LoadedHeaders;

/* False unless an ELF file begins at `start`. */
bool memory_image_read_headers(ProcessMemory *memory, uint64_t start, LoadedHeaders *headers);

/* A file with all of the mapping's bytes, or -1. */
Fd memory_image_of_mapping(ProcessMemory *memory, const Mapping *mapping);

/* A file with the unwind rules, code and exported symbols of the module whose header is at `start`, or -1. */
Fd memory_image_of_module(ProcessMemory *memory, uint64_t start);
