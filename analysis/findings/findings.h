/* What matters most in a query, apart from what fits on a screen. docs/time.md has the rules. */
#pragma once

#include "analysis/findings/finding.h"

/* A server's unanswered requests, if they are slow as docs/time.md has it. */
typedef struct {
    const Backlog *chief; /* of the process that has most; NULL if they are not */
    double mean_count;    /* in all its processes */
} SlowRequests;

typedef struct {
    const Query *query;
    GArray *list; /* of Finding: up to three, the most important first */

    /* What they point to. */
    RootCauses *causes;
    GPtrArray *waits;    /* Groups, longest first */
    GPtrArray *held;     /* the longest of those that are active and have a holder */
    GPtrArray *holdings; /* one for each of `held` */
    GPtrArray *deadlocks;
    GArray *backlogs;
    SlowRequests slow_requests;
    GArray *tasks;      /* of TaskGroup */
    GHashTable *totals; /* from a Thread to its ThreadTotal */
} Findings;

/* There are none if the filter keeps only some of a thread's time, since the rest may be what matters. */
Findings *findings_of(const Query *query);
void findings_free(Findings *findings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Findings, findings_free)

/* Whether they have said that it is short of CPU, or that nothing holds it up. */
bool findings_settle_cpu(const Findings *findings);

/* The first of that type, or NULL. */
const Finding *findings_find(const Findings *findings, FindingType type);
