#include "recording/clip.h"

#include "recording/record.h"

struct Clip {
    EventSink sink;
    GByteArray *records;
    RecordHistory history;
};

static bool accept_event(EventSink *sink, const Event *event)
{
    Clip *clip = (Clip *)sink;
    record_append(clip->records, &clip->history, event);
    return true;
}

Clip *clip_new(void)
{
    Clip *clip = g_new(Clip, 1);
    *clip = (Clip){.sink.accept = accept_event, .records = g_byte_array_new()};
    return clip;
}

void clip_free(Clip *clip)
{
    g_byte_array_unref(clip->records);
    g_free(clip);
}

EventSink *clip_sink(Clip *clip)
{
    return &clip->sink;
}

void clip_play(const Clip *clip, EventSink *sink)
{
    Cursor records = cursor_over(clip->records->data, clip->records->len);
    RecordHistory history = {0};
    for (const Event *event; records.left > 0;)
        if (record_read(&records, &history, &event) || !sink->accept(sink, event))
            return;
}
