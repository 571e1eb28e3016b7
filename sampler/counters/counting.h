/* Counts the events of -e, with their stacks. Samples come from the collector's thread, are walked and named
 * on the naming thread, and reach the sink as COUNTs. */
#pragma once

#include "sampler/counters/collector.h"
#include "sampler/naming/queue.h"

typedef struct Counting Counting;

/* For the threads of these processes, and all that they start. A NameServer needs the modules' descriptors.
 */
Counting *counting_start(const MeterOptions *options, const GArray *pids, bool keeps_descriptors);

/* After queue_free, if it has joined one. */
void counting_free(Counting *counting);

/* Has the queue take its results from now on, with times since `origin_ns`. Before the first flush. */
void counting_join(Counting *counting, Queue *queue, uint64_t origin_ns);

long counting_descriptors(const Counting *counting);

/* To pause or finish it. */
Collector *counting_collector(const Counting *counting);
