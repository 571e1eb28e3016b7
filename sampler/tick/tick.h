/* One tick: every thread of every process is accounted for, or those whose turn it is: see pace.h. */
#pragma once

#include "sampler/tick/session.h"

/* Whatever has come or gone since the last tick is taken to have done so at `midpoint_ns`. */
void tick_visit_all(Session *session, uint64_t midpoint_ns);

/* Makes the next tick, which is to be the last, pass over no thread. */
void tick_lift_limits(Session *session);

/* Starts time for all threads, however long the first tick takes to reach them. */
void tick_open_all(Session *session, uint64_t time_ns);

/* Stops time for all threads, until the next tick. */
void tick_close_all(Session *session, uint64_t time_ns);

/* The chores that need doing only once a second. */
void tick_tidy_up(Session *session, uint64_t now_ns);
