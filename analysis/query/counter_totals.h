/* How many of each event happened in the part of a profile that a query is about. */
#pragma once

#include "analysis/query/query.h"

typedef struct {
    const Counter *counter;
    uint64_t count;
    Coverage coverage;
} CounterTotal;

/* Of CounterTotal, in the profile's order. The query's state and event make no difference. */
GArray *counter_totals(const Query *query);

/* Negative unless both were counted. */
double instructions_per_cycle(const GArray *totals);
