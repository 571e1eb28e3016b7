#include "sampler/perf/scope.h"

#include "proc/listing.h"

#include <unistd.h>

/* Each PID to its parent's. */
static GHashTable *read_parents(const GArray *pids)
{
    GHashTable *parents = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < pids->len; i++) {
        pid_t pid, parent_pid;
        if (listing_process_and_parent(g_array_index(pids, pid_t, i), &pid, &parent_pid))
            g_hash_table_insert(parents, GINT_TO_POINTER(pid), GINT_TO_POINTER(parent_pid));
    }
    return parents;
}

static bool is_chosen(const PerfScope *scope, pid_t pid)
{
    for (guint i = 0; i < scope->pids->len; i++)
        if (g_array_index(scope->pids, pid_t, i) == pid)
            return true;
    return false;
}

static bool holds(const PerfScope *scope, GHashTable *parents, pid_t pid, pid_t own_pid)
{
    /* Bounded, since reused PIDs can make a cycle of what was read at different times. */
    for (guint steps = g_hash_table_size(parents); pid != 0 && steps > 0; steps--) {
        if (pid == own_pid || is_chosen(scope, pid))
            return pid != own_pid;
        pid = GPOINTER_TO_INT(g_hash_table_lookup(parents, GINT_TO_POINTER(pid)));
    }
    return scope->whole_system;
}

GArray *scope_running_processes(const PerfScope *scope)
{
    GArray *held = g_array_new(FALSE, FALSE, sizeof(pid_t));
    if (!scope->whole_system && (!scope->follow_children || scope->pids->len == 0))
        return g_array_append_vals(held, scope->pids->data, scope->pids->len);
    g_autoptr(GArray) all = listing_processes();
    g_autoptr(GHashTable) parents = read_parents(all);
    pid_t own_pid = getpid();
    for (guint i = 0; i < all->len; i++)
        if (holds(scope, parents, g_array_index(all, pid_t, i), own_pid))
            g_array_append_val(held, g_array_index(all, pid_t, i));
    return held;
}

struct perf_event_attr scope_follow(const PerfScope *scope, struct perf_event_attr attributes)
{
    if (!scope->whole_system)
        perf_inherit(&attributes, scope->follow_children, scope->command != NULL);
    return attributes;
}
