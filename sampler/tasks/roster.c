#include "sampler/tasks/roster.h"

#include "base/budget.h"
#include "base/clock.h"
#include "proc/listing.h"
#include "sampler/access/target_check.h"
#include "sampler/service/name_watch.h"

#include <unistd.h>

enum {
    LOOK_INTERVAL_NS = 100 * NS_PER_MS,
    BUDGET_PERCENT = 1,
    MOST_SAVED_NS = 50 * NS_PER_MS,
};

struct Roster {
    TaskTable *tasks;
    Discovery *discovery;
    CgroupSet *cgroups;
    NameWatch *names;
    Budget budget;
    uint64_t next_look_ns;
};

Roster *roster_new(TaskTable *tasks, Discovery *discovery, CgroupSet *cgroups, const GPtrArray *names)
{
    Roster *roster = g_new(Roster, 1);
    *roster = (Roster){
        .tasks = tasks,
        .discovery = discovery,
        .cgroups = cgroups,
        .names = names ? name_watch_new(names) : NULL,
        .budget = budget_new(BUDGET_PERCENT, MOST_SAVED_NS),
    };
    return roster;
}

void roster_free(Roster *roster)
{
    g_clear_pointer(&roster->names, name_watch_free);
    g_free(roster);
}

/* NULL if it cannot be afforded, or told. */
static PidList *look(Roster *roster, uint64_t now_ns)
{
    g_auto(Spending) spending = budget_spend(&roster->budget);
    if (!spending_allowed(&spending))
        return NULL;
    return roster->cgroups ? cgroup_set_members(roster->cgroups) : name_watch_look(roster->names, now_ns);
}

static void take_members(TaskTable *tasks, const PidList *members)
{
    for (guint i = 0; i < tasks->processes->len; i++)
        ((LiveProcess *)tasks->processes->pdata[i])->has_left = true;
    for (guint i = 0; i < members->len; i++) {
        pid_t pid = pid_list_at(members, i);
        LiveProcess *process = task_table_process(tasks, pid);
        if (process)
            process->has_left = false;
        else if (pid != 0 && pid != getpid())
            task_table_add_process(tasks, pid, 0);
    }
}

/* As at the start, another user's program of the same name is left out. */
static bool take_namesake(TaskTable *tasks, pid_t pid)
{
    g_autoptr(GError) refusal = NULL;
    if (task_table_process(tasks, pid))
        return false;
    if (target_check(pid, &refusal))
        return task_table_add_process(tasks, pid, 0);
    if (listing_is_staying(pid))
        queue_note(tasks->queue, "namesake", "A process of that name is left out: %s.", refusal->message);
    return false;
}

static void take_namesakes(Roster *roster, const PidList *named)
{
    bool added = false;
    for (guint i = 0; i < named->len; i++)
        added |= take_namesake(roster->tasks, pid_list_at(named, i));
    if (added)
        discovery_sweep_afresh(roster->discovery, 0);
}

void roster_update(Roster *roster, uint64_t now_ns, double slowdown)
{
    if (now_ns < roster->next_look_ns)
        return;
    roster->next_look_ns = now_ns + MIN((uint64_t)(slowdown * LOOK_INTERVAL_NS), NS_PER_S);
    g_autoptr(PidList) pids = look(roster, now_ns);
    if (pids && roster->cgroups)
        take_members(roster->tasks, pids);
    else if (pids)
        take_namesakes(roster, pids);
}
