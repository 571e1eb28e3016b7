/* Gives every thread of running processes a list of inherited events exactly once, without stopping them,
 * while they start more threads. */
#pragma once

#include "sampler/perf/scope.h"

/* Appends one thread's events to an array from perf_events_new. False and errno on failure. */
typedef bool EventOpener(void *context, GArray *events, pid_t tid);

typedef enum {
    ATTACH_EXACT,
    ATTACH_MAY_MISS, /* some threads that were born meanwhile may be left out; none is covered twice */
    ATTACH_FAILED,   /* errno says why */
} AttachResult;

/* Fills `lists`, which must own its elements, with the arrays of events. Some of those may be empty. */
AttachResult attach_to_threads(const PerfScope *scope, EventOpener *open_events, void *context,
                               GPtrArray *lists);
