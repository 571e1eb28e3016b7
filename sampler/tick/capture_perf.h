/* Takes a running thread's stack with perf, which the thread cannot notice. */
#pragma once

#include "sampler/tick/capture.h"

/* Takes the shot. */
void capture_perf_start(Session *session, Capture *capture, PerfShot *shot);

/* Copies the sample into the capture's observation. False if there is none yet. */
bool capture_perf_collect(Session *session, Capture *capture);

/* Finishes the capture if its sample has come, or never will. */
void capture_perf_check(Session *session, Capture *capture, bool hung_up);
