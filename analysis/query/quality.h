/* How far a query's numbers can be trusted. */
#pragma once

#include "analysis/query/query.h"
#include "base/clock.h"

enum {
    BRIEF_WAIT_NS = 200 * NS_PER_US
};

typedef struct {
    double rate_hz;         /* ticks per second of unpaused time */
    double complete_stacks; /* the share of wall time whose stack exists and is not truncated */
    double sampling_error;  /* of a share of the wall time, at 95% confidence and at worst */
    double steal_share;     /* of the time in which the machine's CPUs had work */
    double steal_error;     /* what that may add to the error of a share */
    double brief_share;     /* of the active time, in waits so brief that one can be taken for another */
    uint64_t samples;
} Quality;

Quality quality_of(const Query *query);

/* That one field, which takes no pass over the rows. */
double quality_sampling_error(const Query *query);
