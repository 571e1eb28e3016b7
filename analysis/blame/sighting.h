/* Who held up a wait at one instant, and what they were doing. */
#pragma once

#include "analysis/blame/holder_index.h"
#include "analysis/blame/wait_probes.h"

/* As a probe's time: each thread's last sample. */
#define LATEST UINT64_MAX

typedef struct {
    const Thread *thread;
    const Sample *sample; /* NULL if it was not sampled then */
} Sighting;

/* Of a process's threads, it picks the one that has most to do with being slow. */
Sighting sight_holder(const Query *query, const HolderIndex *index, const WaitProbe *probe);
