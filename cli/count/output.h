/* Prints the results of `wallprof count` on standard output. */
#pragma once

#include "sampler/probes/call_counter.h"

/* The calls in a span of time. */
typedef struct {
    const uint64_t *counts; /* one for each probe */
    uint64_t duration_ns;
    uint64_t end_ns; /* since the start of the count */
} CountSpan;

void count_print_interval(const CallCounter *counter, CountSpan span, bool is_first, bool json);
void count_print_total(const CallCounter *counter, CountSpan span, bool json);
