/* What an executable or a library says of the PHP in it. */
#pragma once

#include "runtime/php/layout.h"
#include "unwind/elf/elf_file.h"

/* Addresses are the module's. */
typedef struct {
    const PhpLayout *layout; /* NULL for an unknown version, or a debug or thread-safe build */
    uint64_t globals;        /* executor_globals; 0 in a thread-safe build */
    CodeRange evaluator;     /* execute_ex */
} PhpBinary;

/* NULL if the file has no PHP. The caller frees. */
PhpBinary *php_binary_find(const ElfFile *file);
