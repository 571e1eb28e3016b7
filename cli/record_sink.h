/* Where a recording's events go: to the file, to a profile if one is wanted, and to a progress line. */
#pragma once

#include "analysis/model/profile.h"
#include "recording/writer.h"

typedef struct {
    EventSink sink;
    Writer *writer;
    Profile *profile;    /* may be NULL */
    bool shows_progress; /* on standard error */
    bool prints_notes;   /* likewise, for when no summary will */
    uint64_t duration_ns;

    uint64_t time_ns;
    uint64_t samples;
    GPtrArray *notes;
} RecordSink;

/* Fills in `sink` and `notes`. */
void record_sink_open(RecordSink *recording);
void record_sink_close(RecordSink *recording);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RecordSink, record_sink_close)

/* Erases the progress line and prints the notes. */
void record_sink_finish(RecordSink *recording);
