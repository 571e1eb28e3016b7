/* One wait, as the samples that fell in it show it. */
#pragma once

#include "analysis/model/timeline.h"

typedef struct {
    const Sample *sample; /* the first */
    size_t end;           /* the index after its last sample */
    uint64_t begin_ns;    /* within the range */
    uint64_t length_ns;   /* within the range; right to about a tick unless it is timed */
    bool is_timed;
    bool is_among_missed; /* it began or ended during the look, and so was timed as one that was missed */
    bool is_brief;        /* only one tick saw it, so others like it may have fallen between ticks */
} SeenWait;

/* Whether no scheduler's figures are behind the gap that ends at this sample: the thread's time begins or
 * ends with it. */
bool thread_gap_is_edge(const Thread *thread, size_t index);

/* The wait of the blocked or woken sample at `index`, from there on. */
SeenWait seen_wait_at(const Profile *profile, const Thread *thread, size_t index, Range range);
