/* What the parts of the tick share while a recording runs. */
#pragma once

#include "sampler/sampler.h"
#include "sampler/stop/tracers.h"
#include "sampler/tick/perf.h"
#include "sampler/tick/roster.h"
#include "sampler/tick/walker.h"

typedef struct {
    StopMode stop_mode;
    PerfAccess perf_access;
    bool reads_kernel_stacks;
    bool is_root;
    Journal *journal;
    Roster *roster;
    CauseFinder *finder;
    Walker *walker;
    Tracers *tracers;
    GPtrArray *captures; /* that are under way */
    guint max_captures;  /* as descriptors allow */
    ProgressEvent totals;
} Session;
