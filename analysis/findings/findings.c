#include "analysis/blame/wakers.h"
#include "analysis/findings/sources.h"
#include "analysis/idle/sidecars.h"
#include "analysis/model/frames.h"
#include "analysis/tables/system.h"
#include "recording/resource_label.h"

/* Shares of the active time from which a lack of CPU is a finding, and the first one. */
#define STARVED_SHARE 0.25
#define STARVED_FIRST_SHARE 0.6
#define THROTTLED_SHARE 0.1
#define THROTTLED_FIRST_SHARE 0.25
#define STARVED_THREADS 0.2

/* A cause after the first needs this share of them all, or nearly a whole thread. */
#define NEXT_CAUSE_SHARE 0.15
#define NEXT_CAUSE_THREADS 0.8

enum {
    MAX_FINDINGS = 3,
    MAX_SYSTEM_FINDINGS = 1, /* that screen has many sections to fit */
    MAX_HELD = 12,
    MAX_CAUSES = 12,
};

void findings_add(Findings *findings, Finding finding)
{
    if (findings->list->len < (system_is_subject(findings->query) ? MAX_SYSTEM_FINDINGS : MAX_FINDINGS))
        g_array_append_val(findings->list, finding);
}

double findings_threads_in(const Findings *findings, uint64_t ns)
{
    return share_of(ns, query_sampled_ns(findings->query));
}

const Finding *findings_find(const Findings *findings, FindingType type)
{
    for (guint i = 0; i < findings->list->len; i++)
        if (g_array_index(findings->list, Finding, i).type == type)
            return &g_array_index(findings->list, Finding, i);
    return NULL;
}

bool findings_settle_cpu(const Findings *findings)
{
    return findings_find(findings, FINDING_CPU) || findings_find(findings, FINDING_NONE);
}

static void add_deadlock(Findings *findings)
{
    if (!findings->deadlocks->len)
        return;
    const Deadlock *deadlock = findings->deadlocks->pdata[0];
    const Member *member = &g_array_index(deadlock->members, Member, 0);
    Range range = findings->query->range;
    findings_add(findings,
                 (Finding){FINDING_DEADLOCK, findings->deadlocks->len,
                           range_length(range_intersect(deadlock->range, range)), range_length(range),
                           .row = {member->thread, member->sample->stack, .wait = member->sample->wait},
                           .deadlock = deadlock});
}

const ThreadTotal *findings_busiest_thread(const Findings *findings)
{
    const Query *query = findings->query;
    const ThreadTotal *busiest = query->threads->pdata[0];
    for (guint i = 1; i < query->threads->len; i++) {
        const ThreadTotal *total = query->threads->pdata[i];
        if (total->role_ns[ROLE_ACTIVE] > busiest->role_ns[ROLE_ACTIVE])
            busiest = total;
    }
    return busiest;
}

static void add_lack_of_cpu(Findings *findings, double starved_share, double throttled_share)
{
    const Query *query = findings->query;
    Finding lack = {FINDING_CPU, .whole_ns = query->active_ns,
                    .row.thread = findings_busiest_thread(findings)->thread};
    for (guint i = 0; i < query->rows->len; i++) {
        const Row *row = rows_next(query->rows, i);
        lack.ns += row->role == ROLE_ACTIVE ? row->times.runnable_ns : 0;
    }
    for (guint i = 0; i < query->threads->len; i++)
        lack.own_ns += ((const ThreadTotal *)query->threads->pdata[i])->throttled_ns;
    lack.own_ns = share_of(lack.own_ns, lack.whole_ns) >= THROTTLED_SHARE ? MIN(lack.own_ns, lack.ns) : 0;
    bool matters = share_of(lack.ns, lack.whole_ns) >= starved_share ||
                   share_of(lack.own_ns, lack.whole_ns) >= throttled_share;
    if (matters && findings_threads_in(findings, lack.ns) >= STARVED_THREADS &&
        !findings_find(findings, FINDING_CPU))
        findings_add(findings, lack);
}

static bool is_poll(const RootCause *cause)
{
    const Wait *wait = cause->group->typical->wait;
    return wait && name_matches(wait->syscall, "*poll*");
}

/* Requests queue while a loop is blocked, which makes its poll for them active too. */
static bool is_rest_of_blocked_loop(const Findings *findings, const RootCause *cause)
{
    const Row *row = cause->group->typical;
    if (!is_poll(cause) || !(row->wait->flags & (WAIT_LISTENING | WAIT_INBOUND)) ||
        row->wait->flags & (WAIT_OUTBOUND | WAIT_WRITING) ||
        !profile_has_tasks_of(findings->query->profile, row->thread->process))
        return false;
    const GArray *causes = findings->causes->causes;
    for (guint i = 0; i < MIN(causes->len, MAX_CAUSES); i++) {
        const RootCause *other = &g_array_index(causes, RootCause, i);
        if (!is_poll(other) && other->group->typical->thread == row->thread &&
            cause_holds_up(findings, other))
            return true;
    }
    return false;
}

/* The index of the next cause that holds anything up, or the number of causes. */
static guint next_cause(const Findings *findings, guint index)
{
    const GArray *causes = findings->causes->causes;
    for (; index < MIN(causes->len, MAX_CAUSES); index++)
        if (cause_holds_up(findings, &g_array_index(causes, RootCause, index)) &&
            !is_rest_of_blocked_loop(findings, &g_array_index(causes, RootCause, index)))
            return index;
    return causes->len;
}

static bool is_handoff(const Findings *findings, guint index)
{
    const RootCause *cause = &g_array_index(findings->causes->causes, RootCause, index);
    const Wait *wait = cause->group->typical->wait;
    if (!wait || wait->kind != WAIT_CONDITION || group_never_woke(findings, cause->group, cause->own_ns))
        return false;
    const Wakeup *wakeup = waker_of(findings->query, cause->group).typical;
    return !wakeup || wakeup->source == WAKER_THREAD;
}

/* A poll of several descriptors has no holder, so no chain leads from it to the child at one of them.
 * A shell may stand between the two. */
static bool polls_child(const Profile *profile, const RootCause *cause, const RootCause *child)
{
    const Row *row = cause->group->typical;
    const Process *process = child->group->typical->thread->process;
    const Process *shell = profile_find_process(profile, process->parent_pid);
    uint32_t pid = row->thread->process->pid;
    if (!is_poll(cause) || row->wait->holder ||
        (process->parent_pid != pid && !(shell && shell->parent_pid == pid)))
        return false;
    g_autofree char *label = g_strconcat(LABEL_FROM, process->name, LABEL_SEPARATOR, NULL);
    return strstr(row->wait->resource, label);
}

/* Time that is spread thin over busy threads still has a largest part. */
static guint first_cause(const Findings *findings)
{
    const GArray *causes = findings->causes->causes;
    guint first = next_cause(findings, 0);
    /* On a whole machine, an uninterruptible wait comes before all else. */
    for (guint i = first; system_is_subject(findings->query) && i < causes->len;
         i = next_cause(findings, i + 1))
        if (row_is_uninterruptible(g_array_index(causes, RootCause, i).group->typical))
            return i;
    for (guint i = first; i < causes->len && !findings->causes->of_elapsed; i = next_cause(findings, i + 1))
        if (polls_child(findings->query->profile, &g_array_index(causes, RootCause, i),
                        &g_array_index(causes, RootCause, first)))
            return i;
    /* Threads that keep waking from a condition are waiting for one that does something, if there is such a
     * one. */
    for (guint i = first; i < causes->len && is_handoff(findings, first); i = next_cause(findings, i + 1))
        if (!is_handoff(findings, i) &&
            findings_threads_in(findings, times_wall(g_array_index(causes, RootCause, i).group->times)) >=
                MOST_OF_A_THREAD)
            return i;
    double busiest = findings_threads_in(findings, findings_busiest_thread(findings)->role_ns[ROLE_ACTIVE]);
    bool has_largest = causes->len && g_array_index(causes, RootCause, 0).group->typical->role == ROLE_ACTIVE;
    return first == causes->len && has_largest && busiest >= MOST_OF_A_THREAD ? 0 : first;
}

/* The poll of a thread that runs tasks says nothing that the tasks do not say better. */
static bool polls_for_tasks(const RootCause *cause, const GArray *tasks)
{
    return tasks->len && is_poll(cause) &&
           cause->group->typical->thread->process->name == g_array_index(tasks, TaskGroup, 0).process->name;
}

static void add_later_causes(Findings *findings, guint first, const GArray *tasks)
{
    const RootCauses *all = findings->causes;
    for (guint i = next_cause(findings, 0); i < all->causes->len; i = next_cause(findings, i + 1)) {
        const RootCause *cause = &g_array_index(all->causes, RootCause, i);
        uint64_t ns = times_wall(cause->group->times);
        const Wait *wait = cause->group->typical->wait;
        /* Who waits for an unknown thread is most likely a victim of the first cause. */
        bool stands_alone = findings_threads_in(findings, ns) >= NEXT_CAUSE_THREADS &&
                            !(wait && wait->kind == WAIT_CONDITION);
        if (i != first && !polls_for_tasks(cause, tasks) &&
            (share_of(ns, all->whole_ns) >= NEXT_CAUSE_SHARE || stands_alone))
            findings_add_cause(findings, cause);
    }
}

/* A pool of connections is drained by the threads that await replies on them. */
static void add_wait_for_upstream(Findings *findings)
{
    const GArray *causes = findings->causes->causes;
    const char *upstream = findings_backlog(findings, BACKLOG_REPLIES).resource;
    for (guint i = next_cause(findings, 0); i < causes->len; i = next_cause(findings, i + 1)) {
        const RootCause *cause = &g_array_index(causes, RootCause, i);
        const Wait *wait = cause->group->typical->wait;
        if (wait && wait->kind == WAIT_NETWORK && wait->resource == upstream) {
            findings_add_cause(findings, cause);
            return;
        }
    }
}

/* Tasks pile up behind a thread that is blocked or busy, so that comes first. But a queue for a lock is not
 * made by computing alone. */
static bool tasks_come_first(const Findings *findings, const RootCause *cause, const GArray *tasks)
{
    return !cause || findings_threads_in(findings, times_wall(cause->group->times)) < MOST_OF_A_THREAD ||
           (!cause->group->typical->wait && tasks->len &&
            g_array_index(tasks, TaskGroup, 0).wait->kind == WAIT_LOCK);
}

static void add_causes(Findings *findings)
{
    const GArray *causes = findings->causes->causes;
    guint first = first_cause(findings);
    const RootCause *cause = first < causes->len ? &g_array_index(causes, RootCause, first) : NULL;
    const Wait *wait = cause ? cause->group->typical->wait : NULL;
    if (!cause || (wait && (wait->kind == WAIT_NETWORK || wait->kind == WAIT_POLL))) {
        findings_add_backlog(findings, BACKLOG_UNSENT);
        findings_add_backlog(findings, BACKLOG_RETRANSMITS);
    }
    g_autoptr(GArray) tasks =
        findings_held_tasks(findings, cause && is_poll(cause) ? cause->group->typical : NULL);
    const RootCause *told = cause && !polls_for_tasks(cause, tasks) ? cause : NULL;
    bool are_tasks_first = tasks_come_first(findings, told, tasks);
    if (are_tasks_first)
        findings_add_tasks(findings, tasks);
    if (told)
        findings_add_cause(findings, told);
    if (wait && wait->kind == WAIT_CONDITION)
        add_wait_for_upstream(findings);
    if (!are_tasks_first)
        findings_add_tasks(findings, tasks);
    if (cause && !findings->causes->of_elapsed)
        findings_add_chain(findings, cause);
    findings_add_backlog(findings, BACKLOG_ACCEPTS);
    if (!findings_find(findings, FINDING_CHAIN))
        findings_add_backlog(findings, BACKLOG_REPLIES);
    add_later_causes(findings, first, tasks);
    if (findings_backlog(findings, BACKLOG_ACCEPTS).mean_count <= 0)
        findings_add_backlog(findings, BACKLOG_UNREAD);
    if (findings_backlog(findings, BACKLOG_REPLIES).mean_count <= 0)
        findings_add_backlog(findings, BACKLOG_UNANSWERED);
    if (cause && findings->list->len == 1)
        findings_add_requests_of_parent(findings, cause->group->typical->thread->process);
    findings_add_backlog(findings, BACKLOG_WINDOW);
    if (!findings->list->len)
        findings_add_unattended_requests(findings);
}

/* A server that waits for one child of its choice has given it a job. A supervisor waits for any, and a
 * runtime's own thread for all. */
static bool awaits_job_of_child(const Query *query, const Row *row)
{
    return row->role == ROLE_DELEGATING && row->wait->kind == WAIT_CHILD &&
           !process_is_launcher(row->thread->process) && !wait_is_of_reaper(row->wait, row->stack) &&
           row->wait->flags & WAIT_HOLDER_EXCLUSIVE &&
           role_judge_is_server(query->judge, row->thread->process);
}

static void gather_evidence(Findings *findings)
{
    const Query *query = findings->query;
    findings->causes = root_causes_of(query);
    findings->waits = groups_of_causes(query->rows);
    findings->deadlocks = deadlocks_find(query);
    findings->backlogs = backlogs_of(query);
    if (!profile_is_snapshot(query->profile)) /* one look cannot tell a slow request from a hiccup */
        findings->slow_requests = slow_requests_of(findings->backlogs);
    findings->tasks = task_groups_of(query);
    findings->totals = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < query->threads->len; i++)
        g_hash_table_insert(findings->totals, (Thread *)((ThreadTotal *)query->threads->pdata[i])->thread,
                            query->threads->pdata[i]);

    findings->held = g_ptr_array_new();
    for (guint i = 0; i < findings->waits->len && findings->held->len < MAX_HELD; i++) {
        Group *group = findings->waits->pdata[i];
        if ((group->typical->role == ROLE_ACTIVE || awaits_job_of_child(query, group->typical)) &&
            (group_holder(group) || group_leads_to_waker(query, group)))
            g_ptr_array_add(findings->held, group);
    }
    findings->holdings = g_ptr_array_new_with_free_func((GDestroyNotify)holding_free);
    g_autoptr(Holders) holders = holders_new(query, findings->held);
    for (guint i = 0; i < findings->held->len; i++)
        g_ptr_array_add(findings->holdings, holders_explain(holders, findings->held->pdata[i]));
}

Findings *findings_of(const Query *query)
{
    Findings *findings = g_new(Findings, 1);
    *findings = (Findings){query, .list = g_array_new(FALSE, FALSE, sizeof(Finding))};
    if (!query->threads->len || !range_length(query->range) || !filter_keeps_whole_threads(query->filter))
        return findings;
    gather_evidence(findings);
    add_deadlock(findings);
    add_lack_of_cpu(findings, STARVED_FIRST_SHARE, THROTTLED_FIRST_SHARE);
    add_causes(findings);
    if (findings->list->len)
        add_lack_of_cpu(findings, STARVED_SHARE, THROTTLED_SHARE);
    findings_add_rest(findings);
    return findings;
}

void findings_free(Findings *findings)
{
    if (findings->causes) {
        root_causes_free(findings->causes);
        g_ptr_array_unref(findings->waits);
        g_ptr_array_unref(findings->held);
        g_ptr_array_unref(findings->holdings);
        g_ptr_array_unref(findings->deadlocks);
        g_array_unref(findings->backlogs);
        g_array_unref(findings->tasks);
        g_hash_table_unref(findings->totals);
    }
    g_array_unref(findings->list);
    g_free(findings);
}
