#include "cli/common/command_end.h"

#include "cli/common/message.h"
#include "cli/common/signals.h"

#include <stdlib.h>

bool command_end_allow(Launch *launch, SamplerEnd end, int *status)
{
    return launch_wait(
        launch, end == SAMPLER_TIME_UP || end == SAMPLER_SINK_FAILED ? 0 : COMMAND_END_GRACE_MS, status);
}

int command_end_leave(Launch *launch, const char *program)
{
    message_print("%s (pid %d) is left running", program, launch_pid(launch));
    return EXIT_SUCCESS;
}

int command_end_stay(Launch *launch, const char *program, const char *activity)
{
    message_print("the %s is over; waiting for %s (pid %d) to end", activity, program, launch_pid(launch));
    signals_release_for_waiting();
    int status = EXIT_SUCCESS;
    launch_wait(launch, -1, &status);
    return status;
}

int command_end_await(Launch *launch, const char *program, SamplerEnd end, const char *activity)
{
    return end == SAMPLER_SIGNALLED ? command_end_leave(launch, program)
                                    : command_end_stay(launch, program, activity);
}
