/* What becomes of a launched command when wallprof has done watching it. Nothing here signals it. */
#pragma once

#include "sampler/launch.h"
#include "sampler/sampler.h"

enum {
    COMMAND_END_GRACE_MS = 1000 /* for it to end on a signal */
};

/* Gives it a moment to end on a signal that may have been sent to it too. True, with its status, if it has.
 */
bool command_end_allow(Launch *launch, SamplerEnd end, int *status);

/* For one that has not ended. Each tells the user, and returns the status to exit with. `activity` is what is
 * over. */
int command_end_leave(Launch *launch, const char *program);
int command_end_stay(Launch *launch, const char *program, const char *activity);

/* Stays, so that the command keeps the terminal until it ends, unless a signal told wallprof to go. */
int command_end_await(Launch *launch, const char *program, SamplerEnd end, const char *activity);
