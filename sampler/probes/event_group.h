/* All the events on one perf target. Those on a thread also count for the threads and children that it starts
 * later, and keep the counts of those that have exited. */
#pragma once

#include "sampler/probes/callers_private.h"
#include "sampler/probes/plan/scope.h"

/* What every event group of a run has in common. */
typedef struct {
    const GPtrArray *probes;
    const CountScope *scope;
    bool forbids_swaps;  /* see event_group_can_forbid_swaps */
    Callers *callers;    /* or NULL */
    RingSet *exit_rings; /* nothing is written there, but without a ring an event cannot tell of an exit */
} GroupSetup;

typedef struct {
    GArray *events; /* one counter for each probe, then the others; empty while it is closed */
    Fd exit_event;  /* one of those, or -1 */
} EventGroup;

/* An empty array that owns its event groups. */
GPtrArray *event_groups_new(void);

/* Adds one that is closed. */
EventGroup *event_groups_add(GPtrArray *groups);

/* To save work, the kernel swaps the inherited events of two tasks that follow each other on a CPU. But it
 * keeps a uprobe's breakpoint only in the processes that the events were made for, so after one of the two
 * has exited the calls of the other go uncounted. Newer kernels have a kind of event that is never swapped.
 */
bool event_group_can_forbid_swaps(void);

/* The attributes that make an event follow the threads of the scope. */
struct perf_event_attr event_group_following(const CountScope *scope, struct perf_event_attr attributes);

/* False and errno on failure, and it is closed again. */
bool event_group_open(EventGroup *group, const GroupSetup *setup, PerfTarget target);

/* Takes its events off all who inherited them, too. Keeps errno. */
void event_group_close(EventGroup *group);

/* Adds to `counts`, which has one for each probe. */
void event_group_read(const EventGroup *group, uint64_t *counts, guint probe_count);

/* Whether its thread, or any that inherited from it, is alive. */
bool event_group_is_in_use(const EventGroup *group);
