/* Chooses the instants of a wait at which to look at its holder. */
#pragma once

#include "analysis/tables/groups.h"

/* One instant of a wait, standing for some of its time. */
typedef struct {
    const Row *row; /* the first wait of the chain */
    const Thread *waiter;
    const Wait *wait;
    uint64_t time_ns;
    uint64_t weight_ns;
    const Stack *stack; /* the waiter's */
} WaitProbe;

/* Group -> GArray of WaitProbe, for the waits that have a holder or a waker: a few thousand at most, which
 * carry all of their time. `groups` may be NULL for none. */
GHashTable *wait_probes_collect(const Query *query, const GPtrArray *groups);

/* From 0 up to 1, in no rhythm that a program could be in step with. */
double wait_probes_offset(uint64_t index);
