/* Looks at a blocked thread through /proc, which neither stops nor wakes it. */
#pragma once

#include "sampler/tick/session.h"

/* Fills in the stack, the kernel's side and the cause, for an observation whose `call` has just been read.
 * `runs` is the thread's count from before that. */
void sleeper_observe(Session *session, LiveThread *thread, uint64_t runs, Observation *observation);

/* The thread's stack if it is blocked now, else NULL. */
CallStack *sleeper_stack(Session *session, LiveThread *thread);

/* For a thread that has not run. True, once in a wait, if a new look may now find more of its stack. */
bool sleeper_needs_second_look(LiveThread *thread);

/* For a thread that has not run. True if its wait has a new holder or resource. */
bool sleeper_refresh(Session *session, LiveThread *thread, uint64_t now_ns);
