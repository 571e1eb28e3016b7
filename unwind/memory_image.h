/* Rebuilds an ELF file from a process's memory: the vDSO, or a library whose file is out of reach. */
#pragma once

#include "unwind/maps.h"
#include "unwind/process_memory.h"

/* A file with all of the mapping's bytes, or -1. */
Fd memory_image_of_mapping(ProcessMemory *memory, const Mapping *mapping);

/* A file with the unwind rules, code and exported symbols of the module whose header is at `start`, or -1. */
Fd memory_image_of_module(ProcessMemory *memory, uint64_t start);
