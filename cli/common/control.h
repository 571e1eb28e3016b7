/* Turns the process's signals into commands for its sampler. */
#pragma once

#include "cli/common/signals.h"
#include "cli/common/watchdog.h"
#include "sampler/sampler.h"

typedef struct {
    Fd signals;
    Sampler *sampler; /* NULL if there is nothing to sample */
    bool is_paused;   /* by SIGUSR1 */
} Control;

/* Takes over the signals for good, and makes a sampler unless `options` is NULL. So fork a command before
 * this, and start threads after. */
Control control_open(const SamplerOptions *options);
void control_close(Control *control);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Control, control_close)

/* Returns once it is done, which for Ctrl-Z is when the process is continued. */
void control_obey(Control *control, SignalMeaning meaning);

/* Samples on this thread, obeying signals between the ticks, until the run is over. */
SamplerEnd control_run(Control *control, const Targets *targets, EventSink *sink, Watchdog *watchdog);
