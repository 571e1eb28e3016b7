/* Who exists now, according to /proc. The arrays hold pid_t, in the order of the directory. */
#pragma once

#include "base/fd.h"

#include <stdbool.h>

#define PROC_PATH "/proc"

GArray *listing_processes(void);
GArray *listing_threads(pid_t pid);

/* The first thread if it lives, else another. 0 if the process has exited. */
pid_t listing_living_thread(pid_t pid);

/* False from when it begins to exit. By then the kernel refuses what it would have allowed. */
bool listing_is_staying(pid_t pid);

/* The process that a thread belongs to, and that process's parent. False if there is no such thread. */
bool listing_process_and_parent(pid_t tid, pid_t *pid, pid_t *parent_pid);

/* The PID that was handed out last, or 0 if unknown. */
Fd listing_open_last_pid(void);
pid_t listing_last_pid(Fd file);
