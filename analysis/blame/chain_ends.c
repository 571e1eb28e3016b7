#include "analysis/blame/chain_ends.h"

#include "analysis/blame/wakers.h"

enum {
    MAX_DEPTH = 64
};

typedef enum {
    VISIT_OPEN, /* it is further up the chain */
    VISIT_LED_NOWHERE,
    VISIT_LED_TO_END,
} ChainOutcome;

typedef struct {
    guint walk;
    ChainOutcome outcome;
} ChainVisit;

struct ChainWalker {
    const Query *query;
    HolderIndex *index;
    bool follows_conditions;
    ChainVisit *visits;      /* by ThreadId */
    ChainVisit (*sweeps)[2]; /* of a process's threads: by ProcessId, and by follow_siblings's `any` */
    guint walk;
    uint64_t time_ns;
    GArray *ends;
};

static bool follow(ChainWalker *walker, Sighting seen, bool is_awaited, int depth);

static Sighting sight(const ChainWalker *walker, const Thread *thread)
{
    const Sample *sample = timeline_sample_at(walker->query->profile, thread, walker->time_ns);
    return (Sighting){thread, sample && sample->state != SAMPLE_GONE ? sample : NULL};
}

static bool has_unknown_waker(const Wait *wait)
{
    return wait && wait->kind == WAIT_CONDITION && !wait->holder;
}

static bool is_further_up(const ChainWalker *walker, const Thread *thread)
{
    const ChainVisit *visit = &walker->visits[thread->id];
    return visit->walk == walker->walk && visit->outcome == VISIT_OPEN;
}

// NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it

static bool follow_siblings(ChainWalker *walker, const Thread *thread, bool any, int depth)
{
    ChainVisit *sweep = &walker->sweeps[thread->process->id][any];
    if (sweep->walk == walker->walk)
        return sweep->outcome == VISIT_LED_TO_END;
    *sweep = (ChainVisit){walker->walk, VISIT_OPEN};
    bool found = false;
    const GPtrArray *threads = thread->process->threads;
    for (guint i = 0; i < threads->len; i++) {
        Sighting sibling = sight(walker, threads->pdata[i]);
        if (!sibling.sample || (!any && has_unknown_waker(sibling.sample->wait)))
            continue;
        Role role = role_of(walker->query->judge, sibling.thread, sibling.sample);
        if (role == ROLE_ACTIVE || sibling.sample->wait->kind == WAIT_CHILD ||
            (role == ROLE_DELEGATING && sibling.sample->wait->kind == WAIT_PIPE))
            found |= follow(walker, sibling, false, depth);
    }
    sweep->outcome = found ? VISIT_LED_TO_END : VISIT_LED_NOWHERE;
    return found;
}

static bool follow_children(ChainWalker *walker, const Process *process, int depth)
{
    bool found = false;
    const GPtrArray *children = role_judge_children(walker->query->judge, process);
    for (guint i = 0; children && i < children->len; i++) {
        const GPtrArray *threads = ((const Process *)children->pdata[i])->threads;
        Sighting child = threads->len ? sight(walker, threads->pdata[0]) : (Sighting){0};
        if (child.sample)
            found |= follow(walker, child, false, depth);
    }
    return found;
}

/* False if the chain goes no further. It ends with a waiter whose holder waits for it in turn. */
static bool follow_wait(ChainWalker *walker, Sighting seen, bool is_active, int depth)
{
    const Wait *wait = seen.sample->wait;
    bool awaits_any_child = wait->kind == WAIT_CHILD && !(wait->flags & WAIT_HOLDER_EXCLUSIVE);
    if (wait->holder && !awaits_any_child && (is_active || wait->flags & WAIT_HOLDER_EXCLUSIVE)) {
        const WaitProbe probe = {.waiter = seen.thread, .wait = wait, .time_ns = walker->time_ns};
        Sighting holder = sight_holder(walker->query, walker->index, &probe);
        /* A peer that waits for work has answered already. A lock's holder is the cause whatever it does. */
        if (holder.sample && holder.sample->state != SAMPLE_GONE &&
            follow(walker, holder, wait->kind == WAIT_LOCK, depth))
            return true;
        /* A process that is further up the chain may feed this end from another thread. */
        if (holder.sample && wait->flags & WAIT_HOLDER_IS_PROCESS && is_further_up(walker, holder.thread) &&
            follow_siblings(walker, holder.thread, false, depth))
            return true;
    }
    if (is_active && !wait->holder) {
        const WaitProbe probe = {
            .waiter = seen.thread, .wait = wait, .time_ns = walker->time_ns, .stack = seen.sample->stack};
        Sighting waker = sight_waker(walker->query, &probe);
        if (waker.sample && !is_further_up(walker, waker.thread) && follow(walker, waker, false, depth))
            return true;
    }
    /* Workers that share one pipe to their parent cannot be told apart as its holder. */
    bool reads_own_program = walker->follows_conditions && wait->kind == WAIT_PIPE &&
                             !(wait->flags & WAIT_WRITING) &&
                             g_str_has_prefix(wait->peer, seen.thread->process->name);
    if (wait->kind == WAIT_CHILD || reads_own_program)
        return follow_children(walker, seen.thread->process, depth);
    if (is_active && !(walker->follows_conditions && has_unknown_waker(wait)))
        return false;
    return walker->follows_conditions &&
           (follow_siblings(walker, seen.thread, false, depth) ||
            (!is_active && (follow_children(walker, seen.thread->process, depth) ||
                            follow_siblings(walker, seen.thread, true, depth))));
}

static bool follow(ChainWalker *walker, Sighting seen, bool is_awaited, int depth)
{
    ChainVisit *visit = &walker->visits[seen.thread->id];
    if (visit->walk == walker->walk)
        return visit->outcome == VISIT_LED_TO_END;
    *visit = (ChainVisit){walker->walk, VISIT_OPEN};

    const Wait *wait = seen.sample->wait;
    Role role = role_of(walker->query->judge, seen.thread, seen.sample);
    bool is_active = is_awaited || role == ROLE_ACTIVE;
    bool goes_on = wait && depth < MAX_DEPTH && follow_wait(walker, seen, is_active, depth + 1);
    bool waits_back =
        wait && wait->holder && wait->holder != seen.thread && is_further_up(walker, wait->holder);
    /* Idle or stuck, a child that stays put keeps its parent waiting. */
    bool is_parked_child = role == ROLE_PARKED && depth > 0 && walker->follows_conditions &&
                           seen.thread->tid == seen.thread->process->pid;
    bool is_end = !goes_on && (is_active || is_parked_child) && (is_awaited || !waits_back);
    if (is_end)
        g_array_append_val(walker->ends, seen);
    visit->outcome = goes_on || is_end ? VISIT_LED_TO_END : VISIT_LED_NOWHERE;
    return goes_on || is_end;
}

// NOLINTEND(misc-no-recursion)

/* Beside real work, a sleeper is a watchdog or a progress meter. */
static void drop_sleepers(GArray *ends)
{
    guint kept = 0;
    for (guint i = 0; i < ends->len; i++) {
        Sighting end = g_array_index(ends, Sighting, i);
        if (!end.sample->wait || end.sample->wait->kind != WAIT_SLEEP)
            g_array_index(ends, Sighting, kept++) = end;
    }
    g_array_set_size(ends, kept ?: ends->len);
}

const GArray *chain_ends(ChainWalker *walker, Sighting start, uint64_t time_ns)
{
    walker->walk++;
    walker->time_ns = time_ns;
    g_array_set_size(walker->ends, 0);
    follow(walker, start, false, 0);
    drop_sleepers(walker->ends);
    return walker->ends;
}

Sighting chain_start(const ChainWalker *walker, uint32_t pid, uint64_t time_ns)
{
    const GPtrArray *threads = holder_index_process(walker->index, pid);
    Sighting any = {0};
    for (guint i = 0; threads && i < threads->len && !(any.sample && any.thread->tid == pid); i++) {
        const Sample *sample = timeline_sample_at(walker->query->profile, threads->pdata[i], time_ns);
        if (sample && sample->state != SAMPLE_GONE)
            any = (Sighting){threads->pdata[i], sample};
    }
    return any;
}

ChainWalker *chain_walker_new(const Query *query, bool follows_conditions)
{
    ChainWalker walker = {
        .query = query,
        .index = holder_index_new(query->profile),
        .follows_conditions = follows_conditions,
        .visits = g_new0(ChainVisit, query->profile->threads->len + 1),
        .sweeps = g_malloc0_n(query->profile->processes->len + 1, sizeof *walker.sweeps),
        .ends = g_array_new(FALSE, FALSE, sizeof(Sighting)),
    };
    return g_memdup2(&walker, sizeof walker);
}

void chain_walker_free(ChainWalker *walker)
{
    holder_index_free(walker->index);
    g_free(walker->visits);
    g_free(walker->sweeps);
    g_array_unref(walker->ends);
    g_free(walker);
}
