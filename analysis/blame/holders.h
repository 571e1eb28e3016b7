/* What the threads that others waited for were doing at those same times. */
#pragma once

#include "analysis/blame/wait_probes.h"

/* One link of a chain: the holders of a wait, and the thing that they did for most of it. */
typedef struct Holding Holding;
struct Holding {
    const Thread *thread; /* the one that held it longest */
    guint threads;        /* how many took turns */
    bool is_one_process;  /* they only stand for their process, which is the same */
    uint64_t held_ns;     /* the part of the wait whose holder is known */
    const Sample *sample; /* typical of that thing; NULL if the holder was not sampled */
    const Wait *wait;     /* the sample's, or what a holder that was not sampled waited for; may be NULL */
    const char *state;    /* of a holder that was not sampled; may be empty */
    uint64_t doing_ns;    /* the part of the wait that went on that thing */
    const void *activity; /* equal for equal things, as long as the Holders live */
    guint resources;      /* how many that thing was spread over; `sample` has the chief one */
    bool scattered;       /* no one place stood out, so that thing is only running, or a system call */
    bool is_waker;        /* the wait has no holder, and these are the threads that end it */
    Holding *next;        /* who held the holder up meanwhile, or NULL */
};

void holding_free(Holding *holding);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Holding, holding_free)

typedef struct Holders Holders;

/* For some groups of the query's waits; NULL for none. */
Holders *holders_new(const Query *query, const GPtrArray *groups);
void holders_free(Holders *holders);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Holders, holders_free)

/* NULL if no holder or waker is known. A chain that comes back on itself ends there. */
Holding *holders_explain(Holders *holders, const Group *group);

/* The WaitProbes of which that is made, and the chain at one of them. */
const GArray *holders_probes(const Holders *holders, const Group *group);
Holding *holders_explain_probe(Holders *holders, const WaitProbe *probe);

/* The same for one unbroken wait of the row's thread. */
Holding *holders_explain_range(Holders *holders, const Row *row, Range range);

/* The same for one row, by every thread's last sample. */
Holding *holders_explain_latest(Holders *holders, const Row *row);
