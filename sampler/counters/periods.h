/* The periods at which one meter's coarse tier samples a software event.
 *
 * Every new thread starts a whole period afresh, so with only one period, short threads or processes that are
 * alike would all be sampled at the same few places. Hence it changes while they are being born. Each keeps
 * the period of its birth, and a sample tells which that was by the id of its event, since ids only grow. */
#pragma once

#include "sampler/perf/ring_set.h"

enum {
    FIRST_PERIOD = 61
};

typedef struct {
    /* An event on the meter's thread that is not inherited; without it the period stays. It keeps the kernel
     * from swapping the thread's events with a child's, whose exit would freeze them. */
    GArray *anchor;  /* that one Fd, or none */
    GArray *changes; /* uint64_t: an id from the moment of each; NULL before the first */
    uint64_t changed_ns;
    bool is_used; /* the latest period, by a thread that was born with it */
} Periods;

static inline Periods periods_init(void)
{
    return (Periods){.anchor = perf_events_new()};
}

void periods_clear(Periods *periods);

/* Call it before the meter's sampling events are opened. False if the thread refuses. */
bool periods_anchor(Periods *periods, pid_t tid, RingSet *rings);

/* How many events a sample stands for. */
uint64_t periods_note_sample(Periods *periods, RecordOrigin origin);

/* Gives the events, an array of Fd, their next period if it is time. */
void periods_vary(Periods *periods, const GArray *events);
