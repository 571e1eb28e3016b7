/* Who made the calls. Each call leaves its stack in a ring, and one that finds the ring full has no caller on
 * record. The totals come from other events, and do not suffer. */
#pragma once

#include "sampler/perf/scope.h"
#include "sampler/probes/plan/probe.h"

typedef struct Callers Callers;

/* NULL and errno on failure. */
Callers *callers_new(void);
void callers_free(Callers *callers);

/* These append events as ring_set_feed does. The attributes say what they watch and whom they follow. */
bool callers_watch_calls(Callers *callers, GArray *events, struct perf_event_attr attributes, pid_t tid,
                         int cpu, const char *filter, Probe *probe);
bool callers_watch_tasks(Callers *callers, GArray *events, struct perf_event_attr dummy, pid_t tid, int cpu);

/* Reads what the running processes have mapped. Call it once all the events are open. */
void callers_learn_code(Callers *callers, const PerfScope *scope);

/* Only the calls between these two are kept. */
void callers_start(Callers *callers);
void callers_stop(Callers *callers);

/* Call it every few milliseconds. True if it has left some for the next call. */
bool callers_collect(Callers *callers);

typedef struct {
    const char *function;
    const char *module;
    const char *file; /* NULL if unknown */
    uint32_t line;
} CallerFrame;

typedef struct {
    uint64_t count;
    GArray *frames; /* CallerFrame, from the direct caller outwards; never empty */
} CallerStack;

/* After callers_stop. An array of CallerStack, the most frequent first, which the caller frees. */
GPtrArray *callers_of(Callers *callers, const Probe *probe);
