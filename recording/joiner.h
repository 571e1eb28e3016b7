/* A sink that joins a run's segments, as event.h describes them, into one recording. What two segments both
 * define gets one id, and what a segment repeats of the one before is left out. */
#pragma once

#include "recording/event.h"

#include <glib.h>

typedef struct Joiner Joiner;

Joiner *joiner_new(EventSink *output);
void joiner_free(Joiner *joiner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Joiner, joiner_free)

EventSink *joiner_sink(Joiner *joiner);

/* The next segment does not follow on the last, so nothing of it is left out, not even its START. A process
 * with the same PID and name as before is still the same one. */
void joiner_note_gap(Joiner *joiner);
