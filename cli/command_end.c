#include "cli/command_end.h"

#include "cli/message.h"

#include <stdlib.h>

enum {
    SIGNAL_GRACE_MS = 1000
};

bool command_end_allow(Launch *launch, SamplerEnd end, int *status)
{
    return launch_wait(launch, end == SAMPLER_TIME_UP || end == SAMPLER_SINK_FAILED ? 0 : SIGNAL_GRACE_MS,
                       status);
}

int command_end_await(Launch *launch, const char *program, SamplerEnd end, const char *activity)
{
    int status = EXIT_SUCCESS;
    if (end == SAMPLER_SIGNALLED) {
        message_print("%s (pid %d) is left running", program, launch_pid(launch));
    } else {
        message_print("the %s is over; waiting for %s (pid %d) to end", activity, program,
                      launch_pid(launch));
        signals_release_for_waiting();
        launch_wait(launch, -1, &status);
    }
    return status;
}
