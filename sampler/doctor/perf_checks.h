/* The probes of probe.h that open a perf event. None enables it. */
#pragma once

#include <sys/types.h>

char *probe_perf_user(pid_t tid);
char *probe_perf_kernel(pid_t tid);
char *probe_perf_hardware(pid_t tid);
char *probe_perf_kprobe(pid_t tid);
char *probe_perf_uprobe(pid_t tid);
