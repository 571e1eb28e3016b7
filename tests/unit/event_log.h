/* Streams of events for the tests of the recording format. */
#pragma once

#include "recording/event.h"

#include <glib.h>

/* A sink that keeps a copy of every event. */
typedef struct {
    EventSink sink;
    GArray *events;
    GStringChunk *texts;
} EventLog;

EventLog *event_log_new(void);
void event_log_free(EventLog *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EventLog, event_log_free)

/* Text that is left NULL becomes empty. */
void event_log_add(EventLog *log, Event event);
const Event *event_log_at(const EventLog *log, size_t index);

/* A valid stream from START to END with about `count` events between, the same for the same seed. */
EventLog *event_log_random(uint32_t seed, size_t count);

/* The file that the writer makes of the events, and the events of a file or NULL. */
GByteArray *event_log_write(const EventLog *log);
EventLog *event_log_read(const void *bytes, size_t size, GError **error);

/* Fails the test unless both begin with the same `count` events. */
void event_log_assert_same_start(const EventLog *a, const EventLog *b, size_t count);

/* The text of the last event if that is a note, else empty. */
const char *event_log_final_note(const EventLog *log);
