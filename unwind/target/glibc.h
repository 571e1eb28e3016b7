/* Tells a C library's code apart without its debug symbols. */
#pragma once

#include "unwind/elf/elf_file.h"
#include "unwind/target/module.h"

/* For CodeModule.glibc_release. */
int glibc_find_release(const char *name, const ElfFile *file);

/* For CodeModule.errno_slot. */
uint64_t glibc_find_errno_slot(const ElfFile *file);

/* Where in glibc the loader has put the distance from a thread pointer to errno. 0 for any other module, and
 * on any CPU but x86-64. */
uint64_t module_errno_slot(const CodeModule *module);

/* 36 for the libc or libpthread of glibc 2.36. 0 for any other module, or if it does not say. */
int module_glibc_release(const CodeModule *module);

/* Whether it is a shared C library, of any make. */
bool module_is_c_library(const CodeModule *module);
