/* Tells a C library's code apart without its debug symbols. */
#pragma once

#include "unwind/elf/elf_file.h"
#include "unwind/target/module.h"

/* For CodeModule.glibc_release. */
int glibc_find_release(const char *name, const ElfFile *file);

/* 36 for the libc or libpthread of glibc 2.36. 0 for any other module, or if it does not say. */
int module_glibc_release(const CodeModule *module);

/* Whether it is a shared C library, of any make. */
bool module_is_c_library(const CodeModule *module);
