/* The CPU quotas that apply to a thread, under cgroup v1 or v2. Any thread may ask. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    GPtrArray *directories; /* of the cgroups that have a quota, from the thread's own upwards */
    bool is_complete;       /* false if there may be more, as above a container's cgroup namespace */
} CpuLimits;

/* Reads them afresh. */
CpuLimits cgroup_cpu_limits(pid_t tid);
void cpu_limits_clear(CpuLimits *limits);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CpuLimits, cpu_limits_clear)
