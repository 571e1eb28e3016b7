/* The kernel's own text about where a thread sleeps. Both parsers work in place, and both drop the compiler's
 * suffixes, such as ".constprop.0". */
#pragma once

#include "kernel-syms/kallsyms.h"

/* Parses /proc/PID/stack, innermost first, into at most `capacity` frames that point into `text`. */
size_t kernel_stack_parse(char *text, KernelSymbol *frames, size_t capacity);

/* Parses /proc/PID/wchan. NULL if the kernel gave no name. */
const char *kernel_wchan_parse(char *text);

/* The system call that the text of /proc/PID/stack shows, if its name is there. It changes `text`, which may
 * be NULL. */
bool kernel_stack_syscall(char *text, long *number);
