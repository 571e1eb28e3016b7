/* Turns one thread's samples into time. The scheduler's totals say how long it ran, waited for a CPU and was
 * blocked; the samples share each total out. docs/time.md has the rules. */
#pragma once

#include "analysis/model/profile.h"
#include "analysis/model/wait_count.h"

typedef struct {
    uint64_t running_ns;
    uint64_t runnable_ns;
    uint64_t blocked_ns;
} Times;

static inline uint64_t times_wall(Times times)
{
    return times.running_ns + times.runnable_ns + times.blocked_ns;
}

static inline void times_add(Times *sum, Times times)
{
    sum->running_ns += times.running_ns;
    sum->runnable_ns += times.runnable_ns;
    sum->blocked_ns += times.blocked_ns;
}

/* From `begin_ns` up to, but not including, `end_ns`. */
typedef struct {
    uint64_t begin_ns;
    uint64_t end_ns;
} Range;

static inline uint64_t range_length(Range range)
{
    return range.end_ns > range.begin_ns ? range.end_ns - range.begin_ns : 0;
}

static inline Range range_intersect(Range a, Range b)
{
    return (Range){MAX(a.begin_ns, b.begin_ns), MIN(a.end_ns, b.end_ns)};
}

/* The time that one sample stands for. `range` places it on the clock; `times` is its share of the totals,
 * which need not be as long. Time that no sample can carry comes last, in spans with an empty range whose
 * samples have no stack and live only for the call. */
typedef struct {
    const Sample *sample;
    Range range;
    Times times;
    Times certain;      /* the part of `times` that is not shared out */
    uint64_t weight_ns; /* its claim to the rest */
    TimedSample timed;  /* as recorded; all zero if no sample of the thread's is behind the span */
    size_t index;       /* of that sample */
    WaitCount waits;    /* only from wait_shares_walk, and so in a query's timeline */
} Span;

typedef void SpanVisitor(const Span *span, void *context);

/* Visits the spans within `range`, oldest first. Their times add up to the thread's wall time in it. */
void timeline_walk(const Profile *profile, const Thread *thread, Range range, SpanVisitor *visit,
                   void *context);

Books timeline_books(const Profile *profile, const Thread *thread, Range range);

/* Adds a sample after the thread's last. */
void timeline_append(Thread *thread, const TimedSample *timed);

/* The sample whose span holds that instant, or NULL. */
const Sample *timeline_sample_at(const Profile *profile, const Thread *thread, uint64_t time_ns);

/* For how long the thread provably stayed in the wait of its sample with that index. */
Range timeline_still_range(const Profile *profile, const Thread *thread, size_t index);
