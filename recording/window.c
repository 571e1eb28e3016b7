#include "recording/window.h"

#include "recording/facts.h"

enum {
    MAX_NOTES = 64 /* the latest */
};

/* One thread's samples, oldest first. Only the first may be from before the window. */
typedef struct {
    const Fact *thread;
    ThreadId id;
    GQueue samples;
} Track;

struct Window {
    EventSink sink;
    uint64_t length_ns;
    Facts *facts;
    Fact *start;
    GQueue notes;     /* of Fact */
    GQueue counts;    /* of Fact: COUNT, COVERAGE and CPU, as they came */
    GArray *progress; /* of ProgressEvent, from the window's beginning to its end */
    GQueue tracks;    /* by id */
    GHashTable *tracks_by_thread;
};

static const ProgressEvent *progress_at(const Window *window, guint index)
{
    return &g_array_index(window->progress, ProgressEvent, index);
}

static const SampleEvent *sample_in(const GList *link)
{
    return &((const Fact *)link->data)->event.sample;
}

static Track *add_track(Window *window, Fact *thread, ThreadId id)
{
    Track *track = g_memdup2(&(Track){.thread = thread, .id = id}, sizeof *track);
    g_hash_table_insert(window->tracks_by_thread, thread, track);
    GList *before = window->tracks.tail;
    while (before && ((const Track *)before->data)->id > id)
        before = before->prev;
    g_queue_insert_after(&window->tracks, before, track);
    return track;
}

static void add_sample(Window *window, const Event *event)
{
    Fact *sample = facts_hold(window->facts, event);
    Fact *thread = sample->parts[0];
    Track *track = g_hash_table_lookup(window->tracks_by_thread, thread);
    if (!track)
        track = add_track(window, thread, event->sample.thread);
    g_queue_push_tail(&track->samples, sample);
}

static void add_note(Window *window, const Event *event)
{
    g_queue_push_tail(&window->notes, facts_hold(window->facts, event));
    if (window->notes.length > MAX_NOTES)
        facts_release(window->facts, g_queue_pop_head(&window->notes));
}

static bool is_past(const GList *link, uint64_t begin_ns)
{
    return sample_in(link)->state == SAMPLE_GONE ||
           (link->next && sample_in(link->next)->time_ns <= begin_ns);
}

static void drop_past_samples(Window *window)
{
    uint64_t begin_ns = progress_at(window, 0)->time_ns;
    for (GList *link = window->tracks.head, *next; link; link = next) {
        next = link->next;
        Track *track = link->data;
        while (track->samples.head && is_past(track->samples.head, begin_ns))
            facts_release(window->facts, g_queue_pop_head(&track->samples));
        if (!track->samples.head) {
            g_hash_table_remove(window->tracks_by_thread, track->thread);
            g_queue_delete_link(&window->tracks, link);
        }
    }
}

static uint64_t *time_of_count(Event *event)
{
    if (event->type == EVENT_CPU)
        return &event->cpu.time_ns;
    return event->type == EVENT_COUNT ? &event->count.time_ns : &event->coverage.time_ns;
}

static void drop_past_counts(Window *window)
{
    for (Fact *oldest; (oldest = g_queue_peek_head(&window->counts)) &&
                       *time_of_count(&oldest->event) < progress_at(window, 0)->time_ns;)
        facts_release(window->facts, g_queue_pop_head(&window->counts));
}

static void slide(Window *window, ProgressEvent latest)
{
    g_array_append_val(window->progress, latest);
    while (window->progress->len > 2 &&
           (progress_at(window, 0)->time_ns + progress_at(window, 1)->time_ns) / 2 + window->length_ns <
               latest.time_ns)
        g_array_remove_index(window->progress, 0);
    drop_past_samples(window);
    drop_past_counts(window);
}

static bool accept_event(EventSink *sink, const Event *event)
{
    Window *window = (Window *)sink;
    switch (event->type) {
    case EVENT_START:
        window->start = facts_hold(window->facts, event);
        break;
    case EVENT_SAMPLE:
        add_sample(window, event);
        break;
    case EVENT_COUNT:
    case EVENT_COVERAGE:
    case EVENT_CPU:
        g_queue_push_tail(&window->counts, facts_hold(window->facts, event));
        break;
    case EVENT_NOTE:
        add_note(window, event);
        break;
    case EVENT_PROGRESS:
    case EVENT_END:
        slide(window, event->progress);
        break;
    case EVENT_STRING:
    case EVENT_MODULE:
    case EVENT_LOOP:
    case EVENT_FRAME:
    case EVENT_STACK:
    case EVENT_PROCESS:
    case EVENT_THREAD:
    case EVENT_WAIT:
    case EVENT_COUNTER:
        facts_define(window->facts, event);
        break;
    }
    return true;
}

static void forget(EventSink *sink, const ThreadId *living, uint32_t count)
{
    facts_forget(((Window *)sink)->facts, living, count);
}

Window *window_new(uint64_t length_ns)
{
    Window *window = g_new(Window, 1);
    *window = (Window){
        .sink = {.accept = accept_event, .forget = forget},
        .length_ns = length_ns,
        .facts = facts_new(),
        .progress = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(ProgressEvent)), 1),
        .tracks_by_thread = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    return window;
}

static void release_all(Facts *facts, GQueue *queue)
{
    for (Fact *fact; (fact = g_queue_pop_head(queue));)
        facts_release(facts, fact);
}

void window_free(Window *window)
{
    for (Track *track; (track = g_queue_pop_head(&window->tracks));)
        release_all(window->facts, &track->samples);
    release_all(window->facts, &window->notes);
    release_all(window->facts, &window->counts);
    if (window->start)
        facts_release(window->facts, window->start);
    g_hash_table_unref(window->tracks_by_thread);
    g_array_unref(window->progress);
    facts_free(window->facts);
    g_free(window);
}

EventSink *window_sink(Window *window)
{
    return &window->sink;
}

static void scale_bookings(SampleEvent *sample, double share)
{
    uint64_t *bookings[] = {&sample->running_ns, &sample->runnable_ns, &sample->user_ns, &sample->system_ns};
    for (size_t i = 0; i < G_N_ELEMENTS(bookings); i++)
        *bookings[i] = (uint64_t)((double)*bookings[i] * share);
}

/* A sample tells of the time since the one before, of which only a part may be in the window. */
static void cut_to_window(SampleEvent *sample, const SampleEvent *previous, uint64_t begin_ns)
{
    if (sample->time_ns <= begin_ns) {
        sample->time_ns = begin_ns;
        sample->still_ns = 0;
        scale_bookings(sample, 0);
    } else if (previous && previous->time_ns < begin_ns) {
        uint64_t moved_ns = previous->time_ns + sample->still_ns;
        sample->still_ns = moved_ns - MIN(moved_ns, begin_ns);
        if (moved_ns < begin_ns)
            scale_bookings(sample,
                           (double)(sample->time_ns - begin_ns) / (double)(sample->time_ns - moved_ns));
    }
    sample->time_ns -= begin_ns;
}

static void retell_samples(const Window *window, Retelling *retelling, EventSink *sink, uint64_t begin_ns,
                           uint64_t end_ns)
{
    /* The threads keep their order, since the first one names the profile. */
    for (const GList *track = window->tracks.head; track; track = track->next)
        retelling_define(retelling, ((const Track *)track->data)->thread);
    for (const GList *track = window->tracks.head; track; track = track->next) {
        const GList *link = ((const Track *)track->data)->samples.head;
        for (; link && sample_in(link)->time_ns <= end_ns; link = link->next) {
            Event event = retelling_event(retelling, link->data);
            cut_to_window(&event.sample, link->prev ? sample_in(link->prev) : NULL, begin_ns);
            sink->accept(sink, &event);
        }
    }
}

static void retell_counts(const Window *window, Retelling *retelling, EventSink *sink, uint64_t begin_ns,
                          uint64_t end_ns)
{
    for (const GList *link = window->counts.head; link; link = link->next) {
        uint64_t time_ns = *time_of_count(&((Fact *)link->data)->event);
        if (time_ns < begin_ns || time_ns > end_ns)
            continue;
        Event event = retelling_event(retelling, link->data);
        *time_of_count(&event) -= begin_ns;
        sink->accept(sink, &event);
    }
}

void window_retell(const Window *window, EventSink *sink)
{
    const ProgressEvent *first = progress_at(window, 0),
                        *last = progress_at(window, window->progress->len - 1);
    Event start = window->start->event;
    start.start.unix_time_ns += first->time_ns;
    sink->accept(sink, &start);
    for (const GList *note = window->notes.head; note; note = note->next)
        sink->accept(sink, &((const Fact *)note->data)->event);
    g_autoptr(Retelling) retelling = retelling_new(sink);
    retell_samples(window, retelling, sink, first->time_ns, last->time_ns);
    retell_counts(window, retelling, sink, first->time_ns, last->time_ns);

    ProgressEvent totals = {
        .time_ns = last->time_ns - first->time_ns,
        .ticks = last->ticks - first->ticks,
        .stops = last->stops - first->stops,
        .disturbed_calls = last->disturbed_calls - first->disturbed_calls,
        .flags = first->time_ns ? last->flags & ~PROGRESS_WHOLE_COMMAND : last->flags,
    };
    totals.paused_ns = MIN(last->paused_ns - first->paused_ns, totals.time_ns);
    sink->accept(sink, &(Event){.type = EVENT_END, .progress = totals});
}
