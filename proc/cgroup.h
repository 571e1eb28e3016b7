/* The cgroup tree, v1 or v2: who is in it, and which limits apply to a thread. Any thread may ask. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* The mount points of all hierarchies. Those in which systemd keeps track of processes come first. */
GStrv cgroup_roots(void);

/* The paths of the cgroups just below `folder`, or NULL and errno. */
GPtrArray *cgroup_children(const char *folder);

/* Whether it is the top of its hierarchy, and not just of a cgroup namespace. */
bool cgroup_is_root(const char *folder);

/* Appends the PIDs in it and below it. v2 gives 0 for one outside our PID namespace. A cgroup that is gone
 * has none. False and errno on failure. */
bool cgroup_list_members(const char *folder, GArray *pids);

/* Whether two processes are in the same cgroup, in every hierarchy. */
bool cgroup_is_shared(pid_t pid, pid_t other_pid);

/* The cgroups whose limits apply to a thread. */
typedef struct {
    GPtrArray *folders; /* from the thread's own upwards */
    bool is_v1;
    bool is_complete; /* false if there may be more, as above a container's cgroup namespace */
} CgroupLineage;

/* `controller` is v1's name for it. */
CgroupLineage cgroup_lineage(pid_t tid, const char *controller);
void cgroup_lineage_clear(CgroupLineage *lineage);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CgroupLineage, cgroup_lineage_clear)

typedef struct {
    GPtrArray *directories; /* of the cgroups that have a quota, from the thread's own upwards */
    bool is_complete;       /* as in CgroupLineage */
} CpuLimits;

/* Reads them afresh. */
CpuLimits cgroup_cpu_limits(pid_t tid);
void cpu_limits_clear(CpuLimits *limits);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CpuLimits, cpu_limits_clear)
