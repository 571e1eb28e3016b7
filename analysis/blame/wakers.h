/* Who ends the waits that have no holder. docs/time.md has the rules. */
#pragma once

#include "analysis/blame/sighting.h"
#include "analysis/model/wakeups.h"

/* The chief way in which a group's waits were seen to end: one kind of interrupt, one program that is not
 * profiled, or one line of code. */
typedef struct {
    const Wakeup *typical; /* NULL if none was seen */
    guint threads;         /* that did so; `typical` is of the chief one */
    guint wakeups;         /* that were seen in all */
    uint64_t weight_ns;
    uint64_t whole_ns; /* the weight of all */
} Waker;

/* None for a group that has a holder. */
Waker waker_of(const Query *query, const Group *group);

/* Whether it is of a kind that a thread which ends it is to blame for. */
bool wait_may_lead_to_waker(const Wait *wait);

/* Whether it is held up, and was seen to be ended by a thread. */
bool row_leads_to_waker(const Query *query, const Row *row);
bool group_leads_to_waker(const Query *query, const Group *group);

/* The active thread that is to end the probe's wait, past any that queue in the same place. It has no thread
 * if there is none. */
Sighting sight_waker(const Query *query, const WaitProbe *probe);
