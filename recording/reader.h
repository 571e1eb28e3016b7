/* Reads a recording file back into events. */
#pragma once

#include "recording/event.h"

#include <glib.h>
#include <sys/stat.h>

/* The sink gets only events that keep the rules of event.h. A cut or damaged file yields its whole chunks,
 * then a NOTE that says so. Fails if there is nothing to yield. A sink that refuses an event ends the
 * reading, which is no failure of the reader's. */
bool reader_read_file(const char *path, EventSink *sink, GError **error);

/* The same, and the status of the very file that was read. */
bool reader_read_and_stat(const char *path, EventSink *sink, struct stat *status, GError **error);

/* The same for a file that may still be written: there is no NOTE if it is only cut. */
bool reader_read_segment(const char *path, EventSink *sink, struct stat *status, GError **error);
