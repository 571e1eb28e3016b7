#include "analysis/blame/deadlocks.h"

#include "analysis/blame/holder_index.h"
#include "analysis/model/ranking.h"

/* A time in which a thread stayed in one wait that only its holder could end or, if it has none, only its
 * own process. */
typedef struct StuckWait StuckWait;
struct StuckWait {
    Member member;
    Range range;
    size_t first; /* the index of its first sample */
    size_t end;
    guint attempt; /* that came here last */
    StuckWait *reached_from;
};

typedef struct {
    struct {
        const Thread *thread;
        size_t first;
    } key;
} ReportedWait;

typedef struct {
    const Query *query;
    HolderIndex *index;
    uint64_t proof_ns;      /* an overlap this long spans two looks */
    StuckWait *stuck_waits; /* by thread id: the one last looked at, since there may be millions */
    Registry *reported;     /* of ReportedWait */
    guint attempt;
} DeadlockSearch;

static bool wait_can_deadlock(const Wait *wait)
{
    return !(wait->flags & WAIT_TIMED) && wait->flags & (wait->holder ? WAIT_HOLDER_EXCLUSIVE : WAIT_PRIVATE);
}

static bool can_deadlock(const Sample *sample)
{
    return sample->state == SAMPLE_BLOCKED && wait_can_deadlock(sample->wait);
}

static uint32_t holder_tid(const Sample *sample)
{
    return sample->wait->holder ? sample->wait->holder->tid : 0;
}

static bool spans_two_looks(const DeadlockSearch *search, const StuckWait *stuck)
{
    const Profile *profile = search->query->profile;
    if (!profile_is_snapshot(profile))
        return range_length(stuck->range) >= search->proof_ns;
    /* A snapshot has one look at each of its ends. */
    return stuck->first == 0 && stuck->range.end_ns >= profile_end_ns(profile);
}

/* Whether the thread stayed in one wait from the previous sample to this one. */
static bool continues_wait(const Profile *profile, const Thread *thread, size_t index)
{
    if (index == 0 || index == thread->samples->len)
        return false;
    const Sample *previous = thread_sample(thread, index - 1).sample;
    TimedSample next = thread_sample(thread, index);
    return can_deadlock(previous) && can_deadlock(next.sample) &&
           holder_tid(previous) == holder_tid(next.sample) &&
           (timeline_still_range(profile, thread, index - 1).end_ns == next.time_ns ||
            (previous->wait == next.sample->wait && previous->wait->flags & WAIT_NEVER_GIVES_UP));
}

/* The wait that has the sample at `index`, or NULL. It lasts until the next call for that thread. */
static StuckWait *stuck_wait_with(const DeadlockSearch *search, const Thread *thread, size_t index)
{
    const Profile *profile = search->query->profile;
    StuckWait *stuck = &search->stuck_waits[thread->id];
    if (index >= stuck->first && index < stuck->end)
        return stuck;
    if (!can_deadlock(thread_sample(thread, index).sample))
        return NULL;
    size_t first = index, end = index + 1;
    while (continues_wait(profile, thread, first))
        first--;
    while (continues_wait(profile, thread, end))
        end++;
    TimedSample begin = thread_sample(thread, first);
    Range last = timeline_still_range(profile, thread, end - 1);
    *stuck = (StuckWait){
        .member = {thread, begin.sample},
        .range = {begin.time_ns, MAX(last.begin_ns, last.end_ns)},
        .first = first,
        .end = end,
    };
    return stuck;
}

static StuckWait *stuck_wait_at(const DeadlockSearch *search, const Thread *thread, uint64_t time_ns)
{
    StuckWait *stuck = stuck_wait_with(search, thread, sample_list_find(thread->samples, time_ns));
    bool lasts =
        stuck && stuck->range.begin_ns <= time_ns && time_ns + search->proof_ns <= stuck->range.end_ns;
    return lasts && spans_two_looks(search, stuck) ? stuck : NULL;
}

static ReportedWait reported_wait(const StuckWait *stuck)
{
    return (ReportedWait){.key = {stuck->member.thread, stuck->first}};
}

static bool is_reported(const DeadlockSearch *search, const StuckWait *stuck)
{
    ReportedWait key = reported_wait(stuck);
    return registry_has(search->reported, &key);
}

/* Follows holders from `origin` at one instant. If all who could end its wait are stuck too, and one
 * of them waits for it, returns that one. */
static StuckWait *close_cycle_at(DeadlockSearch *search, StuckWait *origin, uint64_t time_ns)
{
    StuckWait *closing = NULL;
    g_autoptr(GPtrArray) queue = g_ptr_array_new();
    g_ptr_array_add(queue, origin);
    origin->attempt = ++search->attempt;
    origin->reached_from = NULL;
    for (guint i = 0; i < queue->len; i++) {
        StuckWait *waiter = queue->pdata[i];
        const Wait *wait = waiter->member.sample->wait;
        const GPtrArray *holders = holder_index_find(search->index, wait);
        guint living = 0;
        for (guint j = 0; holders && j < holders->len; j++) {
            if (!timeline_sample_at(search->query->profile, holders->pdata[j], time_ns))
                continue;
            living++;
            StuckWait *holder = stuck_wait_at(search, holders->pdata[j], time_ns);
            if (!holder || is_reported(search, holder))
                return NULL;
            /* A pool thread cannot release for its process while nothing there can wake it. */
            if (wait->flags & WAIT_HOLDER_IS_PROCESS && !holder_tid(holder->member.sample))
                continue;
            if (holder == origin && !closing)
                closing = waiter;
            if (holder->attempt != search->attempt) {
                holder->attempt = search->attempt;
                holder->reached_from = waiter;
                g_ptr_array_add(queue, holder);
            }
        }
        if (!living)
            return NULL;
    }
    return closing;
}

/* Pool threads may have come to rest only after the cycle formed. */
static StuckWait *close_cycle(DeadlockSearch *search, StuckWait *origin)
{
    return close_cycle_at(search, origin, origin->range.begin_ns)
               ?: close_cycle_at(search, origin, origin->range.end_ns - search->proof_ns);
}

static void deadlock_free(void *deadlock)
{
    g_array_unref(((Deadlock *)deadlock)->members);
    g_free(deadlock);
}

static Deadlock *deadlock_from(DeadlockSearch *search, StuckWait *closing)
{
    g_autoptr(GPtrArray) backwards = g_ptr_array_new();
    Range range = closing->range;
    guint first = 0;
    for (StuckWait *stuck = closing; stuck; stuck = stuck->reached_from) {
        ReportedWait key = reported_wait(stuck);
        registry_number(search->reported, &key);
        range = range_intersect(range, stuck->range);
        g_ptr_array_add(backwards, &stuck->member);
        if (stuck->member.thread->tid < ((Member *)backwards->pdata[first])->thread->tid)
            first = backwards->len - 1;
    }
    Deadlock *deadlock = g_new(Deadlock, 1);
    *deadlock = (Deadlock){g_array_new(FALSE, FALSE, sizeof(Member)), range};
    for (guint i = 0; i < backwards->len; i++)
        g_array_append_vals(deadlock->members,
                            backwards->pdata[(first + backwards->len - i) % backwards->len], 1);
    return deadlock;
}

static bool concerns(const Query *query, const Deadlock *deadlock)
{
    for (guint i = 0; i < deadlock->members->len; i++)
        if (filter_keeps_thread(query->filter, g_array_index(deadlock->members, Member, i).thread))
            return range_length(range_intersect(query->range, deadlock->range)) > 0;
    return false;
}

static int compare_deadlocks(const void *a, const void *b)
{
    return -heavier_first((*(Deadlock **)a)->range.begin_ns, (*(Deadlock **)b)->range.begin_ns);
}

/* Tries each of the thread's waits as the origin of a cycle. */
static void search_from(DeadlockSearch *search, const Thread *thread, GPtrArray *deadlocks)
{
    for (size_t i = 0; i < thread->samples->len; i++) {
        const Sample *sample = thread_sample(thread, i).sample;
        StuckWait *origin =
            can_deadlock(sample) && sample->wait->holder ? stuck_wait_with(search, thread, i) : NULL;
        if (!origin)
            continue;
        i = origin->end - 1;
        bool is_proven = range_length(origin->range) && spans_two_looks(search, origin);
        StuckWait *closing = is_proven ? close_cycle(search, origin) : NULL;
        if (!closing)
            continue;
        g_ptr_array_add(deadlocks, deadlock_from(search, closing));
        if (!concerns(search->query, deadlocks->pdata[deadlocks->len - 1]))
            g_ptr_array_remove_index(deadlocks, deadlocks->len - 1);
    }
}

/* A waiter that wakes to look at its lock again may be seen running, but that does not end its cycle. */
static bool resumes(const Deadlock *later, const Deadlock *earlier)
{
    bool may_wake = false;
    for (guint i = 0; i < later->members->len && later->members->len == earlier->members->len; i++) {
        const Member *a = &g_array_index(later->members, Member, i),
                     *b = &g_array_index(earlier->members, Member, i);
        if (a->thread != b->thread || a->sample->wait->resource != b->sample->wait->resource)
            return false;
        may_wake |= a->sample->wait->flags & WAIT_NEVER_GIVES_UP;
    }
    return may_wake;
}

static void join_resumed(GPtrArray *deadlocks)
{
    for (guint i = deadlocks->len; i-- > 0;) {
        const Deadlock *later = deadlocks->pdata[i];
        for (guint j = i; j-- > 0;) {
            Deadlock *earlier = deadlocks->pdata[j];
            if (resumes(later, earlier)) {
                earlier->range.end_ns = later->range.end_ns;
                g_ptr_array_remove_index(deadlocks, i);
                break;
            }
        }
    }
}

/* Saves reading every sample. A wait that was guessed has no holder, so only the recorded ones count. */
static bool may_have_cycle(const Profile *profile)
{
    for (guint i = 0; i < profile->waits->len; i++) {
        const Wait *wait = profile->waits->pdata[i];
        if (wait->holder && wait_can_deadlock(wait))
            return true;
    }
    return false;
}

GPtrArray *deadlocks_find(const Query *query)
{
    const Profile *profile = query->profile;
    GPtrArray *deadlocks = g_ptr_array_new_with_free_func(deadlock_free);
    if (!may_have_cycle(profile))
        return deadlocks;
    g_autoptr(HolderIndex) index = holder_index_new(profile);
    g_autofree StuckWait *stuck_waits = g_new0(StuckWait, profile->threads->len + 1);
    g_autoptr(Registry) reported = REGISTRY_OF(ReportedWait);
    /* Two ticks can be up to two periods apart. */
    uint64_t proof_ns = profile_is_snapshot(profile) ? 1 : 2 * profile_period_ns(profile);
    DeadlockSearch search = {query, index, proof_ns, stuck_waits, .reported = reported};
    for (guint i = 0; i < profile->threads->len; i++)
        search_from(&search, profile->threads->pdata[i], deadlocks);
    g_ptr_array_sort(deadlocks, compare_deadlocks);
    join_resumed(deadlocks);
    return deadlocks;
}
