/* Takes a thread's stack with a ptrace stop, where the rules allow one. */
#pragma once

#include "sampler/tick/capture.h"

/* Whether a running thread should be stopped now. */
bool capture_stop_suits_running(Session *session, LiveThread *thread);

/* Whether a blocked thread should be stopped, in the wait just observed. */
bool capture_stop_suits_sleeping(const Session *session, const LiveThread *thread, const Observation *wait);

void capture_stop_start(Session *session, Capture *capture);

/* Puts off the stop of a sleeper until `check_ns`, when the check makes it if the thread has not moved. A
 * wait that lasts so long is unlikely to end just as the stop arrives, which would then hit whatever call
 * comes next. */
void capture_stop_defer(Capture *capture);
void capture_stop_check(Session *session, Capture *capture);

/* Finishes the captures whose stops are over. */
void capture_stop_collect(Session *session);
