/* The ends of the chains of waits, and those who wait behind them. */
#include "analysis/findings/sources.h"
#include "analysis/model/frames.h"

#include <string.h>

/* A victim is named from this share of its cause, and a holder's doings from this share of the wait. */
#define VICTIM_SHARE 0.25
#define DOING_SHARE 0.2

#define ELAPSED_SHARE 0.1
#define RUNNABLE_SHARE 0.25
#define WHOLE_SHARE 0.97
#define MANY_PER_THREAD 1.5
#define BEHIND_TRANSACTION_THREADS 0.25

/* A wait holds a program up if it has so many threads on average, and they are active for so much of their
 * time. */
static const struct {
    double threads;
    double activity;
} waiting_matters[] = {{1, 0}, {0.25, 0.2}, {0.1, 0.6}}, computing_matters = {0.3, 0.5};

/* How much of their time the group's threads are active, by their weight in it. */
static double activity_of(const Findings *findings, const Group *group)
{
    double sum = 0;
    for (guint i = 0; i < group->rows->len; i++) {
        const Row *row = rows_next(group->rows, i);
        const ThreadTotal *total = g_hash_table_lookup(findings->totals, row->thread);
        double share = total ? share_of(total->role_ns[ROLE_ACTIVE], times_wall(total->times)) : 1;
        sum += share * (double)times_wall(row->times);
    }
    return sum / (double)times_wall(group->times);
}

static bool group_holds_up(const Findings *findings, const Group *group)
{
    double threads = findings_threads_in(findings, times_wall(group->times)),
           activity = activity_of(findings, group);
    if (findings_fit_slow_requests(findings, group->typical->thread->process, threads))
        return true;
    if (!group->typical->wait)
        return threads >= computing_matters.threads && activity >= computing_matters.activity;
    for (size_t i = 0; i < G_N_ELEMENTS(waiting_matters); i++)
        if (threads >= waiting_matters[i].threads && activity >= waiting_matters[i].activity)
            return true;
    return false;
}

static const char *function_of(const Stack *stack)
{
    return stack ? stack_own_code(stack)->frame->function : NULL;
}

/* Workers that are woken together meet at their queue's mutex, in the function in which they wait for jobs.
 */
static bool is_lock_of_idle_pool(const Findings *findings, const Row *lock)
{
    const ThreadTotal *total = g_hash_table_lookup(findings->totals, lock->thread);
    if (!total || !lock->stack || !lock->wait || lock->wait->kind != WAIT_LOCK ||
        wait_is_for_gil(lock->wait) ||
        (lock->wait->holder && lock->wait->holder->process != lock->thread->process))
        return false;
    uint64_t idle_ns = 0;
    for (guint i = 0; i < total->rows->len; i++) {
        const Row *row = total->rows->pdata[i];
        if (row->role == ROLE_IDLE && row->wait && row->wait->kind == WAIT_CONDITION &&
            function_of(row->stack) == function_of(lock->stack))
            idle_ns += times_wall(row->times);
    }
    return idle_ns > times_wall(total->times) / 2;
}

bool cause_holds_up(const Findings *findings, const RootCause *cause)
{
    const Row *row = cause->group->typical;
    double threads = findings_threads_in(findings, times_wall(cause->group->times));
    if (row->role != ROLE_ACTIVE || is_lock_of_idle_pool(findings, row))
        return false;
    if (findings->causes->of_elapsed && !role_judge_is_server(findings->query->judge, row->thread->process))
        return threads >= ELAPSED_SHARE;
    /* Those who wait for a computing thread or an open transaction make it a cause, however little else it
     * does. */
    bool is_transaction = row->wait && row->wait->flags & WAIT_IN_TRANSACTION;
    return group_holds_up(findings, cause->group) ||
           (threads >= (is_transaction ? BEHIND_TRANSACTION_THREADS : 1) &&
            cause->own_ns < times_wall(cause->group->times) / 2);
}

static const char *start_function(const ThreadTotal *total)
{
    const char *function = NULL;
    for (const Stack *stack = ((const Row *)total->rows->pdata[0])->stack; stack; stack = stack->caller)
        function = stack->frame->wrapper ? function : stack->frame->function;
    return function;
}

static bool is_whole_pool(const Findings *findings, const Group *group)
{
    g_auto(Ranking) members = rows_rank(group->rows, row_thread);
    const ThreadTotal *model = g_hash_table_lookup(findings->totals, group->typical->thread);
    guint alike = 0;
    for (guint i = 0; model && i < findings->query->threads->len; i++) {
        const ThreadTotal *total = findings->query->threads->pdata[i];
        alike += total->role != ROLE_DELEGATING && total->role != ROLE_BACKGROUND &&
                 total->thread->process->name == model->thread->process->name &&
                 start_function(total) == start_function(model);
    }
    return ranking_size(&members) > 1 && alike == ranking_size(&members) &&
           activity_of(findings, group) >= WHOLE_SHARE;
}

/* The whole time of the group's threads. */
static Times times_of_threads(const Findings *findings, const Group *group)
{
    g_auto(Ranking) threads = rows_rank(group->rows, row_thread);
    Times times = {0};
    for (guint i = 0; i < ranking_size(&threads); i++) {
        const ThreadTotal *total = g_hash_table_lookup(findings->totals, ranking_at(&threads, i).key);
        times_add(&times, total ? total->times : (Times){.running_ns = 1});
    }
    return times;
}

/* A full pool that gets through its jobs is nearly always in the wait too, and one look cannot tell it apart.
 */
static bool is_stuck(const Findings *findings, const Group *group, uint64_t own_ns)
{
    g_auto(Ranking) threads = rows_rank(group->rows, row_thread);
    const Wait *wait = group->typical->wait;
    Backlog unanswered = findings_backlog(findings, BACKLOG_UNANSWERED);
    bool only_times_out =
        wait->flags & WAIT_TIMED && unanswered.longest_ns >= query_sampled_ns(findings->query);
    return wait->kind == WAIT_CONDITION && unanswered.mean_count > 0 &&
           !profile_is_snapshot(findings->query->profile) &&
           (only_times_out || !times_of_threads(findings, group).running_ns) &&
           unanswered.process->name == group->typical->thread->process->name &&
           findings_threads_in(findings, own_ns) >= WHOLE_SHARE * ranking_size(&threads);
}

bool group_never_woke(const Findings *findings, const Group *group, uint64_t own_ns)
{
    g_auto(Ranking) threads = rows_rank(group->rows, row_thread);
    return findings->query->profile->has_schedstat && !times_of_threads(findings, group).running_ns &&
           findings_threads_in(findings, own_ns) >= WHOLE_SHARE * ranking_size(&threads);
}

static bool has_queue(const Findings *findings, const Process *process)
{
    Backlog accepts = findings_backlog(findings, BACKLOG_ACCEPTS),
            unread = findings_backlog(findings, BACKLOG_UNREAD);
    return (accepts.process && accepts.process->name == process->name) ||
           (unread.process && unread.process->name == process->name);
}

static Finding wait_finding(const Findings *findings, const Group *group, uint64_t own_ns, uint64_t whole_ns)
{
    return (Finding){
        FINDING_WAIT,
        .ns = times_wall(group->times),
        .whole_ns = whole_ns,
        .own_ns = own_ns,
        .row = *group->typical,
        .group = group,
        .is_whole_pool = is_whole_pool(findings, group),
        .has_queue = has_queue(findings, group->typical->thread->process),
        .never_woke = group_never_woke(findings, group, own_ns),
        .is_stuck = is_stuck(findings, group, own_ns),
    };
}

static bool link_is_cause(const Holding *link, const RootCause *cause)
{
    const Row *row = root_cause_row(cause);
    if (!link->sample || link->thread->process->name != row->thread->process->name ||
        !link->sample->wait != !row->wait)
        return false;
    return !row->wait || link->scattered || function_of(link->sample->stack) == function_of(row->stack);
}

/* The link of a wait's chain that is that cause, and how many lead up to it. NULL if little of the wait does.
 */
static const Holding *link_to(const Holding *chain, const Group *wait, const RootCause *cause, guint *count)
{
    *count = 1;
    for (const Holding *link = chain;
         link && share_of(link->doing_ns, times_wall(wait->times)) >= DOING_SHARE;
         link = link->next, ++*count)
        if (link_is_cause(link, cause))
            return link;
    return NULL;
}

/* A poll lists the upstream first, and then the rest of its set unless a reply is known to be owed. */
static bool is_for_same_thing(const Wait *a, const Wait *b)
{
    size_t length = strcspn(a->resource, ",");
    return a->kind == b->kind &&
           (a->resource == b->resource ||
            (a->kind == WAIT_POLL && a->flags & b->flags & WAIT_OUTBOUND &&
             length == strcspn(b->resource, ",") && !strncmp(a->resource, b->resource, length)));
}

static bool has_said(const Findings *findings, const Row *row)
{
    for (guint i = 0; i < findings->list->len; i++) {
        const Finding *said = &g_array_index(findings->list, Finding, i);
        for (guint j = 0; said->deadlock && row->wait && j < said->deadlock->members->len; j++)
            if (function_of(g_array_index(said->deadlock->members, Member, j).sample->stack) ==
                function_of(row->stack))
                return true;
        if (said->group && said->row.wait && row->wait && is_for_same_thing(said->row.wait, row->wait) &&
            function_of(said->row.stack) == function_of(row->stack))
            return true;
    }
    return false;
}

/* People know a convoy by its lock or queue, so that comes first, and then what the holder does. */
static bool add_lock_behind(Findings *findings, const RootCause *cause)
{
    for (guint i = 0, count; i < findings->held->len; i++) {
        const Group *lock = findings->held->pdata[i];
        const Holding *holding = findings->holdings->pdata[i];
        uint64_t ns = times_wall(lock->times);
        const Holding *link = lock->typical->wait->kind == WAIT_LOCK || (holding && holding->is_waker)
                                  ? link_to(holding, lock, cause, &count)
                                  : NULL;
        if (!link || has_said(findings, lock->typical) || !group_holds_up(findings, lock) ||
            (double)ns < VICTIM_SHARE * (double)cause->own_ns)
            continue;
        Finding waiters = wait_finding(findings, lock, ns, findings->query->active_ns);
        waiters.holding = holding;
        findings_add(findings, waiters);
        Row row = {link->thread, link->scattered ? NULL : link->sample->stack, .wait = link->sample->wait};
        findings_add(findings,
                     (Finding){FINDING_HOLDER, count, link->doing_ns, ns, .row = row, .holding = link});
        return true;
    }
    return false;
}

/* A cause ends before a holder that is not profiled, but that may have told what it waits for. If not, the
 * finding has no `holding`. */
static Finding outside_holder(const Findings *findings, const Row *row)
{
    for (guint i = 0; row->wait && i < findings->held->len; i++) {
        const Group *held = findings->held->pdata[i];
        const Holding *link = findings->holdings->pdata[i];
        uint64_t wait_ns = times_wall(held->times);
        if (link && !link->sample && link->wait && held->typical->wait->resource == row->wait->resource &&
            function_of(held->typical->stack) == function_of(row->stack) &&
            share_of(link->doing_ns, wait_ns) >= DOING_SHARE)
            return (Finding){.type = FINDING_HOLDER,
                             .count = 1,
                             .ns = link->doing_ns,
                             .whole_ns = wait_ns,
                             .row = {.thread = link->thread, .wait = link->wait},
                             .holding = link,
                             .is_peer = row->wait->kind != WAIT_LOCK};
    }
    return (Finding){0};
}

/* An event loop's one wait stands for all of its connections. */
static bool add_replies(Findings *findings, const RootCause *cause)
{
    Backlog replies = findings_backlog(findings, BACKLOG_REPLIES);
    if (replies.resource != cause->group->typical->wait->resource ||
        replies.mean_count < MANY_PER_THREAD * findings_threads_in(findings, cause->own_ns))
        return false;
    guint said = findings->list->len;
    findings_add_backlog(findings, BACKLOG_REPLIES);
    Finding holder = outside_holder(findings, root_cause_row(cause));
    if (findings->list->len > said && holder.holding)
        findings_add(findings, holder);
    return true;
}

void findings_add_cause(Findings *findings, const RootCause *cause)
{
    const Row *row = root_cause_row(cause);
    if (has_said(findings, row) || add_lock_behind(findings, cause) ||
        (row->wait && add_replies(findings, cause)))
        return;
    uint64_t whole_ns = findings->causes->whole_ns;
    Finding finding = row->wait ? wait_finding(findings, cause->group, cause->own_ns, whole_ns)
                                : (Finding){FINDING_COMPUTING,
                                            .ns = times_wall(cause->group->times),
                                            .whole_ns = whole_ns,
                                            .own_ns = cause->own_ns,
                                            .row = *row,
                                            .group = cause->group,
                                            .hot_spot = cause->hot_spot};
    Times times = times_of_threads(findings, cause->group);
    finding.lacks_cpu = share_of(times.runnable_ns, times.running_ns + times.runnable_ns) >= RUNNABLE_SHARE;
    finding.of_elapsed = findings->causes->of_elapsed;
    Finding holder = outside_holder(findings, row);
    finding.holding = holder.holding;
    findings_add(findings, finding);
    if (holder.holding)
        findings_add(findings, holder);
    findings_add_libuv_pool(findings, cause);
}

void findings_add_chain(Findings *findings, const RootCause *cause)
{
    Finding longest = {FINDING_CHAIN, .whole_ns = findings->query->active_ns};
    for (guint i = 0, count; i < findings->held->len; i++) {
        const Group *wait = findings->held->pdata[i];
        const Holding *chain = findings->holdings->pdata[i], *link = link_to(chain, wait, cause, &count);
        /* The backends of a database are one program to its user. */
        if (!link || count <= longest.count || link->thread->process == wait->typical->thread->process ||
            *wait->typical->wait->event || has_said(findings, wait->typical) ||
            (wait->typical->role == ROLE_ACTIVE && !group_holds_up(findings, wait)))
            continue;
        longest.count = count;
        longest.ns = times_wall(wait->times);
        longest.row = *wait->typical;
        longest.group = wait;
        longest.holding = chain;
    }
    if (longest.group)
        findings_add(findings, longest);
}
