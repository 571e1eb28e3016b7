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
} Capabilities;

/* Tries each thing, and raises the resource limits. */
Capabilities capabilities_probe(const SamplerOptions *options);
void capabilities_clear(Capabilities *capabilities);

/* perf's hooks tax every context switch on the machine a little, so a pause lets go of them. */
void capabilities_pause(Capabilities *capabilities);
void capabilities_resume(Capabilities *capabilities);

/* How to count the events of -e. */
MeterOptions capabilities_meter_options(const Capabilities *capabilities, const SamplerOptions *options);

void capabilities_note_gaps(const Capabilities *capabilities, const SamplerOptions *options, Queue *queue);
