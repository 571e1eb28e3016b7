/* A thread that empties the meters' rings and reads their totals, and so keeps both away from the tick. It
 * only copies, and leaves all that can be slow to whoever takes its records. */
#pragma once

#include "sampler/counters/meters.h"
#include "sampler/counters/records.h"

typedef struct Collector Collector;

/* Switches the meters on, unless they start at an exec. They must outlive the collector. */
Collector *collector_start(Meters *meters);
void collector_free(Collector *collector);

/* While it is paused, nothing is counted. */
void collector_pause(Collector *collector, bool is_paused);

/* Ends the counting. When it returns, the last readings are there to be taken. */
void collector_finish(Collector *collector);

/* The next record in order of time, or NULL for now. For any one thread; the caller frees. */
KernelRecord *collector_take(Collector *collector);
