/* Samples that wait for their stack, which perf or a stop will bring. A thread that gets no CPU meanwhile
 * does not move, so the samples of several ticks can share one capture. */
#pragma once

#include "sampler/session.h"

struct Capture {
    Thread *thread;
    GPtrArray *observations;
    uint64_t started_ns;

    PerfShot *shot;
    uint64_t check_ns;      /* when to look at a shot that may never fire, or 0 */
    StackCopy early_copy;   /* taken at the tick, for a thread that may turn out to have been in the kernel */
    bool left_cpu_by_sleep; /* it was waiting for a CPU, and had not been preempted */
    bool awaits_stop;
};

/* What is found out goes into the first observation. Takes it. */
Capture *capture_begin(Session *session, Thread *thread, Observation *observation);
Observation *capture_observation(const Capture *capture);

/* Posts the observations with what they have, and frees the capture. */
void capture_finish(Session *session, Capture *capture);

/* For a thread that was running, and blocked before its stack was taken: it was on its way into that wait. */
void capture_finish_in_wait(Session *session, Capture *capture);

/* Walks a snapshot of a thread that has gone on, perhaps as far as an exec or its exit. */
void capture_walk(Session *session, Capture *capture, const Registers *registers, const StackCopy *copy);

/* Sends a sample that needs nothing more to the journal. Takes it. */
void capture_post(Session *session, Thread *thread, Observation *observation);
