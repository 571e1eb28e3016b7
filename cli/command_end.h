/* What becomes of a launched command when wallprof has done watching it. It is never signalled by us, and
 * keeps the terminal until it ends, unless we were told to go. */
#pragma once

#include "sampler/launch.h"
#include "sampler/sampler.h"

/* Gives it a moment to end on a signal that may have been sent to it too. True, with its status, if it has.
 */
bool command_end_allow(Launch *launch, SamplerEnd end, int *status);

/* For one that has not ended. Returns its status, or 0 if it is left running. `activity` is what is over. */
int command_end_await(Launch *launch, const char *program, SamplerEnd end, const char *activity);
