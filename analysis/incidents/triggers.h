/* Decides which spans of a run are worth saving: those around a stall, a deadlock or a signal. It only reads
 * the ring, and all its times are the ring's. */
#pragma once

#include "analysis/query/filter.h"
#include "analysis/render/page.h"
#include "base/clock.h"
#include "recording/segment_ring.h"

typedef struct {
    const char *trigger; /* "stall", "deadlock" or "signal" */
    uint64_t unix_time_ns;
    uint64_t from_ns; /* the span to save */
    uint64_t to_ns;
    char *finding;     /* lines of text */
    uint64_t left_out; /* as repeats, since the previous incident */
} Incident;

void incident_free(Incident *incident);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Incident, incident_free)

typedef struct Triggers Triggers;

/* Findings are laid out as for `page`. The filter must outlive it. */
Triggers *triggers_new(uint64_t stall_ns, const Filter *filter, Page page);
void triggers_free(Triggers *triggers);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Triggers, triggers_free)

/* How much of the past the ring has to keep. */
uint64_t triggers_window_ns(const Triggers *triggers);

#define TRIGGERS_LONGEST_INTERVAL_NS (10 * NS_PER_S) /* between two looks */

/* Adds the Incidents that are new. False if it awaits the end of a stall, and should look again as soon as
 * the ring moves; the last look awaits nothing. */
bool triggers_look(Triggers *triggers, const SegmentRing *ring, bool is_last, GPtrArray *incidents);

/* The latest seconds, because someone asked. */
Incident *triggers_signal(const Triggers *triggers, const SegmentRing *ring);

/* The repeats that were left out since the latest Incident. */
uint64_t triggers_left_out(const Triggers *triggers);
