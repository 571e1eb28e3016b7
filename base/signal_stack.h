/* An alternate signal stack, so that a handler can run when the thread's own stack has overflowed. That is
 * how running out of memory can end: GLib 2.74 reports a failed printf with another printf, and so on for
 * ever. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    bool is_in_use;
    char bytes[48 * 1024]; /* the signal frame, 11 KiB with AMX, and an fprintf to stderr */
} SignalStack;

/* For the first lines of every thread, with `stack` a g_auto variable there. A sanitizer keeps its own. */
void signal_stack_use(SignalStack *stack);
void signal_stack_clear(SignalStack *stack);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SignalStack, signal_stack_clear)
