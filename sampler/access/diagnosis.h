/* Why the kernel refused something, and the exact fix, as one line that the caller frees. A line has the form
 * "CAUSE; FIX", with no full stop. Nothing here disturbs a process or changes a setting. */
#pragma once

#include "proc/privileges.h"

/* NULL unless /proc is missing or belongs to another PID namespace, where our PIDs name other processes. */
char *diagnose_proc(void);

/* For a failed open of /proc/PID/mem or its like, or a failed ptrace. `pid` may be a TID. */
char *diagnose_access(pid_t pid, int error_number);

/* For a failed perf_event_open, or a failed mmap of its ring. */
char *diagnose_perf(int error_number);

/* For a failed read of /proc/PID/stack. */
char *diagnose_kernel_stack(int error_number);

/* For a failed perf_event_open of a kprobe or uprobe. */
char *diagnose_breakpoint(int error_number);

/* The same, from facts instead of the running system. */
char *diagnosis_of_access(const Privileges *own, const Protections *target, int error_number);
char *diagnosis_of_perf(const Privileges *own, int error_number);
char *diagnosis_of_kernel_stack(const Privileges *own, int error_number);
char *diagnosis_of_breakpoint(const Privileges *own, int error_number);
