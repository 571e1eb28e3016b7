/* `watch --push`: makes a request to Pyroscope's ingest API of every ten seconds in the ring. */
#pragma once

#include "analysis/query/filter.h"
#include "recording/segment_ring.h"

typedef struct {
    const char *url;
    GPtrArray *labels; /* of "KEY=VALUE" */
} PushOptions;

/* What is wrong with an argument, as the end of a sentence; or NULL. */
const char *push_url_fault(const char *url);
const char *push_label_fault(const char *label);

typedef struct Push Push;

/* The options and the filter must outlive it. */
Push *push_new(const PushOptions *options, const Filter *filter, GError **error);
void push_free(Push *push);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Push, push_free)

/* Call it whenever the ring has moved. The last call sends what is left. It never waits for the server. */
void push_update(Push *push, const SegmentRing *ring, bool is_last);
