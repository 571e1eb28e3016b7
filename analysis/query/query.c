#include "analysis/query/query.h"

#include "analysis/model/ranking.h"
#include "analysis/model/wait_shares.h"
#include "analysis/query/long_spans.h"
#include "base/hash.h"

/* A thread is active if at least this share of its time is. */
#define ACTIVE_SHARE 0.1

#define RESTING_SHARE 0.005

/* Starting its children takes a launcher some time too. */
#define ACTIVE_LAUNCHER_SHARE 0.33

/* Perf's word on user or kernel is taken if it covers this share of the running time. */
#define PERF_COVERAGE 0.9

typedef struct {
    Query *query;
    const StackFilter *stack_filter;
    ThreadTotal *total;
    GHashTable *rows;
    const Sample *latest; /* NULL but in a snapshot */
    uint64_t in_user_ns;
    uint64_t in_kernel_ns;
    double user_ticks;
    double system_ticks;
} ThreadTally;

typedef struct {
    const Filter *filter;
    GHashTable *rows;
    TimelineVisitor *visit;
    void *context;
} Replay;

static guint row_hash(const void *key)
{
    const Row *row = key;
    return HASH_POINTERS(row->stack, row->kernel_stack, row->wait);
}

static gboolean row_equal(const void *left, const void *right)
{
    const Row *a = left, *b = right;
    return a->stack == b->stack && a->kernel_stack == b->kernel_stack && a->wait == b->wait;
}

static Row row_key(const Sample *sample)
{
    return (Row){.stack = sample->stack, .kernel_stack = sample->kernel_stack, .wait = sample->wait};
}

/* Two looks cannot count waits, and the other states leave out most of each. */
static bool query_counts_waits(const Query *query)
{
    return !profile_is_snapshot(query->profile) &&
           (query->filter->state == STATE_ANY || query->filter->state == STATE_BLOCKED);
}

static void walk_spans(const Query *query, const Thread *thread, SpanVisitor *visit, void *context)
{
    g_auto(LongSpans) long_spans = {0};
    if (query->filter->longer_than_ns) {
        long_spans = long_spans_of(query, thread, visit, context);
        visit = long_spans_visit;
        context = &long_spans;
    }
    if (query->counter)
        counter_walk(query->counter, thread, query->range, visit, context);
    else if (query_counts_waits(query))
        wait_shares_walk(query->profile, thread, query->range, visit, context);
    else
        timeline_walk(query->profile, thread, query->range, visit, context);
}

/* NULL if the filter drops the sample. */
static Row *row_for(ThreadTally *tally, const Sample *sample)
{
    if (!stack_filter_keeps(tally->stack_filter, sample->stack, sample->kernel_stack))
        return NULL;
    Row key = row_key(sample);
    Row *row = g_hash_table_lookup(tally->rows, &key);
    if (row || !filter_keeps_wait(tally->query->filter, sample->wait))
        return row;

    key.thread = tally->total->thread;
    key.role = role_of(tally->query->judge, key.thread, sample);
    if (key.role == ROLE_IDLE && tally->query->filter->idle == IDLE_HIDE)
        return NULL;
    if (key.wait)
        key.waits = arena_copy(&tally->query->count_storage, &(WaitCount){0}, sizeof(WaitCount));
    row = arena_copy(&tally->query->row_storage, &key, sizeof key);
    g_hash_table_add(tally->rows, row);
    g_ptr_array_add(tally->total->rows, row);
    g_ptr_array_add(tally->query->rows, row);
    return row;
}

/* `stacks` says how a thread is now, so it leaves out a wait that has ended and computing that has stopped.
 */
static bool is_left_behind(const Sample *sample, const Sample *latest)
{
    return latest && (!latest->wait != !sample->wait || (sample->wait && latest->stack != sample->stack));
}

static void tally_span(const Span *span, void *context)
{
    ThreadTally *tally = context;
    const Sample *sample = span->sample;
    tally->user_ticks += (double)span->timed.user_ns;
    tally->system_ticks += (double)span->timed.system_ns;

    Times times = filter_times(tally->query->filter, span->times);
    Row *row = times_wall(times) && !is_left_behind(sample, tally->latest) ? row_for(tally, sample) : NULL;
    if (!row)
        return;
    times_add(&row->times, times);
    if (row->waits)
        wait_count_add(row->waits, span->waits);
    row->samples += range_length(span->range) > 0;
    times_add(&tally->total->times, times);
    tally->total->role_ns[row->role] += times_wall(times);
    tally->total->throttled_ns += sample->flags & SAMPLE_THROTTLED ? times.runnable_ns : 0;
    tally->in_user_ns += sample->flags & SAMPLE_IN_USER ? times.running_ns : 0;
    tally->in_kernel_ns += sample->flags & SAMPLE_IN_KERNEL ? times.running_ns : 0;
}

static double kernel_share(const ThreadTally *tally)
{
    double seen_ns = (double)(tally->in_user_ns + tally->in_kernel_ns);
    if (seen_ns > 0 && seen_ns >= PERF_COVERAGE * (double)tally->total->times.running_ns)
        return (double)tally->in_kernel_ns / seen_ns;
    /* The kernel's ticks are the whole thread's, and say nothing about some of its stacks. */
    const Filter *filter = tally->query->filter;
    double ticks = tally->user_ticks + tally->system_ticks;
    return ticks > 0 && !filter_picks_stacks(filter) && !filter->longer_than_ns ? tally->system_ticks / ticks
                                                                                : -1;
}

/* A thread with work of its own is held up by its helpers like by anything else. */
static void decide_role(ThreadTotal *total)
{
    uint64_t *role_ns = total->role_ns;
    bool launches =
        role_ns[ROLE_DELEGATING] > role_ns[ROLE_IDLE] && process_is_launcher(total->thread->process);
    double least_share = launches ? ACTIVE_LAUNCHER_SHARE : ACTIVE_SHARE;
    if ((double)role_ns[ROLE_ACTIVE] < least_share * (double)times_wall(total->times)) {
        for (Role role = total->role = ROLE_PARKED; role <= ROLE_IDLE; role++)
            if (role_ns[role] >= role_ns[total->role])
                total->role = role;
        return;
    }
    role_ns[ROLE_ACTIVE] += role_ns[ROLE_DELEGATING];
    role_ns[ROLE_DELEGATING] = 0;
    for (guint i = 0; i < total->rows->len; i++) {
        Row *row = total->rows->pdata[i];
        if (row->role == ROLE_DELEGATING)
            row->role = ROLE_ACTIVE;
    }
}

static void thread_total_free(void *total)
{
    g_ptr_array_unref(((ThreadTotal *)total)->rows);
    g_free(total);
}

static void add_thread(Query *query, const StackFilter *stack_filter, const Thread *thread)
{
    g_autoptr(GHashTable) rows = g_hash_table_new(row_hash, row_equal);
    ThreadTotal *total = g_new(ThreadTotal, 1);
    *total = (ThreadTotal){.thread = thread, .rows = g_ptr_array_new()};
    ThreadTally tally = {.query = query, .stack_filter = stack_filter, .total = total, .rows = rows};
    tally.latest = profile_is_snapshot(query->profile) ? thread_last_sample(thread) : NULL;
    walk_spans(query, thread, tally_span, &tally);

    uint64_t wall_ns = times_wall(total->times);
    if (!wall_ns) {
        thread_total_free(total);
        return;
    }
    total->kernel_share = kernel_share(&tally);
    decide_role(total);
    times_add(&query->times, total->times);

    query->active_threads += total->role == ROLE_ACTIVE;
    query->background_threads += total->role == ROLE_BACKGROUND;
    query->active_ns += total->role_ns[ROLE_ACTIVE];
    g_ptr_array_add(query->threads, total);
}

Query *query_new(const Profile *profile, const Filter *filter)
{
    Query *query = g_new(Query, 1);
    *query = (Query){
        .profile = profile,
        .filter = filter,
        .counter = filter->event ? counter_find(profile, filter->event) : NULL,
        .range = filter_range(filter, profile),
        .rows = g_ptr_array_new(),
        .threads = g_ptr_array_new_with_free_func(thread_total_free),
        .judge = role_judge_new(profile, filter->rules),
    };
    if (filter->loose_focus && filter_finds_focus(filter, profile)) {
        query->strict_filter = *filter;
        query->strict_filter.loose_focus = NULL;
        filter = query->filter = &query->strict_filter;
    }
    g_autoptr(StackFilter) stack_filter = stack_filter_new(filter, profile);
    for (guint i = 0; i < profile->threads->len; i++)
        if (filter_keeps_thread(filter, profile->threads->pdata[i]))
            add_thread(query, stack_filter, profile->threads->pdata[i]);
    return query;
}

void query_free(Query *query)
{
    role_judge_free(query->judge);
    g_ptr_array_unref(query->threads);
    g_ptr_array_unref(query->rows);
    arena_clear(&query->row_storage);
    arena_clear(&query->count_storage);
    g_free(query);
}

uint64_t query_sampled_ns(const Query *query)
{
    uint64_t sampled_ns = range_length(query->range);
    for (guint i = 0; i < query->profile->pauses->len; i++) {
        PausedSpan pause = g_array_index(query->profile->pauses, PausedSpan, i);
        Range span = {.begin_ns = pause.begin_ns, .end_ns = pause.end_ns};
        double share = share_of(range_length(range_intersect(span, query->range)), range_length(span));
        sampled_ns -= MIN(sampled_ns, (uint64_t)(share * (double)pause.paused_ns));
    }
    return sampled_ns;
}

bool query_folds_idle(const Query *query)
{
    bool has_activity = query->active_threads || query->background_threads ||
                        (double)query->active_ns > ACTIVE_SHARE * (double)query_sampled_ns(query);
    /* Nobody asks about a machine to be told that its daemons sleep. */
    has_activity |= query->profile->start.flags & START_WHOLE_SYSTEM && query->active_ns;
    return query->filter->idle == IDLE_FOLD && has_activity;
}

bool query_folds(const Query *query, const Row *row)
{
    return row->role == ROLE_IDLE && query_folds_idle(query);
}

/* Shares of a few stray wake-ups would mean nothing. */
static bool is_at_rest(const Query *query)
{
    return !query->active_threads && !(query->profile->start.flags & START_WHOLE_SYSTEM) &&
           (double)query->active_ns < RESTING_SHARE * (double)query_sampled_ns(query);
}

bool query_counts_as_active(const Query *query, const ThreadTotal *thread, const Row *row)
{
    return thread->role == ROLE_ACTIVE || row->role == ROLE_ACTIVE || !query_folds_idle(query) ||
           is_at_rest(query);
}

Times query_active_times(const Query *query)
{
    Times times = {0};
    for (guint i = 0; i < query->threads->len; i++) {
        const ThreadTotal *total = query->threads->pdata[i];
        if (total->role == ROLE_ACTIVE) { /* all of its rows count */
            times_add(&times, total->times);
            continue;
        }
        for (guint j = 0; j < total->rows->len; j++) {
            const Row *row = total->rows->pdata[j];
            if (query_counts_as_active(query, total, row))
                times_add(&times, row->times);
        }
    }
    return times;
}

static guint thread_row_hash(const void *key)
{
    return hash_mix(row_hash(key), (uintptr_t)((const Row *)key)->thread);
}

static gboolean thread_row_equal(const void *left, const void *right)
{
    return row_equal(left, right) && ((const Row *)left)->thread == ((const Row *)right)->thread;
}

WaitCount query_wait_count_at(const Query *query, const GPtrArray *places)
{
    g_autoptr(GHashTable) wanted = g_hash_table_new(thread_row_hash, thread_row_equal);
    for (guint i = 0; i < places->len; i++)
        g_hash_table_add(wanted, places->pdata[i]);
    WaitCount sum = {0};
    for (guint i = 0; i < query->rows->len; i++) {
        const Row *row = query->rows->pdata[i];
        if (row->wait && g_hash_table_contains(wanted, row))
            wait_count_add(&sum, row_waits(row));
    }
    return sum;
}

static void replay_span(const Span *span, void *context)
{
    const Replay *replay = context;
    Row key = row_key(span->sample);
    const Row *row = g_hash_table_lookup(replay->rows, &key);
    Span kept = *span;
    kept.times = filter_times(replay->filter, span->times);
    if (row && times_wall(kept.times))
        replay->visit(&kept, row, replay->context);
}

void query_walk_timeline(const Query *query, const ThreadTotal *thread, TimelineVisitor *visit, void *context)
{
    g_autoptr(GHashTable) rows = g_hash_table_new(row_hash, row_equal);
    for (guint i = 0; i < thread->rows->len; i++)
        g_hash_table_add(rows, thread->rows->pdata[i]);
    Replay replay = {.filter = query->filter, .rows = rows, .visit = visit, .context = context};
    walk_spans(query, thread->thread, replay_span, &replay);
}
