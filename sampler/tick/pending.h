/* Sleeps between ticks, and finishes captures as their stacks arrive. */
#pragma once

#include "sampler/tick/session.h"

/* Finishes the captures whose perf sample is there already, which spares a wait. */
void pending_collect(Session *session);

/* Returns at `deadline_ns`, or earlier when something has happened. True if `signals` can be read; it may be
 * -1. `timer` is a timerfd, which unlike a timeout is never merged with the target's own timers. */
bool pending_wait(Session *session, Fd timer, Fd signals, uint64_t deadline_ns);

/* Gives the captures under way a moment to finish, then posts them as they are and lets go of every thread.
 */
void pending_settle(Session *session, Fd timer);
