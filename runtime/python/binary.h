/* What an executable or a library says of the CPython in it. */
#pragma once

#include "unwind/elf/elf_file.h"

/* A function, with what the compiler has split off or copied. */
typedef struct {
    CodeRange ranges[4];
} PythonParts;

bool python_parts_hold(const PythonParts *parts, uint64_t address);

/* Addresses are the module's. */
typedef struct {
    uint32_t version; /* as PY_VERSION_HEX; 0 if it is older than 3.8, or does not say */

    uint64_t runtime;             /* _PyRuntime, or 0 */
    PythonParts evaluator;        /* _PyEval_EvalFrameDefault */
    PythonParts simple_queue_get; /* if it is built in, and has a symbol */
    uint16_t descriptor_tid;      /* where the C library keeps the TID behind a pthread_t */
} PythonBinary;

/* NULL if the file has no CPython. The caller frees. */
PythonBinary *python_binary_find(const char *name, const ElfFile *file);
