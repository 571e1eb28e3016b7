#include "sampler/tasks/discovery.h"

#include "proc/cgroup.h"
#include "proc/listing.h"

#include <unistd.h>

/* Past this many new PIDs, or when they wrap around, a sweep is cheaper than trying each. */
enum {
    MAX_NEW_PIDS = 512
};

struct Discovery {
    TaskTable *tasks;
    DiscoveryReach reach;
    Fd last_pid_file;
    pid_t last_pid;
    bool needs_sweep;
    GHashTable *strangers; /* PIDs that the last sweep found to be none of ours */
};

Discovery *discovery_new(TaskTable *tasks, DiscoveryReach reach, pid_t last_pid)
{
    Discovery *discovery = g_new(Discovery, 1);
    *discovery = (Discovery){
        .tasks = tasks,
        .reach = reach,
        .last_pid_file = listing_open_last_pid(),
        .needs_sweep = true,
        .strangers = g_hash_table_new(NULL, NULL),
    };
    discovery->last_pid = last_pid ? last_pid : listing_last_pid(discovery->last_pid_file);
    return discovery;
}

void discovery_free(Discovery *discovery)
{
    fd_close(&discovery->last_pid_file);
    g_hash_table_unref(discovery->strangers);
    g_free(discovery);
}

/* An orphan has lost its parent's PID. But a session can be entered only by a fork, so all in it descend from
 * its leader. To share a session or a process group with one of ours proves nothing. */
static bool is_wanted(const Discovery *discovery, pid_t pid, const ProcStat *stat)
{
    if (discovery->reach == DISCOVER_CGROUP_CHILDREN)
        return task_table_process(discovery->tasks, stat->parent_pid) &&
               cgroup_is_shared(pid, stat->parent_pid);
    return discovery->reach == DISCOVER_EVERYTHING ||
           task_table_process(discovery->tasks, stat->parent_pid) ||
           task_table_process(discovery->tasks, stat->session) ||
           (discovery->reach == DISCOVER_ORPHANS && stat->parent_pid == getpid());
}

/* A shell that is profiled has wallprof among its children. */
static bool adopt(Discovery *discovery, pid_t pid, uint64_t born_ns)
{
    return pid != getpid() && task_table_add_process(discovery->tasks, pid, born_ns);
}

static void consider(Discovery *discovery, pid_t tid, uint64_t born_ns)
{
    pid_t pid, parent_pid;
    g_hash_table_remove(discovery->strangers, GINT_TO_POINTER(tid));
    if (task_table_thread(discovery->tasks, tid) || !listing_process_and_parent(tid, &pid, &parent_pid))
        return;
    LiveProcess *process = task_table_process(discovery->tasks, pid);
    ProcStat stat;
    if (process && tid != pid)
        task_table_add_thread(discovery->tasks, process, tid, born_ns);
    else if (!process && tid == pid && discovery->reach != DISCOVER_THREADS &&
             proc_read_stat(pid, pid, &stat) && is_wanted(discovery, pid, &stat))
        adopt(discovery, pid, born_ns);
}

void discovery_add_newcomers(Discovery *discovery, uint64_t born_ns)
{
    pid_t first = discovery->last_pid + 1;
    pid_t last = listing_last_pid(discovery->last_pid_file);
    if (last != 0 && last == discovery->last_pid)
        return;
    discovery->last_pid = last;
    discovery->needs_sweep = true;
    if (last < first || last - first > MAX_NEW_PIDS) {
        discovery_sweep(discovery, born_ns);
        return;
    }
    for (pid_t tid = first; tid <= last; tid++)
        consider(discovery, tid, born_ns);
}

typedef struct {
    pid_t pid;
    ProcStat stat;
} NewProcess;

/* Returns the processes that are new to us, and starts the set of strangers afresh with all that are not
 * ours. */
static GArray *list_candidates(Discovery *discovery)
{
    GArray *candidates = g_array_new(FALSE, FALSE, sizeof(NewProcess));
    g_autoptr(GHashTable) known = discovery->strangers;
    discovery->strangers = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) pids = listing_processes();
    for (guint i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        if (task_table_process(discovery->tasks, pid))
            continue;
        g_hash_table_add(discovery->strangers, GINT_TO_POINTER(pid));
        ProcStat stat;
        if (!g_hash_table_contains(known, GINT_TO_POINTER(pid)) && proc_read_stat(pid, pid, &stat))
            g_array_append_val(candidates, ((NewProcess){.pid = pid, .stat = stat}));
    }
    return candidates;
}

void discovery_sweep(Discovery *discovery, uint64_t born_ns)
{
    /* A cgroup's own list has whatever a sweep could find. */
    if (discovery->reach == DISCOVER_THREADS || discovery->reach == DISCOVER_CGROUP_CHILDREN ||
        !discovery->needs_sweep)
        return;
    discovery->needs_sweep = false;
    g_autoptr(GArray) candidates = list_candidates(discovery);
    /* A child may have a lower PID than its parent, so go round until nothing is added. */
    for (bool added = true; added;) {
        added = false;
        for (guint i = 0; i < candidates->len; i++) {
            NewProcess candidate = g_array_index(candidates, NewProcess, i);
            if (!task_table_process(discovery->tasks, candidate.pid) &&
                is_wanted(discovery, candidate.pid, &candidate.stat))
                added |= adopt(discovery, candidate.pid, born_ns);
        }
    }
}

void discovery_sweep_afresh(Discovery *discovery, uint64_t born_ns)
{
    g_hash_table_remove_all(discovery->strangers);
    discovery->needs_sweep = true;
    discovery_sweep(discovery, born_ns);
}
