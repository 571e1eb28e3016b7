/* Samples that wait for their stack, which perf or a stop will bring. A thread that gets no CPU meanwhile
 * does not move, so the samples of several ticks can share one capture. */
#pragma once

#include "sampler/tick/session.h"

/* Why a thread in state R is not on a CPU. */
typedef enum {
    OFF_CPU_NONE,
    OFF_CPU_PREEMPTED,
    OFF_CPU_PREEMPTED_IN_SYSCALL, /* only a kernel stack tells these two from the last */
    OFF_CPU_PREEMPTED_OUTSIDE_SYSCALL,
    OFF_CPU_WOKEN,
    OFF_CPU_UNEXPLAINED, /* woken or preempted: it has lately been both */
} OffCpuReason;

static inline bool off_cpu_reason_is_in_syscall(OffCpuReason off_cpu_reason)
{
    return off_cpu_reason == OFF_CPU_WOKEN || off_cpu_reason == OFF_CPU_PREEMPTED_IN_SYSCALL;
}

static inline bool off_cpu_reason_may_be_wake_up(OffCpuReason off_cpu_reason)
{
    return off_cpu_reason == OFF_CPU_WOKEN || off_cpu_reason == OFF_CPU_UNEXPLAINED;
}

struct Capture {
    LiveThread *thread;
    GPtrArray *observations;
    uint64_t started_ns;
    OffCpuReason off_cpu_reason;
    StackCopy early_copy; /* from the tick, where the stack that comes later may be of other code */

    PerfShot *shot;
    uint64_t check_ns; /* when to look at a shot that may never fire or at a deferred stop, or 0 */
    bool awaits_stop;
};

/* What is found out goes into the first observation. Takes it. */
Capture *capture_begin(Session *session, LiveThread *thread, Observation *observation);
Observation *capture_observation(const Capture *capture);

/* Posts the observations with what they have, and frees the capture. */
void capture_finish(Session *session, Capture *capture);

/* For a thread that was running, and blocked before its stack was taken. Unless the early copy says
 * otherwise, it was on its way into that wait. */
void capture_finish_in_wait(Session *session, Capture *capture);

/* Walks a snapshot of a thread that has gone on, perhaps as far as an exec or its exit. */
void capture_walk(Session *session, Capture *capture, const Registers *registers, const StackCopy *copy);

/* Sends a sample that needs nothing more to the queue. Takes it. */
void capture_post(Session *session, LiveThread *thread, Observation *observation);

/* These replace the observation's stack by what the early copy shows. The first is for a thread in a system
 * call, and is false if the copy does not show which. The second keeps the callers that are certain. */
bool capture_match_call(Session *session, Capture *capture);
void capture_match_callers(Capture *capture, bool in_kernel);
