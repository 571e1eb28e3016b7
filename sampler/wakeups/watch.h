/* Finds out what ends the waits that the tick cannot explain. It keeps traps on the threads that are in such
 * a wait, and lets go of the tracepoint when there has been none for a while. */
#pragma once

#include "sampler/tick/session.h"

typedef struct WakeWatch WakeWatch;

/* Opens nothing yet. */
WakeWatch *wake_watch_new(Session *session);
void wake_watch_free(WakeWatch *watch);

/* Before a tick, while the threads' waits are still those that have ended: queues their wake-ups. */
void wake_watch_collect(WakeWatch *watch);

/* After a tick that began at `tick_ns`. */
void wake_watch_renew(WakeWatch *watch, uint64_t tick_ns);

/* Lets go of the tracepoint until it is needed again. */
void wake_watch_rest(WakeWatch *watch);
