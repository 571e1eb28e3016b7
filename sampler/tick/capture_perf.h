/* Takes a running thread's stack with perf, which the thread cannot notice. */
#pragma once

#include "sampler/tick/capture.h"

/* NULL if perf cannot be used on the thread. This takes longer than a short burst of work, so do it before
 * looking at a thread that is likely to be running: its state and its sample are then of nearly the same
 * moment. */
PerfShot *capture_perf_arm(Session *session, LiveThread *thread);

/* Takes a shot that is done with, or NULL. A thread that seldom switches keeps it as its spare. */
void capture_perf_release(Session *session, LiveThread *thread, PerfShot *shot);
void capture_perf_drop_spare(Session *session, LiveThread *thread);

/* Takes the shot. */
void capture_perf_start(Session *session, Capture *capture, PerfShot *shot);

/* Copies the sample into the capture's observation. False if there is none yet. */
bool capture_perf_collect(Session *session, Capture *capture);

/* Finishes the capture if its sample has come, or never will. */
void capture_perf_check(Session *session, Capture *capture, bool hung_up);
