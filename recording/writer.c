#include "recording/writer.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/out_file.h"
#include "recording/checker.h"
#include "recording/chunk.h"
#include "recording/record.h"

#include <stdatomic.h>

/* Far enough below CHUNK_MAX_SIZE for one more record of any size. */
enum {
    FLUSH_SIZE = 256 * 1024
};

struct Writer {
    EventSink sink;
    OutFile output;
    GError *error;
    Checker *checker;
    ProgressEvent progress; /* the latest */
    GByteArray *records;    /* of the chunk being filled */
    RecordHistory history;
    uint32_t chunk_number;
    _Atomic uint64_t size;
};

static bool flush(Writer *writer)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    if (writer->chunk_number == 0)
        chunk_append_file_header(bytes);
    chunk_append(bytes, writer->chunk_number++, writer->records->data, writer->records->len);
    g_byte_array_set_size(writer->records, 0);
    writer->history = (RecordHistory){0};

    if (!out_file_write(&writer->output, bytes->data, bytes->len, &writer->error))
        return false;
    writer->size += bytes->len;
    return true;
}

/* The reader would call the rest of the file damaged, so it ends here, whole. */
static bool end_before(Writer *writer, const char *fault)
{
    g_autofree char *text = g_strdup_printf(
        "The recording ends after %.0f s, because the format does not allow what came next (%s); "
        "record the rest into another file.",
        (double)writer->progress.time_ns / NS_PER_S, fault);
    record_append(writer->records, &writer->history, &(Event){EVENT_NOTE, .note.text = text});
    record_append(writer->records, &writer->history, &(Event){EVENT_END, .progress = writer->progress});
    return flush(writer) && error_fail(&writer->error, "%s", text);
}

static bool accept_event(EventSink *sink, const Event *event)
{
    Writer *writer = (Writer *)sink;
    if (writer->error)
        return false;
    const char *fault = checker_check(writer->checker, event);
    if (fault)
        return end_before(writer, fault);
    if (event->type == EVENT_PROGRESS)
        writer->progress = event->progress;
    record_append(writer->records, &writer->history, event);
    bool urgent = event->type == EVENT_START || event->type == EVENT_PROGRESS || event->type == EVENT_END;
    return urgent || writer->records->len >= FLUSH_SIZE ? flush(writer) : true;
}

Writer *writer_new(const char *path, GError **error)
{
    g_autoptr(Writer) writer = g_new0(Writer, 1);
    writer->sink.accept = accept_event;
    writer->records = g_byte_array_new();
    writer->checker = checker_new();
    return out_file_open_private(&writer->output, path, error) ? g_steal_pointer(&writer) : NULL;
}

void writer_free(Writer *writer)
{
    out_file_clear(&writer->output);
    g_clear_error(&writer->error);
    g_byte_array_unref(writer->records);
    checker_free(writer->checker);
    g_free(writer);
}

EventSink *writer_sink(Writer *writer)
{
    return &writer->sink;
}

uint64_t writer_size(const Writer *writer)
{
    return writer->size;
}

bool writer_finish(Writer *writer, GError **error)
{
    if (!writer->error && writer->records->len > 0)
        flush(writer);
    if (!writer->error && out_file_commit(&writer->output, &writer->error))
        return true;
    g_propagate_error(error, g_error_copy(writer->error));
    return false;
}
