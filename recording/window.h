/* A sink that keeps only the latest part of a stream, and tells it again as a whole recording. Its memory
 * depends on what happens within its length, as long as the sender has it forget now and then. */
#pragma once

#include "recording/event.h"

#include <glib.h>

typedef struct Window Window;

Window *window_new(uint64_t length_ns);
void window_free(Window *window);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Window, window_free)

EventSink *window_sink(Window *window);

/* Sends a stream from START to END. It runs between two PROGRESS events, the latest and the one nearest to
 * the window's length before it, and its times count from the earlier. The window must have had START. */
void window_retell(const Window *window, EventSink *sink);
