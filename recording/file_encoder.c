#include "recording/file_encoder.h"

#include "recording/chunk.h"
#include "recording/progress.h"

static void end_chunk(FileEncoder *encoder)
{
    chunk_append(encoder->bytes, encoder->chunk_number++, encoder->records->data, encoder->records->len);
    g_byte_array_set_size(encoder->records, 0);
    encoder->history = (RecordHistory){0};
}

static void start_file(FileEncoder *encoder, StartEvent *start)
{
    start->unix_time_ns += encoder->origin.time_ns;
    start->flags |= START_BY_WATCH | (encoder->continues ? START_CONTINUES : 0);
    encoder->chunk_number = 0;
    chunk_append_file_header(encoder->bytes);
}

/* A thread's first new sample keeps its `still_ns`, which may reach back before the origin. Readers cut it to
 * fit, and segments that are joined need all of it. */
static bool accept_event(EventSink *sink, const Event *original)
{
    FileEncoder *encoder = (FileEncoder *)sink;
    Event event = *original;
    const Field *time = encoder->time_fields[event.type];
    bool has_totals = event.type == EVENT_PROGRESS || event.type == EVENT_END;
    if (event.type == EVENT_START)
        start_file(encoder, &event.start);
    else if (has_totals)
        event.progress = progress_between(&encoder->origin, &original->progress);
    else if (time)
        field_set_number(time, &event,
                         MAX(field_number(time, &event), encoder->origin.time_ns) - encoder->origin.time_ns);
    record_append(encoder->records, &encoder->history, &event);
    if (has_totals || encoder->records->len >= CHUNK_FULL_SIZE)
        end_chunk(encoder);
    return true;
}

FileEncoder *file_encoder_new(void)
{
    FileEncoder *encoder = g_new0(FileEncoder, 1);
    encoder->sink.accept = accept_event;
    encoder->bytes = g_byte_array_new();
    encoder->records = g_byte_array_new();
    for (EventType type = EVENT_START; (int)type < EVENT_TYPE_COUNT; type++)
        encoder->time_fields[type] = fields_time(type);
    return encoder;
}

void file_encoder_free(FileEncoder *encoder)
{
    g_byte_array_unref(encoder->bytes);
    g_byte_array_unref(encoder->records);
    g_free(encoder);
}
