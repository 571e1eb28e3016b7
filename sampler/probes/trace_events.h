/* Gives the probes of functions their trace events, and makes sure that the kernel accepts each probe. */
#pragma once

#include "sampler/probes/plan/plan.h"

typedef struct TraceEvents TraceEvents;

/* A probe that the kernel refuses is an error if it was named outright; else it leaves the plan, with
 * a note. It forks, so call it with one thread. */
TraceEvents *trace_events_new(Plan *plan, GError **error);

/* Close every perf event on the probes first. */
void trace_events_free(TraceEvents *events);

/* Puts the breakpoints of user functions in every process, and notes that. False and errno on failure. */
bool trace_events_break_everywhere(TraceEvents *events, Plan *plan);

/* Takes the breakpoints out of wallprof itself, once the target's events keep the probes in place. */
void trace_events_end_trials(TraceEvents *events);
