/* Gives the taps of functions their trace events, and makes sure that the kernel accepts each probe. */
#pragma once

#include "sampler/probes/plan/plan.h"

typedef struct Planting Planting;

/* A probe that the kernel refuses is an error if it was named outright; else its tap leaves the plan, with a
 * note. It forks, so call it with one thread. */
Planting *planting_new(Plan *plan, GError **error);

/* Close every perf event on the taps first. */
void planting_free(Planting *planting);

/* Puts the breakpoints of user functions in every process, and notes that. False and errno on failure. */
bool planting_spread(Planting *planting, Plan *plan);

/* Takes the breakpoints out of wallprof itself, once the target's events keep the probes in place. */
void planting_end_trials(Planting *planting);
