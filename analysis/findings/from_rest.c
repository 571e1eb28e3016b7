/* What is said when no cause stands out: that nothing holds the program up, or why that cannot be known. */
#include "analysis/findings/sources.h"
#include "analysis/model/frames.h"

/* One that may be retrying comes before any other. */
static const Group *chief_parked(const Findings *findings)
{
    const Group *longest = NULL;
    for (guint i = 0; i < findings->waits->len; i++) {
        const Group *group = findings->waits->pdata[i];
        if (group->typical->role != ROLE_PARKED ||
            findings_threads_in(findings, times_wall(group->times)) < MOST_OF_A_THREAD)
            continue;
        if (wait_follows_failed_connect(group->typical->wait))
            return group;
        longest = longest ?: group;
    }
    return longest;
}

static bool runs_unread_goroutines(const Findings *findings)
{
    for (guint i = 0; i < findings->waits->len; i++) {
        const Row *row = ((const Group *)findings->waits->pdata[i])->typical;
        if (!g_strcmp0(role_idle_rule(findings->query->judge, row->thread, row->stack, row->wait),
                       "go-scheduler"))
            return !profile_has_tasks_of(findings->query->profile, row->thread->process);
    }
    return false;
}

/* Only unanswered requests tell a stalled reply from rest, and those show only on TCP. */
static bool relays_for_unix_clients(const Findings *findings)
{
    const uint32_t relaying = WAIT_INBOUND | WAIT_OUTBOUND | WAIT_KEPT_ALIVE;
    for (guint i = 0; i < findings->waits->len; i++) {
        const Group *group = findings->waits->pdata[i];
        const Wait *wait = group->typical->wait;
        if ((wait->flags & relaying) == relaying && wait->resource_type == RESOURCE_OTHER &&
            findings_threads_in(findings, times_wall(group->times)) >= MOST_OF_A_THREAD)
            return true;
    }
    return false;
}

static void add_none(Findings *findings, const Group *parked)
{
    const Query *query = findings->query;
    const ThreadTotal *busiest = findings_busiest_thread(findings);
    Finding none = {FINDING_NONE,
                    .ns = busiest->role_ns[ROLE_ACTIVE],
                    .whole_ns = query_sampled_ns(query),
                    .row.thread = busiest->thread,
                    .hides_tasks = runs_unread_goroutines(findings),
                    .hides_requests = relays_for_unix_clients(findings),
                    .tasks = findings_parked_tasks(findings)};
    /* Servers have odd helpers that never wake. */
    if (parked &&
        (findings_threads_in(findings, times_wall(parked->times)) > 1 + MOST_OF_A_THREAD ||
         wait_follows_failed_connect(parked->typical->wait) || parked->typical->wait->kind == WAIT_NETWORK ||
         parked->typical->thread->tid == parked->typical->thread->process->pid)) {
        none.group = parked;
        none.own_ns = times_wall(parked->times);
        none.row = *parked->typical;
    }
    findings_add(findings, none);
}

/* A server shows by its sockets whether anything is stuck. In any other program, parked threads may be all
 * there is. */
void findings_add_rest(Findings *findings)
{
    const Query *query = findings->query;
    const Group *parked = chief_parked(findings);
    const Finding *first = findings->list->len ? &g_array_index(findings->list, Finding, 0) : NULL;
    bool only_sleeps = first && first->type == FINDING_WAIT &&
                       (first->row.wait->kind == WAIT_SLEEP ||
                        (first->row.wait->kind == WAIT_CONDITION && first->row.wait->flags & WAIT_TIMED));
    if (parked && (!first || only_sleeps) &&
        !role_judge_is_server(query->judge, parked->typical->thread->process)) {
        uint64_t ns = times_wall(parked->times);
        findings_add(findings, (Finding){FINDING_PARKED, .ns = ns, .whole_ns = times_wall(query->times),
                                         .own_ns = ns, .row = *parked->typical, .group = parked});
    } else if (!first) {
        add_none(findings, parked);
    }
}
