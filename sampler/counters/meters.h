/* The perf events on the target. A meter measures one kind of event in one thread and all that it starts
 * later. It has a counter for the exact total, and on each CPU up to two events that take samples:
 *
 * - The coarse one samples a software event once in a period. The kernel's own control of the frequency
 *   would charge a burst with the quiet events that follow it.
 * - The fine one samples every software event. It is switched off while they come fast. */
#pragma once

#include "sampler/counters/kinds.h"
#include "sampler/counters/periods.h"
#include "sampler/counters/shares.h"

typedef enum {
    TIER_TOTAL,
    TIER_COARSE, /* the first kind's also tells of mappings, births, names and exits */
    TIER_FINE,
    TIER_COUNT,
} Tier;

typedef struct {
    pid_t pid;
    pid_t tid;
    guint kind;              /* its place in the choice */
    GArray *fds[TIER_COUNT]; /* of Fd; a tier may be empty */
    MeterReading reading;    /* the latest */
    Periods periods;
} Meter;

typedef struct {
    CounterChoice choice;
    bool follow_children;
    bool starts_at_exec;
    long max_descriptors;
} MeterOptions;

typedef struct {
    MeterOptions options;
    bool sees_kernel;
    bool tells_losses; /* since Linux 6.0 */
    uint64_t hardware_rate_hz;
    GArray *meters;            /* of Meter, by thread and then by kind */
    RingSet rings[TIER_COUNT]; /* of the tiers that sample; a record's tag is its meter's index + 1 */
    size_t stack_size;         /* how much of a stack a sample copies */
    long descriptors;
    GPtrArray *gaps; /* sentences on what could not be counted or sampled */
} Meters;

/* For every thread of the processes, all switched off. What fails is left out, and told in `gaps`. */
Meters *meters_open(const MeterOptions *options, const GArray *pids);
void meters_free(Meters *meters);

static inline Meter *meters_at(const Meters *meters, guint index)
{
    return &g_array_index(meters->meters, Meter, index);
}

/* How many CPUs have rings: 0 if no memory may be locked. */
static inline guint meters_cpu_count(const Meters *meters)
{
    return meters->rings[TIER_COARSE].count;
}

void meters_switch(Meters *meters, guint kind, Tier tier, bool on);

/* How many of its coarse tier's records found no room so far; 0 unless the kernel tells. */
uint64_t meter_read_losses(const Meter *meter);

/* Brings `reading` up to date. */
void meter_read(Meter *meter);
