#include "cli/record_sink.h"

#include "base/clock.h"
#include "cli/common/message.h"

#define ERASE_LINE "\r\033[K"

static void show_progress(const RecordSink *recording)
{
    if (!recording->shows_progress)
        return;
    g_autofree char *size = g_format_size(writer_size(recording->writer));
    g_autofree char *limit = g_strdup_printf(" of %g", (double)recording->duration_ns / NS_PER_S);
    fprintf(stderr, ERASE_LINE "Recording: %.0f%s s, %" G_GUINT64_FORMAT " samples, %s. Ctrl-C ends it.",
            (double)recording->time_ns / NS_PER_S, recording->duration_ns ? limit : "", recording->samples,
            size);
}

static bool accept_event(EventSink *sink, const Event *event)
{
    RecordSink *recording = (RecordSink *)sink;
    EventSink *file = writer_sink(recording->writer);
    if (!file->accept(file, event))
        return false;
    if (recording->profile)
        profile_sink(recording->profile)->accept(profile_sink(recording->profile), event);

    recording->samples += event->type == EVENT_SAMPLE;
    if (event->type == EVENT_NOTE && recording->prints_notes)
        g_ptr_array_add(recording->notes, g_strdup(event->note.text));
    if (event->type == EVENT_PROGRESS || event->type == EVENT_END)
        recording->time_ns = event->progress.time_ns;
    if (event->type == EVENT_PROGRESS || event->type == EVENT_START)
        show_progress(recording);
    return true;
}

void record_sink_open(RecordSink *recording)
{
    recording->sink.accept = accept_event;
    recording->notes = g_ptr_array_new_with_free_func(g_free);
}

void record_sink_close(RecordSink *recording)
{
    g_clear_pointer(&recording->notes, g_ptr_array_unref);
}

void record_sink_finish(RecordSink *recording)
{
    if (recording->shows_progress)
        fputs(ERASE_LINE, stderr);
    for (guint i = 0; i < recording->notes->len; i++)
        message_print("%s", (char *)recording->notes->pdata[i]);
}
