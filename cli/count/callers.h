/* Prints who made the calls, as a small tree that grows outwards from the direct callers. */
#pragma once

#include "analysis/render/page.h"
#include "sampler/probes/callers.h"

/* `stacks` is from callers_of, and `total` is the exact count. */
void count_print_callers(Page *page, const GPtrArray *stacks, uint64_t total);

/* How many calls an array of CallerStack stands for. */
uint64_t count_calls_in(const GPtrArray *stacks);
