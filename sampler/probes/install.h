/* Gives the probes of functions their trace events, and makes sure that the kernel accepts each probe. */
#pragma once

#include "sampler/probes/plan/plan.h"

typedef struct Installer Installer;

/* A probe that the kernel refuses is an error if it was named outright; else its probe leaves the plan, with
 * a note. It forks, so call it with one thread. */
Installer *install_new(Plan *plan, GError **error);

/* Close every perf event on the probes first. */
void install_free(Installer *installer);

/* Puts the breakpoints of user functions in every process, and notes that. False and errno on failure. */
bool install_everywhere(Installer *installer, Plan *plan);

/* Takes the breakpoints out of wallprof itself, once the target's events keep the probes in place. */
void install_end_trials(Installer *installer);
