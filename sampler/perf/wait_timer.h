/* Times each of a thread's waits, from perf's records of its context switches. Any user who may use perf can
 * have those. They tax each switch, so tick/wait_timing.h decides which threads get a timer. */
#pragma once

#include "recording/event.h"

#include <sys/types.h>

typedef struct WaitTimer WaitTimer;

/* NULL on failure. It holds one descriptor. */
WaitTimer *wait_timer_open(pid_t tid);
void wait_timer_free(WaitTimer *timer);

/* For each sample in turn, which shows the thread at some moment from its `time_ns` to `seen_by_ns`. Fills in
 * `wait_ns`, `missed_waits` and their flag, and counts the waits that have ended. False if records were lost
 * or make no sense, after which the timer is of no more use. */
bool wait_timer_read(WaitTimer *timer, SampleEvent *sample, uint64_t seen_by_ns, unsigned *waits);
