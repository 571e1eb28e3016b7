/* A sink that keeps the latest segments of a run, and plays its last seconds as a whole recording. Each
 * segment is stored in a file's encoding, and needs no other: its recap also has the notes so far, and the
 * sample that holds for each thread. */
#pragma once

#include "recording/event.h"

#include <glib.h>

typedef struct SegmentRing SegmentRing;

SegmentRing *segment_ring_new(uint64_t window_ns);
void segment_ring_free(SegmentRing *ring);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SegmentRing, segment_ring_free)

EventSink *segment_ring_sink(SegmentRing *ring);

/* What the ring holds now, only for playing, on any thread. The records are shared, so it is cheap. */
SegmentRing *segment_ring_snapshot(const SegmentRing *ring);

/* Sends a stream from START to END. It runs between two PROGRESS events, the latest and the one nearest to
 * the window's length before it, and its times count from the earlier. The ring must have had START. */
void segment_ring_play(const SegmentRing *ring, EventSink *sink);
