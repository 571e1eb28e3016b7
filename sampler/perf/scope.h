/* The threads that a set of perf events is to count in. */
#pragma once

#include "sampler/perf/event.h"

typedef struct {
    const GArray *pids;  /* pid_t, of running processes to attach to */
    const char *command; /* NULL unless one is launched */
    pid_t command_pid;   /* held back from its exec */
    bool whole_system;
    bool follow_children;
} PerfScope;

/* The processes in it now, without wallprof and whatever that has started. The caller frees. */
GArray *scope_running_processes(const PerfScope *scope);

/* Adds the attributes that make an event follow its threads. */
struct perf_event_attr scope_follow(const PerfScope *scope, struct perf_event_attr attributes);
