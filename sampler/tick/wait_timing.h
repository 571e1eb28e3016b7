/* Decides which threads have their waits timed. A thread's count of sleeps is enough while ticks see all its
 * waits, or it has a great many in one place. Else only their lengths can tell which place had how many. */
#pragma once

#include "sampler/tick/session.h"

/* For each new sample that has its `sleeps`, before it is posted. It shows the thread at some moment up to
 * `seen_by_ns`. */
void wait_timing_note(Session *session, LiveThread *thread, Observation *observation, uint64_t seen_by_ns);

void wait_timing_stop(Session *session, LiveThread *thread);
