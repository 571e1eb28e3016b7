#include "recording/writer.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/out_file.h"
#include "recording/checker.h"
#include "recording/chunk.h"
#include "recording/record.h"

#include <stdatomic.h>

struct Writer {
    EventSink sink;
    OutFile output;
    GError *error;
    Checker *checker;
    GByteArray *records; /* of the chunk being filled */
    RecordHistory history;
    uint32_t chunk_number;
    ProgressEvent progress; /* the last, with the time of any later sample */
    bool has_ended;
    _Atomic uint64_t size;
    _Atomic uint64_t written_ns;
    atomic_bool is_writing;

    GMutex lock;           /* of the output and of this */
    GByteArray *spare_end; /* the chunk that would end the file as it is now; or NULL */
};

static GByteArray *make_spare_end(const Writer *writer)
{
    static const Event note = {EVENT_NOTE,
                               .note.text = "The recording ends early: wallprof ran out of memory."};
    g_autoptr(GByteArray) records = g_byte_array_new();
    g_autofree RecordHistory *history = g_new0(RecordHistory, 1);
    record_append(records, history, &note);
    record_append(records, history, &(Event){EVENT_END, .progress = writer->progress});
    GByteArray *chunk = g_byte_array_new();
    chunk_append(chunk, writer->chunk_number, records->data, records->len);
    return chunk;
}

static bool write_chunk(Writer *writer, const GByteArray *bytes)
{
    g_autoptr(GByteArray) spare_end = writer->has_ended ? NULL : make_spare_end(writer);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&writer->lock);
    g_clear_pointer(&writer->spare_end, g_byte_array_unref);
    writer->is_writing = true;
    bool is_written = out_file_write(&writer->output, bytes->data, bytes->len, &writer->error);
    writer->is_writing = false;
    writer->spare_end = is_written ? g_steal_pointer(&spare_end) : NULL;
    return is_written;
}

static bool flush(Writer *writer)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    if (writer->chunk_number == 0)
        chunk_append_file_header(bytes);
    chunk_append(bytes, writer->chunk_number++, writer->records->data, writer->records->len);
    g_byte_array_set_size(writer->records, 0);
    writer->history = (RecordHistory){0};

    if (!write_chunk(writer, bytes))
        return false;
    writer->size += bytes->len;
    writer->written_ns = writer->progress.time_ns;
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
    writer->has_ended = true;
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
    record_append(writer->records, &writer->history, event);
    if (event->type == EVENT_PROGRESS || event->type == EVENT_END)
        writer->progress = event->progress;
    else if (event->type == EVENT_SAMPLE)
        writer->progress.time_ns = MAX(writer->progress.time_ns, event->sample.time_ns);
    writer->has_ended = event->type == EVENT_END;
    bool urgent = event->type == EVENT_START || event->type == EVENT_PROGRESS || event->type == EVENT_END;
    return urgent || writer->records->len >= CHUNK_FULL_SIZE ? flush(writer) : true;
}

Writer *writer_new(const char *path, GError **error)
{
    g_autoptr(Writer) writer = g_new0(Writer, 1);
    writer->sink.accept = accept_event;
    writer->records = g_byte_array_new();
    writer->checker = checker_new();
    g_mutex_init(&writer->lock);
    return out_file_open_private(&writer->output, path, error) ? g_steal_pointer(&writer) : NULL;
}

void writer_free(Writer *writer)
{
    out_file_clear(&writer->output);
    g_clear_error(&writer->error);
    g_byte_array_unref(writer->records);
    checker_free(writer->checker);
    g_clear_pointer(&writer->spare_end, g_byte_array_unref);
    g_mutex_clear(&writer->lock);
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

uint64_t writer_written_ns(const Writer *writer)
{
    return writer->written_ns;
}

bool writer_is_writing(const Writer *writer)
{
    return writer->is_writing;
}

void writer_end_for_lack_of_memory(Writer *writer)
{
    /* This very thread may hold the lock. It is never given back, so that nothing follows END. */
    for (int tries = 0; !g_mutex_trylock(&writer->lock); g_usleep(1000))
        if (++tries == 500)
            return;
    if (writer->spare_end)
        out_file_write(&writer->output, writer->spare_end->data, writer->spare_end->len, NULL);
}

bool writer_finish(Writer *writer, GError **error)
{
    if (!writer->error && writer->records->len > 0)
        flush(writer);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&writer->lock);
    g_clear_pointer(&writer->spare_end, g_byte_array_unref);
    writer->is_writing = true;
    bool is_finished = !writer->error && out_file_commit(&writer->output, &writer->error);
    writer->is_writing = false;
    if (is_finished)
        return true;
    g_propagate_error(error, g_error_copy(writer->error));
    return false;
}
