/* The sampler, running on a thread of its own into a ring of segments. */
#pragma once

#include "recording/segment_ring.h"
#include "sampler/sampler.h"

typedef struct Live Live;

/* `copy` gets the whole run as one recording, unless it is NULL. */
Live *live_new(Sampler *sampler, uint64_t window_ns, EventSink *copy, GError **error);

/* Ends the sampling if need be. */
void live_free(Live *live);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Live, live_free)

void live_start(Live *live, const Targets *targets);

/* An eventfd that counts when the window moves and when the sampling ends. */
Fd live_news(const Live *live);

/* A snapshot of the ring, if it has moved since it was last taken; else NULL. The tick does not wait for
 * this. */
SegmentRing *live_take_window(Live *live);

bool live_has_ended(const Live *live, SamplerEnd *end);

/* Ends the sampling, and waits for that. `by_user` is whether that was asked for at the terminal. */
void live_finish(Live *live, bool by_user);
