/* What a kernel stack says about why its thread left the CPU. `names` is any text that holds the stack's
 * function names, such as /proc/PID/stack. */
#pragma once

#include <stdbool.h>

/* It was pushed off, or gave way, rather than went to sleep. */
bool scheduler_frames_preempted(const char *names);

bool scheduler_frames_in_syscall(const char *names);

/* It came into the kernel on its own account, not by an interrupt. */
bool scheduler_frames_entered_itself(const char *names);

/* It is inside the scheduler, as one is that has just been given a CPU. */
bool scheduler_frames_switching(const char *names);
