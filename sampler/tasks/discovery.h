/* Finds new threads and children without tracing anyone. PIDs are handed out in order, so a tick looks only
 * at those that are new since the last one. */
#pragma once

#include "sampler/tasks/task_table.h"

typedef struct Discovery Discovery;

typedef enum {
    DISCOVER_THREADS,         /* of the processes in the task table */
    DISCOVER_CGROUP_CHILDREN, /* that are in the same cgroup as their parent */
    DISCOVER_CHILDREN,
    DISCOVER_ORPHANS, /* too: wallprof's own children */
    DISCOVER_EVERYTHING,
} DiscoveryReach;

/* PIDs after `last_pid` count as new; 0 stands for the latest one. */
Discovery *discovery_new(TaskTable *tasks, DiscoveryReach reach, pid_t last_pid);
void discovery_free(Discovery *discovery);

/* On every tick. `born_ns` is for whatever it adds. */
void discovery_add_newcomers(Discovery *discovery, uint64_t born_ns);

/* Looks through all of /proc, if anything has forked: at the start for the children that already exist, and
 * now and then for one whose PID was handed out before it could be seen. */
void discovery_sweep(Discovery *discovery, uint64_t born_ns);

/* The same, with another look at those that were none of ours: for when their ancestry may have changed. */
void discovery_sweep_afresh(Discovery *discovery, uint64_t born_ns);
