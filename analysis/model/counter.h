/* The perf events that a recording counted, such as page faults, and where they happened. */
#pragma once

#include "analysis/model/profile.h"
#include "analysis/model/timeline.h"

/* As CountEvent. */
typedef struct {
    const Stack *stack;
    const Stack *kernel_stack;
    uint64_t time_ns;
    uint64_t count;
} Occurrence;

typedef struct {
    const char *name;
    uint32_t flags;
    GHashTable *occurrences; /* by Thread, each a GArray of Occurrence */
    GArray *coverage;        /* of CoverageEvent */
} Counter;

/* `name` must outlive it. */
Counter *counter_new(const char *name, uint32_t flags);
void counter_free(Counter *counter);

void counter_add(const Counter *counter, const Thread *thread, Occurrence occurrence);

/* As timeline_walk, with a span for each occurrence. Its count stands in the place of the running time. */
void counter_walk(const Counter *counter, const Thread *thread, Range range, SpanVisitor *visit,
                  void *context);

/* By the name that the recording uses. NULL if it has no such counter. */
const Counter *counter_find(const Profile *profile, const char *name);

typedef struct {
    uint64_t lost_samples;
    double counted_share; /* of the time; below 1, the counts are scaled up from that part */
} Coverage;

Coverage counter_coverage(const Counter *counter, Range range);
