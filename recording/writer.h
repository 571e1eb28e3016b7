/* Writes events to a recording file, as docs/format.md specifies. Each PROGRESS reaches the file at once, so
 * a killed recorder leaves everything up to it. An event that the reader would refuse, such as one past a
 * limit, is an error, and the file ends before it with a NOTE and an END. */
#pragma once

#include "recording/event.h"

#include <glib.h>

typedef struct Writer Writer;

/* Checks that `path` can be written, but leaves what is there alone until START arrives: only then does an
 * earlier recording become PATH.old. A FIFO, a device or /dev/fd/N is written in place; opening a FIFO waits
 * for its reader. */
Writer *writer_new(const char *path, GError **error);
void writer_free(Writer *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Writer, writer_free)

EventSink *writer_sink(Writer *writer);

/* These four are safe to call from any thread. */
uint64_t writer_size(const Writer *writer);
uint64_t writer_written_ns(const Writer *writer); /* how much of the recording the file has */
bool writer_is_writing(const Writer *writer);

/* Ends the file properly where it is, without allocating. The process must exit next. */
void writer_end_for_lack_of_memory(Writer *writer);

/* Flushes and closes. Fails with the first error that the sink met. */
bool writer_finish(Writer *writer, GError **error);
