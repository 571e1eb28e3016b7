/* The loop of `wallprof top`: waits for keys, signals and news from the sampler, and shows what changes. */
#pragma once

#include "cli/common/control.h"
#include "cli/common/live.h"
#include "cli/top/browser.h"
#include "cli/top/screen/terminal.h"
#include "sampler/launch.h"

typedef struct {
    Browser *browser;
    Terminal *terminal; /* NULL to print a summary each second instead */
    Control *control;
    Live *live;            /* NULL when a recording is browsed */
    Launch *launch;        /* NULL unless a command was launched */
    const char *copy_path; /* where the whole run is recorded, or NULL */
    int command_status;
    SignalMeaning ended_by; /* SIGNAL_NONE unless a signal ended it */
} TopLoop;

/* Returns when the user quits or, without a terminal, when the sampling ends. */
void top_loop_run(TopLoop *loop);

/* Waits that long, or for ever if it is negative, for the launched command to end. */
void top_loop_await_command(TopLoop *loop, int timeout_ms);
