#include "cli/watch/recorder.h"

#include "analysis/incidents/triggers.h"
#include "base/text.h"
#include "cli/common/message.h"
#include "cli/common/show.h"
#include "cli/watch/hook.h"
#include "cli/watch/segment_copier.h"
#include "recording/file_encoder.h"

#include <inttypes.h>

enum {
    LOOK_INTERVAL_PER_COST = 400 /* looking for incidents takes a quarter of a percent of a CPU */
};

struct Recorder {
    Hook *hook; /* NULL without --exec */
    Push *push; /* NULL without --push */
    Folder *folder;
    SegmentCopier *copier;
    Triggers *triggers;
    SegmentRing *ring; /* the latest snapshot, or NULL */
    bool is_behind;    /* the last write of a segment failed */
    bool wants_save;
    uint64_t next_look_ns;
};

Recorder *recorder_new(const RecorderOptions *options, GError **error)
{
    g_autoptr(Recorder) recorder = g_new0(Recorder, 1);
    if ((options->command && !(recorder->hook = hook_start(options->command, error))) ||
        (options->push.url && !(recorder->push = push_new(&options->push, &options->filter, error))) ||
        !(recorder->folder = folder_open(&options->folder, error)))
        return NULL;
    recorder->copier = segment_copier_new(recorder->folder);
    recorder->triggers = triggers_new(options->stall_ns, &options->filter, show_page());
    return g_steal_pointer(&recorder);
}

void recorder_free(Recorder *recorder)
{
    g_clear_pointer(&recorder->ring, segment_ring_free);
    g_clear_pointer(&recorder->triggers, triggers_free);
    g_clear_pointer(&recorder->copier, segment_copier_free);
    g_clear_pointer(&recorder->folder, folder_free);
    g_clear_pointer(&recorder->push, push_free);
    g_clear_pointer(&recorder->hook, hook_free);
    g_free(recorder);
}

uint64_t recorder_window_ns(const Recorder *recorder)
{
    return triggers_window_ns(recorder->triggers);
}

void recorder_request_save(Recorder *recorder)
{
    recorder->wants_save = true;
}

bool recorder_wants_cut(const Recorder *recorder)
{
    return folder_wants_cut(recorder->folder);
}

static void copy_segments(Recorder *recorder)
{
    g_autoptr(GError) error = NULL;
    bool is_written = segment_copier_update(recorder->copier, recorder->ring, &error);
    if (!is_written && !recorder->is_behind)
        message_print("%s. The watch goes on, and keeps trying.", error->message);
    else if (is_written && recorder->is_behind)
        message_print("the folder can be written again");
    recorder->is_behind = !is_written;
}

static void tell_left_out(uint64_t count)
{
    if (count)
        message_print("repeats that were not saved: %" PRIu64, count);
}

/* The finding is printed even if the file cannot be written. */
static void save(Recorder *recorder, const Incident *incident)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(FileEncoder) file = file_encoder_new();
    segment_ring_play_span(recorder->ring, incident->from_ns, incident->to_ns, &file->sink);
    g_autofree char *path =
        folder_save(recorder->folder, incident->trigger, incident->unix_time_ns, file->bytes, &error);
    tell_left_out(incident->left_out);
    fputs(incident->finding + strspn(incident->finding, "\n"), stdout);
    if (path) {
        g_autofree char *printable = text_printable(path);
        printf("Saved %s\n\n", printable);
    }
    fflush(stdout);
    if (!path || (recorder->hook && !hook_send(recorder->hook, path, &error)))
        message_print("%s", error->message);
}

static void look_for_incidents(Recorder *recorder, bool is_last, GPtrArray *incidents)
{
    uint64_t now_ns = segment_ring_end_ns(recorder->ring), cpu_ns = clock_thread_cpu_ns();
    if ((now_ns >= recorder->next_look_ns || is_last) &&
        triggers_look(recorder->triggers, recorder->ring, is_last, incidents))
        recorder->next_look_ns = now_ns + MIN((clock_thread_cpu_ns() - cpu_ns) * LOOK_INTERVAL_PER_COST,
                                              TRIGGERS_LONGEST_INTERVAL_NS);
}

static void react(Recorder *recorder, bool is_last)
{
    copy_segments(recorder);
    g_autoptr(GPtrArray) incidents = g_ptr_array_new_with_free_func((GDestroyNotify)incident_free);
    look_for_incidents(recorder, is_last, incidents);
    if (recorder->wants_save)
        g_ptr_array_add(incidents, triggers_signal(recorder->triggers, recorder->ring));
    recorder->wants_save = false;
    for (guint i = 0; i < incidents->len; i++)
        save(recorder, incidents->pdata[i]);
    if (recorder->push)
        push_update(recorder->push, recorder->ring, is_last);
}

void recorder_update(Recorder *recorder, SegmentRing *ring)
{
    g_clear_pointer(&recorder->ring, segment_ring_free);
    recorder->ring = ring;
    react(recorder, false);
}

bool recorder_finish(Recorder *recorder, GError **error)
{
    if (!recorder->ring)
        return true;
    react(recorder, true);
    tell_left_out(triggers_left_out(recorder->triggers));
    return segment_copier_update(recorder->copier, recorder->ring, error) &&
           segment_copier_finish(recorder->copier, error);
}
