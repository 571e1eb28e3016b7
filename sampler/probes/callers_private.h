/* How the rest of this folder sets up the callers. */
#pragma once

#include "sampler/probes/callers.h"
#include "sampler/probes/event_list.h"
#include "sampler/probes/plan/scope.h"

/* NULL and errno on failure. */
Callers *callers_new(void);
void callers_free(Callers *callers);

/* These add events as events_open does. The attributes say what they watch and whom they follow. */
bool callers_watch_calls(Callers *callers, GArray *events, struct perf_event_attr attributes,
                         PerfTarget target, const char *filter, Probe *probe);
bool callers_watch_code(Callers *callers, GArray *events, struct perf_event_attr dummy, PerfTarget target);

/* Once every perf target is watched. */
void callers_learn_code(Callers *callers, const CountScope *scope);
