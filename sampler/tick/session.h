/* What the parts of the tick share while a recording runs. */
#pragma once

#include "sampler/perf/shot.h"
#include "sampler/stop/tracers.h"
#include "sampler/tasks/discovery.h"
#include "sampler/tasks/limited_waits.h"
#include "sampler/tasks/task_table.h"
#include "sampler/tick/walker.h"
#include "sampler/timing/pace.h"

typedef struct {
    StopMode stop_mode;
    PerfAccess perf_access;
    bool reads_kernel_stacks;
    bool is_root;
    bool risks_freeze;
    Queue *queue;
    ModuleCache *modules;
    TaskTable *tasks;
    Discovery *discovery;
    CauseFinder *finder;
    LimitedWaits *limited_waits;
    Walker *walker;
    Tracers *tracers;
    GPtrArray *captures;   /* that are under way */
    guint max_captures;    /* as descriptors allow */
    guint spare_shots;     /* that threads keep open */
    GHashTable *cpu_shots; /* that are not in use, by their CPU */
    bool lacks_cpu_shots;
    guint wait_timers;
    uint64_t timing_paid_ns; /* when the waits timed so far will be within the budget */
    TickPace pace;
    ProgressEvent totals;
} Session;
