#include "analysis/blame/deadlocks.h"

#include "analysis/blame/holder_index.h"
#include "analysis/model/ranking.h"

/* A time in which a thread stayed in one wait that only its holder could end or, if it has none, only its
 * own process. */
typedef struct Stall Stall;
struct Stall {
    Member member;
    Range range;
    bool reported;
    guint attempt; /* that came here last */
    Stall *reached_from;
};

typedef struct {
    const Query *query;
    HolderIndex *index;
    uint64_t proof_ns;  /* an overlap this long spans two looks */
    GHashTable *stalls; /* Thread -> GArray of Stall, oldest first */
    guint attempt;
} DeadlockSearch;

static bool can_deadlock(const Sample *sample)
{
    if (sample->state != SAMPLE_BLOCKED || sample->wait->flags & WAIT_TIMED)
        return false;
    return sample->wait->flags & (sample->wait->holder ? WAIT_HOLDER_EXCLUSIVE : WAIT_PRIVATE);
}

static uint32_t holder_tid(const Sample *sample)
{
    return sample->wait->holder ? sample->wait->holder->tid : 0;
}

static bool spans_two_looks(const DeadlockSearch *search, const Stall *stall)
{
    const Profile *profile = search->query->profile;
    if (profile->start.rate_hz)
        return range_length(stall->range) >= search->proof_ns;
    /* A snapshot has one look at each of its ends. */
    return stall->member.sample == thread_sample(stall->member.thread, 0) &&
           stall->range.end_ns >= profile_end_ns(profile);
}

static GArray *stalls_of(const DeadlockSearch *search, const Thread *thread)
{
    GArray *stalls = g_array_new(FALSE, FALSE, sizeof(Stall));
    for (guint i = 0; i < thread->samples->len; i++) {
        const Sample *sample = thread_sample(thread, i);
        if (!can_deadlock(sample))
            continue;
        Stall stall = {.member = {thread, sample},
                       .range = timeline_still_range(search->query->profile, thread, sample)};
        for (const Sample *next; i + 1 < thread->samples->len; i++) {
            next = thread_sample(thread, i + 1);
            if (next->time_ns != stall.range.end_ns || !can_deadlock(next) ||
                holder_tid(next) != holder_tid(sample))
                break;
            stall.range.end_ns =
                MAX(next->time_ns, timeline_still_range(search->query->profile, thread, next).end_ns);
        }
        if (spans_two_looks(search, &stall))
            g_array_append_val(stalls, stall);
    }
    return stalls;
}

static int compare_with_time(const void *time_ns, const void *stall)
{
    uint64_t time = *(const uint64_t *)time_ns;
    Range range = ((const Stall *)stall)->range;
    return (time >= range.end_ns) - (time < range.begin_ns);
}

static Stall *stall_at(const DeadlockSearch *search, const Thread *thread, uint64_t time_ns)
{
    const GArray *stalls = g_hash_table_lookup(search->stalls, thread);
    Stall *stall =
        stalls->len ? bsearch(&time_ns, stalls->data, stalls->len, sizeof(Stall), compare_with_time) : NULL;
    return stall && stall->range.end_ns - time_ns >= search->proof_ns ? stall : NULL;
}

/* Follows holders from `origin` at one instant. If all who could end its wait are stalled too, and one
 * of them waits for it, returns that one. */
static Stall *close_cycle_at(DeadlockSearch *search, Stall *origin, uint64_t time_ns)
{
    Stall *closing = NULL;
    g_autoptr(GPtrArray) queue = g_ptr_array_new();
    g_ptr_array_add(queue, origin);
    origin->attempt = ++search->attempt;
    origin->reached_from = NULL;
    for (guint i = 0; i < queue->len; i++) {
        Stall *waiter = queue->pdata[i];
        const Wait *wait = waiter->member.sample->wait;
        const GPtrArray *holders = holder_index_find(search->index, wait);
        guint living = 0;
        for (guint j = 0; holders && j < holders->len; j++) {
            if (!timeline_sample_at(search->query->profile, holders->pdata[j], time_ns))
                continue;
            living++;
            Stall *holder = stall_at(search, holders->pdata[j], time_ns);
            if (!holder || holder->reported)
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
static Stall *close_cycle(DeadlockSearch *search, Stall *origin)
{
    return close_cycle_at(search, origin, origin->range.begin_ns)
               ?: close_cycle_at(search, origin, origin->range.end_ns - search->proof_ns);
}

static void deadlock_free(void *deadlock)
{
    g_array_unref(((Deadlock *)deadlock)->members);
    g_free(deadlock);
}

static Deadlock *deadlock_from(Stall *closing)
{
    g_autoptr(GPtrArray) backwards = g_ptr_array_new();
    Range range = closing->range;
    guint first = 0;
    for (Stall *stall = closing; stall; stall = stall->reached_from) {
        stall->reported = true;
        range = range_intersect(range, stall->range);
        g_ptr_array_add(backwards, &stall->member);
        if (stall->member.thread->tid < ((Member *)backwards->pdata[first])->thread->tid)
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

GPtrArray *deadlocks_find(const Query *query)
{
    const Profile *profile = query->profile;
    g_autoptr(HolderIndex) index = holder_index_new(profile);
    g_autoptr(GHashTable) stalls = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    /* Two ticks can be up to two periods apart. */
    uint64_t proof_ns = profile->start.rate_hz ? 2 * profile_period_ns(profile) : 1;
    DeadlockSearch search = {.query = query, .index = index, .proof_ns = proof_ns, .stalls = stalls};
    for (guint i = 0; i < profile->threads->len; i++)
        g_hash_table_insert(stalls, profile->threads->pdata[i],
                            stalls_of(&search, profile->threads->pdata[i]));

    GPtrArray *deadlocks = g_ptr_array_new_with_free_func(deadlock_free);
    for (guint i = 0; i < profile->threads->len; i++) {
        GArray *own = g_hash_table_lookup(stalls, profile->threads->pdata[i]);
        for (guint j = 0; j < own->len; j++) {
            Stall *closing = close_cycle(&search, &g_array_index(own, Stall, j));
            if (!closing)
                continue;
            g_ptr_array_add(deadlocks, deadlock_from(closing));
            if (!concerns(query, deadlocks->pdata[deadlocks->len - 1]))
                g_ptr_array_remove_index(deadlocks, deadlocks->len - 1);
        }
    }
    g_ptr_array_sort(deadlocks, compare_deadlocks);
    return deadlocks;
}
