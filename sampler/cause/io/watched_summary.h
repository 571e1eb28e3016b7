/* One reading of a poll's set. The tick makes it and does not change it afterwards, and the slow half
 * finishes it once, however many waits it serves. */
#pragma once

#include "sampler/cause/io/watched_items.h"

typedef struct {
    GArray *items;
    bool is_large;
    _Atomic uint64_t cost_ns; /* of finishing a large one; 0 until then */

    /* Only the slow half uses these. */
    GArray *finished;  /* the items, all with labels; NULL until then */
    bool lacks_labels; /* there was no time for some */
    pid_t last_tid;
    Cause answer; /* only the resource, flags and holder */
    bool has_party;
} WatchedSummary;

WatchedSummary *watched_summary_new(bool is_large);
void watched_summary_unref(WatchedSummary *summary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WatchedSummary, watched_summary_unref)

/* Makes the cause a wait on the summary's set. `is_stale` if that was read during an earlier wait. */
void watched_summary_wait(const Inquiry *inquiry, WatchedSummary *summary, WatchedSource source,
                          bool is_stale);
