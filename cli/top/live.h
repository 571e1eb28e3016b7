/* The sampler, running on a thread of its own into a sliding window. */
#pragma once

#include "recording/clip.h"
#include "sampler/sampler.h"

typedef struct Live Live;

/* `copy` gets the whole stream too, unless it is NULL. */
Live *live_new(Sampler *sampler, uint64_t window_ns, EventSink *copy, GError **error);

/* Ends the sampling if need be. */
void live_free(Live *live);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Live, live_free)

void live_start(Live *live, const Targets *targets);

/* An eventfd that counts when the window moves and when the sampling ends. */
Fd live_news(const Live *live);

/* The window, if it has moved since it was last taken; else NULL. The tick does not wait for this. */
Clip *live_take_clip(Live *live);

bool live_has_ended(const Live *live, SamplerEnd *end);

/* Ends the sampling, and waits for that. */
void live_finish(Live *live);
