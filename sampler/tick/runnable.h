/* Looks at a thread in state R through /proc. One that is waiting for a CPU stands still, so it can be read
 * as safely as a blocked one; only its registers are out of reach. */
#pragma once

#include "sampler/tick/capture.h"

/* Gathers evidence, takes the early copy and sets SAMPLE_NEVER_SLEPT. True if that was enough to find
 * the stack: the thread is in a system call, at a place where it has been seen before. */
bool runnable_observe(Session *session, Capture *capture, bool was_running);
