/* Samples that wait for their stack, which perf or a stop will bring. A thread that gets no CPU meanwhile
 * does not move, so the samples of several ticks can share one capture. */
#pragma once

#include "sampler/tick/session.h"

/* A new capture is started or finished on the same tick. One that waits too long is finished with what it
 * has. */
typedef enum {
    CAPTURE_NEW,
    CAPTURE_AWAITS_SHOT, /* its perf event is armed */
    CAPTURE_DEFERS_STOP, /* a sleeper that is to be stopped at `check_ns`, unless it wakes */
    CAPTURE_AWAITS_STOP, /* a tracer has it; if ptrace is refused, it goes back to any shot that it has */
} CaptureState;

struct Capture {
    LiveThread *thread;
    GPtrArray *observations;
    uint64_t started_ns;
    CaptureState state;
    StackCopy early_copy;   /* from the tick, where the stack that comes later may be of other code */
    bool script_spans_copy; /* its interpreted frames were the same before and after that */

    PerfShot *shot;
    uint64_t check_ns; /* when to look at a shot that may never fire or at a deferred stop, or 0 */
};

/* What is found out goes into the first observation. Takes it. */
Capture *capture_begin(Session *session, LiveThread *thread, Observation *observation);
Observation *capture_observation(const Capture *capture);
Evidence *capture_evidence(const Capture *capture);

/* Posts the observations with what they have, and frees the capture. */
void capture_finish(Session *session, Capture *capture);

/* For a thread that was running, and blocked before its stack was taken. Unless the early copy says
 * otherwise, it was on its way into that wait. */
void capture_finish_in_wait(Session *session, Capture *capture);

/* For a running thread of which no snapshot may be taken. If the early copy bears out a computation that was
 * seen before, it keeps that one's callers. */
void capture_finish_unseen(Session *session, Capture *capture);

/* For a capture that cannot wait: finishes it in whichever of those ways suits it. */
void capture_finish_now(Session *session, Capture *capture);

/* Walks a snapshot of a thread that has gone on, perhaps as far as an exec or its exit. */
void capture_walk(Session *session, Capture *capture, const Registers *registers, const StackCopy *copy);

/* Sends a sample that needs nothing more to the queue. Takes it. */
void capture_post(Session *session, LiveThread *thread, Observation *observation);

/* These replace the observation's stack by what the early copy shows. The first is for a thread in a system
 * call, and is false if the copy does not show which. The second keeps the callers that are certain. */
bool capture_match_call(Session *session, Capture *capture);
void capture_match_callers(Capture *capture, bool in_kernel);
