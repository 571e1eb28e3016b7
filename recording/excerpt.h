/* A sink that keeps what a recording says of one span of time, and sends that on with only the definitions
 * that it needs. */
#pragma once

#include "recording/event.h"

#include <glib.h>

typedef struct Excerpt Excerpt;

Excerpt *excerpt_new(uint64_t from_ns, uint64_t to_ns);
void excerpt_free(Excerpt *excerpt);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Excerpt, excerpt_free)

EventSink *excerpt_sink(Excerpt *excerpt);

/* Sends START, the latest notes, and the span's samples and counts, but no PROGRESS or END. Each thread
 * begins with the sample that holds at `from_ns`. Times count from `origin_ns`, which is no later than that,
 * and what lies before it is cut off. Call it once. */
void excerpt_send(Excerpt *excerpt, uint64_t origin_ns, EventSink *output);
