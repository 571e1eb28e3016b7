/* A stream of events kept in memory, to be played any number of times. */
#pragma once

#include "recording/event.h"

#include <glib.h>

typedef struct Clip Clip;

Clip *clip_new(void);
void clip_free(Clip *clip);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Clip, clip_free)

EventSink *clip_sink(Clip *clip);

/* Ends early if the sink fails. */
void clip_play(const Clip *clip, EventSink *sink);
