/* The signals that end, pause and suspend wallprof, read from a descriptor. */
#pragma once

#include "base/fd.h"

#include <stdbool.h>

typedef enum {
    SIGNAL_NONE,
    SIGNAL_INTERRUPT, /* from the terminal */
    SIGNAL_FINISH,
    SIGNAL_QUIT, /* a launched command may take it as a request, as Java does */
    SIGNAL_TOGGLE_PAUSE,
    SIGNAL_SAVE, /* only `watch` has anything to save */
    SIGNAL_SUSPEND,
    SIGNAL_CHILD,
} SignalMeaning;

/* Blocks them, in this thread and those that it starts. Also turns SIGPIPE and SIGXFSZ into failed writes. */
Fd signals_open(void);

SignalMeaning signals_read(Fd signals);

/* `has_command` is whether a launched command is there to take SIGQUIT. */
bool signals_ask_to_end(SignalMeaning meaning, bool has_command);

/* Stops the process as Ctrl-Z would have, and returns when it is continued. */
void signals_suspend_self(void);

/* For when all that is left is to wait for a launched command: Ctrl-C is the command's alone, and the signals
 * that end or suspend a program do so again. */
void signals_release_for_waiting(void);
