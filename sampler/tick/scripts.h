/* Reads a thread's interpreted frames at the moment that suits its state. */
#pragma once

#include "sampler/tick/capture.h"

/* For a thread that is off its CPU. NULL if it has no such frames, or if it has run since its `runs`. */
ScriptStack *scripts_read_still(Session *session, LiveThread *thread, uint64_t runs);

/* For a running thread, just before perf or a stop is asked for its native stack. The thread keeps the read.
 */
void scripts_read_before(Session *session, LiveThread *thread);

/* Whether it has such a read, and another agrees with it. */
bool scripts_are_unchanged(Session *session, LiveThread *thread);

/* Once the native stack has come: gives the observation its script, and drops the native frames that may be
 * of another moment. */
void scripts_settle(Session *session, Capture *capture);

/* For a sample that is about to be sent: says so if its interpreted frames were missed. A runtime whose
 * frames the walk reads is asked here for the thread's name and for notes. */
void scripts_conclude(Session *session, LiveThread *thread, Observation *observation);
