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

/* The same, between the nearest PROGRESS events around a span, as far as the ring has it. Returns the time of
 * the earlier. */
uint64_t segment_ring_play_span(const SegmentRing *ring, uint64_t from_ns, uint64_t to_ns, EventSink *sink);

/* The time of the latest PROGRESS. */
uint64_t segment_ring_end_ns(const SegmentRing *ring);

/* The records from one PROGRESS to the next. They never change. */
typedef struct {
    uint64_t number; /* from 0, over the whole run */
    GBytes *records;
    ProgressEvent progress; /* at its end */
    bool starts_segment;    /* then it is just START and the recap, and takes no time */
} RingChunk;

/* The chunk with that number, or NULL if it is yet to come. For one that the ring has dropped it gives its
 * oldest, which starts a segment. */
const RingChunk *segment_ring_chunk(const SegmentRing *ring, uint64_t number);

void ring_chunk_play(const RingChunk *chunk, EventSink *sink);
