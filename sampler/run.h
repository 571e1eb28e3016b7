/* One recording, from START to END: when it ticks, pauses and reports its progress. */
#pragma once

#include "sampler/capabilities.h"
#include "sampler/counters/counting.h"

typedef struct Run Run;

/* Enrols the targets and takes the first tick. `counting` is NULL without -e or if it has yet to begin, and
 * is taken over. The rest must outlive the run. */
Run *run_start(const SamplerOptions *options, Capabilities *capabilities, const Targets *targets,
               Counting *counting, EventSink *sink);

/* Sleeps until something is due or has happened. True if `input` can be read. */
bool run_wait(Run *run, Fd input);

/* Does what is due, if anything. */
void run_advance(Run *run);

void run_obey(Run *run, SamplerCommand command);
bool run_is_over(const Run *run);

/* Sends END and frees the run. */
SamplerEnd run_close(Run *run);
