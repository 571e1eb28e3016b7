#include "analysis/model/timeline.h"

/* The scheduler books running time at its own tick, which comes 250 times a second on most kernels. */
enum {
    BOOKING_LAG_NS = 4 * 1000 * 1000
};

/* The time from one sample to the next, in three consecutive parts. */
typedef struct {
    Range still;             /* in the first sample's wait, for certain */
    Range first_half;        /* the rest: the first sample's part */
    Range second_half;       /* and the next one's */
    const TimedSample *next; /* as from sample_list_at; NULL after the last sample */
    bool measured;           /* the scheduler told what happened in the two halves */
} Gap;

/* A total, handed out in proportion to weights so that the parts add up exactly. */
typedef struct {
    uint64_t left_ns;
    uint64_t weight_left;
} Pool;

/* What the samples of one state share. */
typedef struct {
    Pool running;
    Pool runnable;
    Pool blocked;
} StatePools;

typedef struct {
    StatePools of[SAMPLE_STATE_COUNT];
} Pools;

static uint64_t scale(uint64_t value, uint64_t numerator, uint64_t denominator)
{
    if (numerator == denominator || !value)
        return value;
    uint64_t product;
    if (!__builtin_mul_overflow(value, numerator, &product))
        return product / denominator;
    return (uint64_t)((unsigned __int128)value * numerator / denominator);
}

static uint64_t pool_take(Pool *pool, uint64_t weight)
{
    if (!weight)
        return 0;
    uint64_t part_ns = scale(pool->left_ns, weight, pool->weight_left);
    pool->left_ns -= part_ns;
    pool->weight_left -= weight;
    return part_ns;
}

static Gap gap_after_last(const Profile *profile, const TimedSample *last)
{
    Range tail = {last->time_ns, profile->progress.time_ns};
    if (last->sample->state == SAMPLE_BLOCKED)
        return (Gap){.still = tail};
    return profile->ended ? (Gap){.first_half = tail} : (Gap){0};
}

static inline Gap gap_between(const TimedSample *first, const TimedSample *next, bool has_schedstat)
{
    bool gone = next->sample->state == SAMPLE_GONE;
    uint64_t still_ns = first->sample->wait ? MIN(next->still_ns, next->time_ns - first->time_ns) : 0;
    uint64_t moved_ns = first->time_ns + still_ns;
    uint64_t middle_ns = gone ? next->time_ns : moved_ns + (next->time_ns - moved_ns) / 2;
    return (Gap){
        .still = {first->time_ns, moved_ns},
        .first_half = {moved_ns, middle_ns},
        .second_half = {middle_ns, next->time_ns},
        .next = next,
        /* A thread that has exited takes its last figures with it. */
        .measured = gone ? next->running_ns || next->runnable_ns : has_schedstat,
    };
}

/* `first` is the sample at `index`. */
static inline Gap gap_after(const Profile *profile, const Thread *thread, size_t index,
                            const TimedSample *first)
{
    if (first->sample->state == SAMPLE_GONE)
        return (Gap){0};
    if (index + 1 == thread->samples->len)
        return gap_after_last(profile, first);
    return gap_between(first, sample_list_at(thread->samples, index + 1), profile->has_schedstat);
}

static uint64_t length_within(Range part, Range range)
{
    return range_length(range_intersect(part, range));
}

/* What the scheduler booked for the gap, in proportion to how much of the gap is in the range. */
static uint64_t booked_within(const Gap *gap, uint64_t booked_ns, Range range)
{
    Range halves = {gap->first_half.begin_ns, gap->second_half.end_ns};
    if (range_length(halves))
        return scale(booked_ns, length_within(halves, range), range_length(halves));
    return halves.end_ns >= range.begin_ns && halves.end_ns <= range.end_ns ? booked_ns : 0;
}

static StatePools state_pools(Times times, uint64_t weight)
{
    return (StatePools){{times.running_ns, weight}, {times.runnable_ns, weight}, {times.blocked_ns, weight}};
}

/* The scheduler does not say whether a delay followed a wake-up or a preemption, so the samples do: the time
 * in state R is shared among all that were taken in it. A sampler's own arrival can turn the end of a wait
 * into a wake-up, so the running samples are first filled up to their weight, and what weight the woken ones
 * have beyond their share counts as blocked. The time that an idle CPU takes to resume a thread is booked as
 * running, so their share may reach into the running time: by three quarters, since a look can lengthen the
 * wake-up that it catches. In phases of 100 us, half is right on some hosts and all of it on others. */
static Pools divide(Times total, const uint64_t *weights)
{
    uint64_t running = weights[SAMPLE_RUNNING], woken = weights[SAMPLE_WOKEN],
             blocked = weights[SAMPLE_BLOCKED];
    Times of_woken = {0};
    if (woken) {
        uint64_t active_ns = total.running_ns + total.runnable_ns;
        uint64_t share_ns =
            MIN(scale(active_ns, woken, running + woken), active_ns - MIN(active_ns, running));
        of_woken.runnable_ns = MIN(total.runnable_ns, share_ns);
        uint64_t spare = woken - MIN(woken, of_woken.runnable_ns);
        of_woken.running_ns = running ? MIN(spare, share_ns - of_woken.runnable_ns) * 3 / 4 : 0;
        spare -= of_woken.running_ns;
        of_woken.blocked_ns = scale(total.blocked_ns, spare, spare + blocked);
    }
    uint64_t other_runnable_ns = total.runnable_ns - of_woken.runnable_ns;
    Times of_running = {total.running_ns - of_woken.running_ns, running ? other_runnable_ns : 0, 0};
    Times of_blocked = {0, running ? 0 : other_runnable_ns, total.blocked_ns - of_woken.blocked_ns};
    return (Pools){{
        [SAMPLE_RUNNING] = state_pools(of_running, running),
        [SAMPLE_WOKEN] = state_pools(of_woken, woken),
        [SAMPLE_BLOCKED] = state_pools(of_blocked, blocked),
    }};
}

/* The samples from `first` up to `end` are all that can have time in a range. */
typedef struct {
    size_t first;
    size_t end;
} SampleWindow;

static SampleWindow window_on(const Thread *thread, Range range)
{
    return (SampleWindow){range.begin_ns ? sample_list_find(thread->samples, range.begin_ns - 1) : 0,
                          MIN(sample_list_find(thread->samples, range.end_ns) + 2, thread->samples->len)};
}

static inline void books_add(Books *books, const Sample *first, const Gap *gap, Range range)
{
    if (!gap->measured)
        return;
    uint64_t first_ns = length_within(gap->first_half, range);
    uint64_t second_ns = length_within(gap->second_half, range);
    books->weights[first->state] += first_ns;
    books->weights[gap->next->sample->state] += second_ns;
    books->running_ns += booked_within(gap, gap->next->running_ns, range);
    books->runnable_ns += booked_within(gap, gap->next->runnable_ns, range);
    if (gap->next->sample->flags & SAMPLE_NEVER_SLEPT)
        books->awake_ns += first_ns + second_ns;
}

/* Most walks are over all of a thread's time, and its books save each of them a pass. Only a later sample may
 * show that the profile has schedstat, so they are kept as if it had. */
void timeline_append(Thread *thread, const TimedSample *timed)
{
    const TimedSample last = {.sample = thread->samples->last, .time_ns = thread->samples->last_ns};
    if (last.sample && last.sample->state != SAMPLE_GONE) {
        Gap gap = gap_between(&last, timed, true);
        books_add(&thread->books, last.sample, &gap, (Range){0, UINT64_MAX});
    }
    sample_list_append(thread->samples, timed);
}

Books timeline_books(const Profile *profile, const Thread *thread, Range range)
{
    if (profile->has_schedstat && !range.begin_ns && range.end_ns >= thread->samples->last_ns)
        return thread->books;
    Books books = {0};
    SampleWindow window = window_on(thread, range);
    for (size_t i = window.first; i < window.end; i++) {
        TimedSample first = thread_sample(thread, i);
        Gap gap = gap_after(profile, thread, i, &first);
        books_add(&books, first.sample, &gap, range);
    }
    return books;
}

/* analysis/html/page/settle.js does the same, and `divide`, for the range that its reader selects. */
static Pools settle(Books books)
{
    const uint64_t *weights = books.weights;
    uint64_t wall_ns = weights[SAMPLE_RUNNING] + weights[SAMPLE_WOKEN] + weights[SAMPLE_BLOCKED];
    uint64_t running_ns = MIN(books.running_ns, wall_ns);
    uint64_t runnable_ns = MIN(books.runnable_ns, wall_ns - running_ns);
    uint64_t blocked_ns = MIN(wall_ns - running_ns - runnable_ns, wall_ns - books.awake_ns);
    /* Of a thread that was never seen to wait, a little that is missing has just not been booked yet. */
    if (!weights[SAMPLE_BLOCKED] && !weights[SAMPLE_WOKEN] && blocked_ns <= BOOKING_LAG_NS) {
        running_ns += blocked_ns;
        blocked_ns = 0;
    }
    return divide((Times){running_ns, wall_ns - running_ns - blocked_ns, blocked_ns}, weights);
}

static Times take_share(Pools *all, const Sample *sample, uint64_t weight)
{
    StatePools *pools = &all->of[sample->state];
    return (Times){pool_take(&pools->running, weight), pool_take(&pools->runnable, weight),
                   pool_take(&pools->blocked, weight)};
}

static Times left_in(const StatePools *pools)
{
    return (Times){pools->running.left_ns, pools->runnable.left_ns, pools->blocked.left_ns};
}

/* Where the scheduler said nothing, the sample's own state is the best that is known. */
static Times as_sampled(const Sample *sample, uint64_t length_ns)
{
    return (Times){
        .running_ns = sample->state == SAMPLE_RUNNING ? length_ns : 0,
        .runnable_ns = sample->state == SAMPLE_WOKEN ? length_ns : 0,
        .blocked_ns = sample->state == SAMPLE_BLOCKED ? length_ns : 0,
    };
}

static void span_extend(Span *span, Range part, Times times)
{
    if (!range_length(part))
        return;
    if (!range_length(span->range))
        span->range.begin_ns = part.begin_ns;
    span->range.end_ns = part.end_ns;
    times_add(&span->times, times);
}

static void span_add_certain(Span *span, Range part, Times times)
{
    span_extend(span, part, times);
    times_add(&span->certain, times);
}

static void span_add_half(Span *span, Pools *pools, const Gap *gap, Range half)
{
    uint64_t length_ns = range_length(half);
    if (gap->measured) {
        span_extend(span, half, take_share(pools, span->sample, length_ns));
        span->weight_ns += length_ns;
    } else {
        span_add_certain(span, half, as_sampled(span->sample, length_ns));
    }
}

static void visit_leftovers(const Profile *profile, const Pools *pools, SpanVisitor *visit, void *context)
{
    const Sample running = {.state = SAMPLE_RUNNING};
    const Sample blocked = {.state = SAMPLE_BLOCKED, .wait = &profile->no_wait};
    const Span spans[] = {
        {.sample = &running, .times = left_in(&pools->of[SAMPLE_RUNNING])},
        {.sample = &blocked, .times = left_in(&pools->of[SAMPLE_BLOCKED])},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(spans); i++)
        if (times_wall(spans[i].times))
            visit(&spans[i], context);
}

void timeline_walk(const Profile *profile, const Thread *thread, Range range, SpanVisitor *visit,
                   void *context)
{
    Pools pools = settle(timeline_books(profile, thread, range));
    SampleWindow window = window_on(thread, range);
    Gap before = {0};
    for (size_t i = window.first; i < window.end; i++) {
        Span span = {.timed = thread_sample(thread, i), .index = i};
        span.sample = span.timed.sample;
        Gap after = gap_after(profile, thread, i, &span.timed);
        Range still = range_intersect(after.still, range);
        span_add_half(&span, &pools, &before, range_intersect(before.second_half, range));
        span_add_certain(&span, still, (Times){.blocked_ns = range_length(still)});
        span_add_half(&span, &pools, &after, range_intersect(after.first_half, range));
        if (range_length(span.range))
            visit(&span, context);
        before = after;
    }
    visit_leftovers(profile, &pools, visit, context);
}

const Sample *timeline_sample_at(const Profile *profile, const Thread *thread, uint64_t time_ns)
{
    if (!thread->samples->len)
        return NULL;
    size_t index = sample_list_find(thread->samples, time_ns);
    TimedSample first = thread_sample(thread, index);
    if (time_ns < first.time_ns)
        return NULL;
    Gap gap = gap_after(profile, thread, index, &first);
    if (time_ns < MAX(gap.still.end_ns, gap.first_half.end_ns))
        return first.sample;
    return gap.next ? gap.next->sample : NULL;
}

Range timeline_still_range(const Profile *profile, const Thread *thread, size_t index)
{
    TimedSample first = thread_sample(thread, index);
    return gap_after(profile, thread, index, &first).still;
}
