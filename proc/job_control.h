/* What /proc/PID/stat says about a process as a shell's job. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* The signal that stopped it, or 0. The kernel shows it since Linux 5.17, and only until the parent has
 * collected it with wait. This costs time for each thread of the process. */
int job_control_stop_signal(pid_t pid);

/* Whether it has a controlling terminal, on which another process group is in the foreground. */
bool job_control_is_in_background(pid_t tid);
