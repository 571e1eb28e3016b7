/* Tells a C library's code apart without its debug symbols. */
#pragma once

#include "unwind/elf/elf_file.h"
#include "unwind/symbols/symbolizer.h"
#include "unwind/target/module.h"

/* For Module.glibc_release. */
int glibc_find_release(const char *name, const ElfFile *file);

/* 36 for the libc or libpthread of glibc 2.36. 0 for any other module, or if it does not say. */
int module_glibc_release(const Module *module);

/* Whether it is a shared C library, of any make. */
bool module_is_c_library(const Module *module);

/* Since glibc 2.41, a call that pthread_cancel can interrupt reaches the kernel through up to three shared
 * functions: read, then __syscall_cancel, __internal_syscall_cancel and __syscall_cancel_arch. They say
 * nothing, so their time is that of their caller. */
enum {
    MOST_CANCELLATION_FRAMES = 3
};

typedef enum {
    CANCELLATION_NO,
    CANCELLATION_IF_CALLING_ONE, /* a function of such a glibc that has no name */
    CANCELLATION_YES,
} CancellationFrame;

/* For the naming thread. `function` is the outermost frame at `code`. */
CancellationFrame glibc_cancellation_frame(Symbolizer *symbolizer, ModuleAddress code,
                                           const SourceFrame *function);
