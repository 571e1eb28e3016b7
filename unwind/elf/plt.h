/* Names the stubs through which a module calls into others. They have no symbols. */
#pragma once

#include "unwind/elf/elf_file.h"

#define PLT_SUFFIX "@plt"

/* Such as "read@plt", or NULL if the address is in no stub. The caller frees. */
char *plt_name_at(const ElfFile *file, uint64_t address);
