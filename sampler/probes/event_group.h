/* All the events on one seat. Those on a thread also count for the threads and children that it starts later,
 * and keep the counts of those that have exited. */
#pragma once

#include "sampler/probes/callers_private.h"
#include "sampler/probes/plan/scope.h"

/* What every gauge of a run has in common. */
typedef struct {
    const GPtrArray *taps;
    const Scope *scope;
    bool forbids_swaps;  /* see gauge_can_forbid_swaps */
    Callers *callers;    /* or NULL */
    RingSet *exit_rings; /* nothing is written there, but without a ring an event cannot tell of an exit */
} Rig;

typedef struct {
    GArray *events; /* one counter for each tap, then the others; empty while it is closed */
    Fd exit_event;  /* one of those, or -1 */
} Gauge;

/* An empty array that owns its gauges. */
GPtrArray *gauges_new(void);

/* Adds one that is closed. */
Gauge *gauges_add(GPtrArray *gauges);

/* To save work, the kernel swaps the inherited events of two tasks that follow each other on a CPU. But it
 * keeps a uprobe's breakpoint only in the processes that the events were made for, so after one of the two
 * has exited the calls of the other go uncounted. Newer kernels have a kind of event that is never swapped.
 */
bool gauge_can_forbid_swaps(void);

/* The attributes that make an event follow the threads of the scope. */
struct perf_event_attr gauge_following(const Scope *scope, struct perf_event_attr attributes);

/* False and errno on failure, and it is closed again. */
bool gauge_open(Gauge *gauge, const Rig *rig, Seat seat);

/* Takes its events off all who inherited them, too. Keeps errno. */
void gauge_close(Gauge *gauge);

/* Adds to `counts`, which has one for each tap. */
void gauge_read(const Gauge *gauge, uint64_t *counts, guint tap_count);

/* Whether its thread, or any that inherited from it, is alive. */
bool gauge_is_in_use(const Gauge *gauge);
