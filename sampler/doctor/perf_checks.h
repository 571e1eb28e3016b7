/* The checks of checks.h that open a perf event. None enables it. */
#pragma once

#include <sys/types.h>

char *check_perf_user(pid_t tid);
char *check_perf_kernel(pid_t tid);
char *check_perf_hardware(pid_t tid);
char *check_perf_kprobe(pid_t tid);
char *check_perf_uprobe(pid_t tid);
