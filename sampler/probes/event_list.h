/* Lists of open perf events, and the rings that they write to. */
#pragma once

#include "sampler/counters/records.h"

enum {
    THIS_THREAD = 0,
    ANY_THREAD = -1,
    ANY_CPU = -1,
};

/* Where an event sits: on a thread, on a CPU, or on a thread while it has that CPU. */
typedef struct {
    pid_t tid;
    int cpu_number;
} PerfTarget;

/* An empty array of Fd, which closes them. */
GArray *events_new(void);

/* Adds one. `filter` is in the syntax of trace events, or NULL. False and errno on failure. */
bool events_open(GArray *events, struct perf_event_attr attributes, PerfTarget target, const char *filter);

/* One that counts nothing, for the records that it can be asked for. */
struct perf_event_attr events_dummy(void);

/* One ring for each online CPU: an event that is inherited can only write to the ring of a CPU. */
typedef struct RingSet RingSet;

/* It settles for smaller rings if there are many CPUs, or memory is short. NULL and errno on failure. */
RingSet *ring_set_new(size_t size_of_each);
void ring_set_free(RingSet *rings);

/* Of the smallest ring. */
size_t ring_set_size(const RingSet *rings);

/* Like events_open, but with one event for each CPU of the perf target. Their records come here, and bear
 * `tag`. */
bool ring_set_feed(RingSet *rings, GArray *events, struct perf_event_attr attributes, PerfTarget target,
                   const char *filter, void *tag);

typedef struct {
    PerfRecord record; /* without its origin */
    RecordOrigin origin;
    void *tag;
} RingRecord;

/* The oldest of all the rings, which lasts until the next call. False if they are empty. */
bool ring_set_next(RingSet *rings, RingRecord *oldest);
