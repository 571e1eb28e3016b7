/* One ring for each online CPU, shared by many events. An inherited event can only write to the ring of a
 * CPU, so it is opened once for each. */
#pragma once

#include "sampler/perf/ring.h"

/* Who wrote a record, and when. */
typedef struct {
    uint64_t event_id;
    uint64_t copy_id; /* of the inherited copy that wrote it, or else the same */
    pid_t pid;
    pid_t tid;
    uint64_t time_ns; /* of CLOCK_MONOTONIC */
} RecordOrigin;

typedef struct {
    PerfRecord record; /* without its origin */
    RecordOrigin origin;
    void *tag; /* its event's */
} RingRecord;

typedef struct {
    int cpu;
    Fd owner; /* polls readable when a quarter of the ring has filled */
    PerfRing *ring;
    bool has_next;
    RingRecord next;
} CpuRing;

/* A zeroed one has no rings. */
typedef struct {
    CpuRing *rings;
    guint count;
    size_t size;              /* of each */
    GHashTable *tags;         /* by the event's id */
    uint64_t empty_before_ns; /* the rings are known to hold no older record */
} RingSet;

/* Opens `count` sets with rings of one size: `size`, a power of two, or less if there are many CPUs or the
 * memory cannot be locked. On failure, false and errno, and they are zeroed. */
bool ring_sets_open(RingSet *sets, size_t count, size_t size);
void ring_set_close(RingSet *set);

/* Like perf_events_add, but for ANY_CPU it adds an event on each. Their records come here, and bear `tag`. */
bool ring_set_feed(RingSet *set, GArray *events, struct perf_event_attr attributes, pid_t tid, int cpu,
                   const char *filter, void *tag);

/* The oldest record of all the rings, unless it is later than `until_ns`. It lasts until the next call. */
bool ring_set_next(RingSet *set, uint64_t until_ns, RingRecord *oldest);

/* The other way to read a set, ring by ring: for a record from perf_ring_drain. */
RingRecord ring_set_identify(const RingSet *set, PerfRecord record);
