/* /proc/PID/cmdline, in which the process may have written anything. */
#pragma once

#include "proc/mm_guard.h"

#include <sys/types.h>

/* What `ps` shows for a process that has rewritten its arguments, else empty. `name` is the kernel's for it.
 */
char *command_line_title(MmGuard *guard, pid_t tid, const char *name);

/* The arguments, quoted as for a shell. Past about 4 KiB, "..." stands for the middle. Empty during an exec.
 */
char *command_line_arguments(MmGuard *guard, pid_t tid);
