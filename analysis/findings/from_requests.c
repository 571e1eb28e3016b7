/* A few slow requests. They leave each thread of a pool mostly idle, and an event loop wholly so. */
#include "analysis/findings/sources.h"
#include "analysis/idle/pending.h"

#define PENDING_SHARE 0.5
#define AGED_SHARE 0.4 /* of the time with any pending, so that one hiccup does not count */
#define MOST_REQUESTS_SHARE 0.5
#define STEADY_SHARE 0.97

/* The workers of a forking server are summed, each for as long as it lived. */
static SlowRequests sum_program(const GArray *backlogs, const Backlog *chief)
{
    double count_ns = 0, pending_ns = 0, aged_ns = 0, whole_ns = 0;
    for (guint i = 0; i < backlogs->len; i++) {
        const Backlog *part = &g_array_index(backlogs, Backlog, i);
        if (part->process->name != chief->process->name)
            continue;
        double watched_ns = (double)part->watched_ns;
        whole_ns = MAX(whole_ns, watched_ns);
        if (part->type == BACKLOG_UNANSWERED) {
            count_ns += watched_ns * part->mean_count;
            pending_ns += watched_ns * part->share;
            aged_ns += watched_ns * part->aged_share;
        }
    }
    bool are_slow = pending_ns >= PENDING_SHARE * whole_ns && aged_ns >= AGED_SHARE * pending_ns;
    return are_slow ? (SlowRequests){chief, count_ns / whole_ns} : (SlowRequests){0};
}

SlowRequests slow_requests_of(const GArray *backlogs)
{
    g_autoptr(GHashTable) programs = g_hash_table_new(NULL, NULL);
    SlowRequests requests = {0};
    for (guint i = 0; i < backlogs->len && !requests.chief; i++) {
        const Backlog *backlog = &g_array_index(backlogs, Backlog, i);
        if (backlog->type == BACKLOG_UNANSWERED && backlog->longest_ns >= SLOW_REQUEST_NS &&
            g_hash_table_add(programs, (char *)backlog->process->name))
            requests = sum_program(backlogs, backlog);
    }
    return requests;
}

bool findings_fit_slow_requests(const Findings *findings, const Process *process, double threads)
{
    const SlowRequests *requests = &findings->slow_requests;
    return requests->chief && requests->chief->process->name == process->name &&
           threads >= MOST_REQUESTS_SHARE * requests->mean_count;
}

void findings_add_requests_of_parent(Findings *findings, const Process *child)
{
    const SlowRequests *requests = &findings->slow_requests;
    if (requests->chief && requests->chief->process->pid == child->parent_pid)
        findings_add_this_backlog(findings, *requests->chief);
}

/* One task that is always asleep is a timer. */
static bool may_have_requests(const TaskGroup *group)
{
    bool is_timer = group->most_count == 1 && group->share >= STEADY_SHARE;
    return group->role == ROLE_ACTIVE || (group->role == ROLE_BACKGROUND && !is_timer);
}

/* A task holds one request, so it is the group whose number comes closest to theirs. */
static GArray *tasks_with_requests(const Findings *findings)
{
    const SlowRequests *requests = &findings->slow_requests;
    GArray *closest = g_array_new(FALSE, FALSE, sizeof(TaskGroup));
    double least_misfit = CLOSE_MISFIT;
    for (guint i = 0; i < findings->tasks->len; i++) {
        const TaskGroup *group = &g_array_index(findings->tasks, TaskGroup, i);
        double misfit = pending_misfit(group->mean_count, requests->mean_count);
        if (group->process->name == requests->chief->process->name && may_have_requests(group) &&
            misfit < least_misfit) {
            least_misfit = misfit;
            g_array_append_vals(g_array_set_size(closest, 0), group, 1);
        }
    }
    return closest;
}

void findings_add_unattended_requests(Findings *findings)
{
    const SlowRequests *requests = &findings->slow_requests;
    if (!requests->chief)
        return;
    const Process *server = requests->chief->process;
    uint64_t active_ns = 0;
    for (guint i = 0; i < findings->query->threads->len; i++) {
        const ThreadTotal *total = findings->query->threads->pdata[i];
        active_ns += total->thread->process->name == server->name ? total->role_ns[ROLE_ACTIVE] : 0;
    }
    if (findings_fit_slow_requests(findings, server, findings_threads_in(findings, active_ns)))
        return;
    g_autoptr(GArray) tasks = tasks_with_requests(findings);
    findings_add_tasks(findings, tasks);
    findings_add_this_backlog(findings, *requests->chief);
}
