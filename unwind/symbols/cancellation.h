/* The frames through which glibc makes a cancellable system call. */
#pragma once

#include "unwind/symbols/symbolizer.h"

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

/* On ARM, read reaches them by a tail call, and leaves no frame. This finds it again as the function that the
 * caller's instruction reaches through the PLT. `shared` is the frame that is left. An address in its module,
 * or 0. */
uint64_t glibc_cancellation_entry(Symbolizer *symbolizer, ModuleAddress caller, ModuleAddress shared);
