#include "analysis/model/seen_wait.h"

static bool is_gone(const Thread *thread, size_t index)
{
    return sample_list_at(thread->samples, index)->sample->state == SAMPLE_GONE;
}

bool thread_gap_is_edge(const Thread *thread, size_t index)
{
    return index < 2 || index >= thread->samples->len || is_gone(thread, index - 2) ||
           is_gone(thread, index - 1) || is_gone(thread, index);
}

static bool goes_on_at(const Profile *profile, const Thread *thread, size_t index)
{
    if (index == thread->samples->len)
        return false;
    const TimedSample *next = sample_list_at(thread->samples, index);
    if (next->sample->flags & SAMPLE_SLEEPS_COUNTED)
        return next->sample->wait && !next->sleeps;
    /* Early recordings show it only by the thread's not having run. */
    return next->sample->wait && !next->running_ns && (next->still_ns || profile->has_schedstat);
}

static bool gap_is_timed(const Thread *thread, size_t index)
{
    return index < thread->samples->len &&
           sample_list_at(thread->samples, index)->sample->flags & SAMPLE_WAITS_TIMED;
}

/* What a wait at one end of the gap before `index` has of the time that the thread slept in it. */
static uint64_t part_of_gap(const Profile *profile, const Thread *thread, size_t index, bool is_brief)
{
    if (index == 0 || index == thread->samples->len)
        return 0;
    TimedSample first = thread_sample(thread, index - 1), next = thread_sample(thread, index);
    if (first.sample->state == SAMPLE_GONE)
        return 0;
    uint64_t slept_ns = range_length((Range){first.time_ns + next.still_ns + next.running_ns, next.time_ns});
    uint64_t waits = (uint64_t)next.sleeps + (first.sample->wait != NULL);
    bool is_counted = next.sample->flags & SAMPLE_SLEEPS_COUNTED || next.sample->state == SAMPLE_GONE;
    if (is_counted && waits <= 1)
        return slept_ns;
    if (is_counted && is_brief)
        return MIN(slept_ns / (waits - 1), profile_period_ns(profile)) / 2;
    /* Where the sampler was late, half of the gap is too much to assume. */
    return MIN(slept_ns / 2, profile_period_ns(profile));
}

SeenWait seen_wait_at(const Profile *profile, const Thread *thread, size_t index, Range range)
{
    TimedSample first = thread_sample(thread, index);
    SeenWait seen = {.sample = first.sample, .end = index, .is_brief = true};
    Range still;
    do {
        still = timeline_still_range(profile, thread, seen.end++);
        /* Up to a tick at either end of a thread's time is only assumed. */
        uint64_t assumed_ns = thread_gap_is_edge(thread, seen.end) ? profile_period_ns(profile) : 0;
        seen.is_brief &= range_length(still) <= assumed_ns;
    } while (still.end_ns < range.end_ns && goes_on_at(profile, thread, seen.end));

    uint64_t before_ns = MIN(part_of_gap(profile, thread, index, seen.is_brief), first.time_ns);
    uint64_t last_ns = MAX(still.end_ns, thread_sample(thread, seen.end - 1).time_ns);
    Range extent = {first.time_ns - before_ns,
                    last_ns + part_of_gap(profile, thread, seen.end, seen.is_brief)};
    Range within = range_intersect(extent, range);
    uint64_t timed_ns = seen.end < thread->samples->len ? thread_sample(thread, seen.end).wait_ns : 0;
    seen.is_timed = timed_ns && first.time_ns > range.begin_ns && last_ns < range.end_ns;
    seen.is_among_missed =
        !timed_ns && seen.is_brief && gap_is_timed(thread, index) && gap_is_timed(thread, seen.end);
    seen.length_ns = seen.is_timed ? MIN(timed_ns, range_length(range)) : range_length(within);
    seen.begin_ns = within.begin_ns;
    return seen;
}
