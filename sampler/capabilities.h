/* What the sampler has to work with here, and what it tells the user about the rest. */
#pragma once

#include "sampler/counters/meters.h"
#include "sampler/naming/queue.h"
#include "sampler/perf/shot.h"
#include "sampler/sampler.h"

typedef struct {
    PerfAccess perf_access;
    int perf_error_number;
    Fd perf_keepalive;
    bool reads_kernel_stacks;
    int stack_error_number;
    long spare_descriptors; /* that may be held open for long */
} Means;

/* Tries each thing, and raises the resource limits. */
Means means_gather(const SamplerOptions *options);
void means_clear(Means *means);

/* perf's hooks tax every context switch on the machine a little, so a pause lets go of them. */
void means_pause(Means *means);
void means_resume(Means *means);

/* How to count the events of -e. */
MeterOptions means_meter_options(const Means *means, const SamplerOptions *options);

void means_note_gaps(const Means *means, const SamplerOptions *options, Journal *journal);
