#include "sampler/tick/discovery.h"

#include "sampler/listing.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Past this many new PIDs, or when they wrap around, a sweep is cheaper than trying each. */
enum {
    MAX_NEW_PIDS = 512
};

struct Discovery {
    Roster *roster;
    DiscoveryReach reach;
    Fd loadavg;
    pid_t last_pid;
    bool needs_sweep;
    GHashTable *strangers; /* PIDs that the last sweep found to be none of ours */
};

static pid_t read_last_pid(const Discovery *discovery)
{
    char text[128];
    fd_read_text(discovery->loadavg, text, sizeof text);
    const char *last_field = strrchr(text, ' ');
    return last_field ? (pid_t)strtol(last_field, NULL, 10) : 0;
}

Discovery *discovery_new(Roster *roster, DiscoveryReach reach, pid_t last_pid)
{
    Discovery *discovery = g_new(Discovery, 1);
    *discovery = (Discovery){
        .roster = roster,
        .reach = reach,
        .loadavg = fd_open("/proc/loadavg"),
        .needs_sweep = true,
        .strangers = g_hash_table_new(NULL, NULL),
    };
    discovery->last_pid = last_pid ? last_pid : read_last_pid(discovery);
    return discovery;
}

void discovery_free(Discovery *discovery)
{
    fd_close(&discovery->loadavg);
    g_hash_table_unref(discovery->strangers);
    g_free(discovery);
}

/* A child whose parent exited before we saw it has been handed to a reaper outside its session. It is ours if
 * it shares a process group with one of ours, or if one of ours leads its session. */
static bool is_our_orphan(const Roster *roster, pid_t pid)
{
    ProcStat child, reaper;
    if (!proc_read_stat(pid, pid, &child) || child.group == 0 || child.session == pid ||
        (child.parent_pid != 1 &&
         (!proc_read_stat(child.parent_pid, child.parent_pid, &reaper) || reaper.session == child.session)))
        return false;
    for (guint i = 0; i < roster->processes->len; i++) {
        const Process *process = roster->processes->pdata[i];
        if (process->group == child.group || process->pid == child.session)
            return true;
    }
    return false;
}

static bool is_wanted(const Discovery *discovery, pid_t parent_pid)
{
    return discovery->reach == DISCOVER_EVERYTHING || roster_process(discovery->roster, parent_pid);
}

/* A shell that is profiled has wallprof among its children. */
static bool adopt(Discovery *discovery, pid_t pid, uint64_t born_ns)
{
    return pid != getpid() && roster_add_process(discovery->roster, pid, born_ns);
}

static void consider(Discovery *discovery, pid_t tid, uint64_t born_ns)
{
    pid_t pid, parent_pid;
    g_hash_table_remove(discovery->strangers, GINT_TO_POINTER(tid));
    if (roster_thread(discovery->roster, tid) || !listing_lineage(tid, &pid, &parent_pid))
        return;
    Process *process = roster_process(discovery->roster, pid);
    if (process && tid != pid)
        roster_add_thread(discovery->roster, process, tid, born_ns);
    else if (!process && tid == pid && discovery->reach != DISCOVER_THREADS &&
             (is_wanted(discovery, parent_pid) || is_our_orphan(discovery->roster, pid)))
        adopt(discovery, pid, born_ns);
}

void discovery_add_newcomers(Discovery *discovery, uint64_t born_ns)
{
    pid_t first = discovery->last_pid + 1;
    pid_t last = read_last_pid(discovery);
    /* A container may fake the file, with 0 in this field. */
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
    pid_t parent_pid;
} Candidate;

/* Returns the processes that are new to us, and starts the set of strangers afresh with all that are not
 * ours. */
static GArray *list_candidates(Discovery *discovery)
{
    GArray *candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
    g_autoptr(GHashTable) known = discovery->strangers;
    discovery->strangers = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) pids = listing_processes();
    for (guint i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        if (roster_process(discovery->roster, pid))
            continue;
        g_hash_table_add(discovery->strangers, GINT_TO_POINTER(pid));
        ProcStat stat;
        if (!g_hash_table_contains(known, GINT_TO_POINTER(pid)) && proc_read_stat(pid, pid, &stat))
            g_array_append_val(candidates, ((Candidate){.pid = pid, .parent_pid = stat.parent_pid}));
    }
    return candidates;
}

void discovery_sweep(Discovery *discovery, uint64_t born_ns)
{
    if (discovery->reach == DISCOVER_THREADS || !discovery->needs_sweep)
        return;
    discovery->needs_sweep = false;
    g_autoptr(GArray) candidates = list_candidates(discovery);
    /* A child may have a lower PID than its parent, so go round until nothing is added. */
    for (bool added = true; added;) {
        added = false;
        for (guint i = 0; i < candidates->len; i++) {
            Candidate candidate = g_array_index(candidates, Candidate, i);
            if (!roster_process(discovery->roster, candidate.pid) &&
                is_wanted(discovery, candidate.parent_pid))
                added |= adopt(discovery, candidate.pid, born_ns);
        }
    }
}
