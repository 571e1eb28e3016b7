/* Cycles of threads that each wait for something that only the next can release. */
#pragma once

#include "analysis/query/query.h"

typedef struct {
    const Thread *thread;
    const Sample *sample; /* its wait's holder is the next member, or that member's process */
} Member;

typedef struct {
    GArray *members; /* starting with the lowest TID */
    Range range;     /* in which all of them provably stayed in those waits */
} Deadlock;

/* The Deadlocks that touch the query's range and threads, oldest first. */
GPtrArray *deadlocks_find(const Query *query);
