#include "sampler/targets.h"

#include "base/error.h"
#include "proc/listing.h"
#include "sampler/access/target_check.h"
#include "sampler/service/name_watch.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

Targets targets_init(void)
{
    return (Targets){.pids = g_array_new(FALSE, FALSE, sizeof(pid_t))};
}

void targets_clear(Targets *targets)
{
    g_array_unref(targets->pids);
    g_clear_pointer(&targets->cgroups, cgroup_set_free);
    g_free(targets->description);
}

bool targets_add_pid(Targets *targets, pid_t tid, GError **error)
{
    pid_t pid, parent_pid;
    if (!listing_process_and_parent(tid, &pid, &parent_pid)) {
        /* /proc may hide other users' processes. */
        if (kill(tid, 0) == 0 || errno == EPERM)
            return target_check_refuse(tid, ENOENT, error);
        return error_fail(error, "no such process: %d; find the PID with `pgrep -a NAME`, or use -n NAME",
                          tid);
    }
    if (pid == getpid())
        return error_fail(error, "process %d is this wallprof; pick another", pid);
    if (!target_check(pid, error))
        return false;
    for (guint i = 0; i < targets->pids->len; i++)
        if (g_array_index(targets->pids, pid_t, i) == pid)
            return true;
    g_array_append_val(targets->pids, pid);
    return true;
}

/* Fails only if there are some, and none can be profiled. */
static bool add_accessible(Targets *targets, const PidList *pids, GError **error)
{
    g_autoptr(GError) first_refusal = NULL;
    bool found = false;
    for (guint i = 0; i < pids->len; i++) {
        pid_t pid = pid_list_at(pids, i);
        g_autoptr(GError) refusal = NULL;
        found |= targets_add_pid(targets, pid, &refusal);
        if (!first_refusal && pid != getpid() && listing_is_staying(pid))
            first_refusal = g_steal_pointer(&refusal);
    }
    if (found || !first_refusal)
        return true;
    g_propagate_error(error, g_steal_pointer(&first_refusal));
    return false;
}

bool targets_add_name(Targets *targets, const char *name, GError **error)
{
    g_autoptr(PidList) all = listing_processes();
    g_autoptr(PidList) named = pid_list_new();
    for (guint i = 0; i < all->len; i++)
        if (name_is_of_process(name, pid_list_at(all, i)))
            pid_list_add(named, pid_list_at(all, i));
    if (named->len == 0 && !targets->followed_names)
        return error_fail(error, "no process is named '%s'; see the names with `ps -e`, or use -p PID", name);
    return add_accessible(targets, named, error);
}

bool targets_add_members(Targets *targets, GError **error)
{
    g_autoptr(PidList) members = cgroup_set_members(targets->cgroups);
    return !members || add_accessible(targets, members, error);
}

bool targets_are_open_ended(const Targets *targets)
{
    return targets->whole_system || targets->cgroups || targets->followed_names;
}

pid_t targets_launched_pid(const Targets *targets)
{
    return targets->is_launched ? g_array_index(targets->pids, pid_t, 0) : 0;
}
