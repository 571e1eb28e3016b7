/* Provides the perf event for a running thread's sample. A thread that seldom switches keeps one of its own.
 * Any other is first looked for by its CPU's event, and gets its own only for one sample, if that misses. */
#pragma once

#include "sampler/tick/session.h"

/* NULL if perf cannot be used on the thread, or has no need to be yet. This takes longer than a short burst
 * of work, so do it before looking at a thread that is likely to be running: its state and its sample are
 * then of nearly the same moment. */
PerfShot *shots_arm(Session *session, LiveThread *thread);

/* Takes what shots_arm gave, and returns a shot that has the thread's sample or will get it; or NULL. */
PerfShot *shots_secure(Session *session, LiveThread *thread, PerfShot *shot);

/* Takes a shot that is done with, or NULL. */
void shots_release(Session *session, LiveThread *thread, PerfShot *shot);
void shots_drop_spare(Session *session, LiveThread *thread);
