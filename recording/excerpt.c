#include "recording/excerpt.h"

#include "recording/fields.h"

enum {
    MAX_NOTES = 64 /* the latest */
};

typedef struct {
    Event event;
    bool is_needed;
    uint32_t new_id;
    GArray *samples; /* of a thread that has had any: SampleEvent, of which only the first may be early */
} Definition;

struct Excerpt {
    EventSink sink;
    uint64_t from_ns;
    uint64_t to_ns;
    GStringChunk *text;
    Event start;
    GArray *notes;          /* of Event */
    GArray *counts;         /* of Event: those that time_of_count knows */
    GPtrArray *definitions; /* as they came, so each is after those that it refers to */
    GPtrArray *by_id[EVENT_TYPE_COUNT];
};

static Definition *definition_of(const Excerpt *excerpt, EventType type, uint64_t id)
{
    return excerpt->by_id[type]->pdata[id - 1];
}

static Event copy_event(Excerpt *excerpt, const Event *event)
{
    Event copy = *event;
    FOR_EACH_FIELD (field, event->type)
        if (field->encoding == FIELD_TEXT)
            field_set_text(field, &copy, g_string_chunk_insert(excerpt->text, field_text(field, event)));
    return copy;
}

static void define(Excerpt *excerpt, const Event *event, uint64_t id)
{
    if (id > excerpt->by_id[event->type]->len) {
        Definition *definition = g_new0(Definition, 1);
        g_ptr_array_add(excerpt->by_id[event->type], definition);
        g_ptr_array_add(excerpt->definitions, definition);
    }
    definition_of(excerpt, event->type, id)->event = copy_event(excerpt, event);
}

static void add_sample(Excerpt *excerpt, const SampleEvent *sample)
{
    Definition *thread = definition_of(excerpt, EVENT_THREAD, sample->thread);
    if (!thread->samples)
        thread->samples = g_array_new(FALSE, FALSE, sizeof *sample);
    if (sample->time_ns <= excerpt->from_ns)
        g_array_set_size(thread->samples, 0);
    if (sample->time_ns <= excerpt->to_ns && (thread->samples->len > 0 || sample->state != SAMPLE_GONE))
        g_array_append_vals(thread->samples, sample, 1);
}

static uint64_t *time_of_count(Event *event)
{
    if (event->type == EVENT_CPU)
        return &event->cpu.time_ns;
    if (event->type == EVENT_BACKLOG)
        return &event->backlog.time_ns;
    if (event->type == EVENT_WAKEUP)
        return &event->wakeup.time_ns;
    if (event->type == EVENT_TASKS)
        return &event->tasks.time_ns;
    return event->type == EVENT_COUNT ? &event->count.time_ns : &event->coverage.time_ns;
}

static void add_count(Excerpt *excerpt, Event event)
{
    if (*time_of_count(&event) >= excerpt->from_ns && *time_of_count(&event) <= excerpt->to_ns)
        g_array_append_val(excerpt->counts, event);
}

static bool accept_event(EventSink *sink, const Event *event)
{
    Excerpt *excerpt = (Excerpt *)sink;
    const Field *own_id = fields_own_id(event->type);
    if (own_id)
        define(excerpt, event, field_number(own_id, event));
    else if (event->type == EVENT_SAMPLE)
        add_sample(excerpt, &event->sample);
    else if (event->type == EVENT_COUNT || event->type == EVENT_COVERAGE || event->type == EVENT_CPU ||
             event->type == EVENT_BACKLOG || event->type == EVENT_WAKEUP || event->type == EVENT_TASKS)
        add_count(excerpt, *event);
    else if (event->type == EVENT_NOTE)
        g_array_append_vals(excerpt->notes, (Event[]){copy_event(excerpt, event)}, 1);
    else if (event->type == EVENT_START)
        excerpt->start = copy_event(excerpt, event);
    return true;
}

static void definition_free(gpointer definition)
{
    g_clear_pointer(&((Definition *)definition)->samples, g_array_unref);
    g_free(definition);
}

Excerpt *excerpt_new(uint64_t from_ns, uint64_t to_ns)
{
    Excerpt *excerpt = g_new(Excerpt, 1);
    *excerpt = (Excerpt){
        .sink.accept = accept_event,
        .from_ns = from_ns,
        .to_ns = to_ns,
        .text = g_string_chunk_new(4096),
        .notes = g_array_new(FALSE, FALSE, sizeof(Event)),
        .counts = g_array_new(FALSE, FALSE, sizeof(Event)),
        .definitions = g_ptr_array_new_with_free_func(definition_free),
    };
    for (size_t type = 0; type < EVENT_TYPE_COUNT; type++)
        excerpt->by_id[type] = g_ptr_array_new();
    return excerpt;
}

void excerpt_free(Excerpt *excerpt)
{
    for (size_t type = 0; type < EVENT_TYPE_COUNT; type++)
        g_ptr_array_unref(excerpt->by_id[type]);
    g_ptr_array_unref(excerpt->definitions);
    g_array_unref(excerpt->notes);
    g_array_unref(excerpt->counts);
    g_string_chunk_free(excerpt->text);
    g_free(excerpt);
}

EventSink *excerpt_sink(Excerpt *excerpt)
{
    return &excerpt->sink;
}

static void mark_parts(Excerpt *excerpt, const Event *event)
{
    FOR_EACH_FIELD (field, event->type)
        if (field->refers_to && field_number(field, event))
            definition_of(excerpt, field->refers_to, field_number(field, event))->is_needed = true;
}

static void mark_needed(Excerpt *excerpt)
{
    for (guint i = 0; i < excerpt->counts->len; i++)
        mark_parts(excerpt, &g_array_index(excerpt->counts, Event, i));
    for (guint i = 0; i < excerpt->by_id[EVENT_THREAD]->len; i++) {
        const GArray *samples = definition_of(excerpt, EVENT_THREAD, i + 1)->samples;
        for (guint j = 0; samples && j < samples->len; j++)
            mark_parts(excerpt, &(Event){EVENT_SAMPLE, .sample = g_array_index(samples, SampleEvent, j)});
    }
    for (guint i = excerpt->definitions->len; i-- > 0;) {
        const Definition *definition = excerpt->definitions->pdata[i];
        if (definition->is_needed)
            mark_parts(excerpt, &definition->event);
    }
}

static void send_event(const Excerpt *excerpt, Event *event, EventSink *output)
{
    FOR_EACH_FIELD (field, event->type)
        if (field->refers_to && field_number(field, event))
            field_set_number(field, event,
                             definition_of(excerpt, field->refers_to, field_number(field, event))->new_id);
    output->accept(output, event);
}

/* In their order: the first thread names the profile, and the last process with a PID is the one that has it.
 */
static void send_definitions(Excerpt *excerpt, EventSink *output)
{
    uint32_t last_id[EVENT_TYPE_COUNT] = {0};
    for (guint i = 0; i < excerpt->definitions->len; i++) {
        Definition *definition = excerpt->definitions->pdata[i];
        if (!definition->is_needed)
            continue;
        definition->new_id = ++last_id[definition->event.type];
        field_set_number(fields_own_id(definition->event.type), &definition->event, definition->new_id);
        send_event(excerpt, &definition->event, output);
    }
}

static void scale_bookings(SampleEvent *sample, double share)
{
    uint64_t *bookings[] = {&sample->running_ns, &sample->runnable_ns, &sample->user_ns, &sample->system_ns};
    for (size_t i = 0; i < G_N_ELEMENTS(bookings); i++)
        *bookings[i] = (uint64_t)((double)*bookings[i] * share);
    /* One sleep has to stay, or two waits would pass for one. */
    sample->sleeps = MIN(sample->sleeps, (uint32_t)((double)(sample->sleeps - 1) * share) + 1);
}

/* A sample tells of the time since the one before, of which only a part may be after the origin. */
static void move_to_origin(SampleEvent *sample, const SampleEvent *previous, uint64_t origin_ns)
{
    if (sample->time_ns <= origin_ns) {
        sample->time_ns = origin_ns;
        sample->still_ns = 0;
        scale_bookings(sample, 0);
    } else if (previous && previous->time_ns < origin_ns) {
        uint64_t moved_ns = previous->time_ns + sample->still_ns;
        sample->still_ns = moved_ns - MIN(moved_ns, origin_ns);
        if (moved_ns < origin_ns)
            scale_bookings(sample,
                           (double)(sample->time_ns - origin_ns) / (double)(sample->time_ns - moved_ns));
    }
    sample->time_ns -= origin_ns;
}

static void send_samples(Excerpt *excerpt, const GArray *samples, uint64_t origin_ns, EventSink *output)
{
    for (guint i = 0; samples && i < samples->len; i++) {
        const SampleEvent *sample = &g_array_index(samples, SampleEvent, i);
        Event event = {EVENT_SAMPLE, .sample = *sample};
        move_to_origin(&event.sample, i > 0 ? sample - 1 : NULL, origin_ns);
        send_event(excerpt, &event, output);
    }
}

void excerpt_send(Excerpt *excerpt, uint64_t origin_ns, EventSink *output)
{
    excerpt->start.start.unix_time_ns += origin_ns;
    output->accept(output, &excerpt->start);
    for (guint i = MAX(excerpt->notes->len, MAX_NOTES) - MAX_NOTES; i < excerpt->notes->len; i++)
        output->accept(output, &g_array_index(excerpt->notes, Event, i));
    mark_needed(excerpt);
    send_definitions(excerpt, output);
    for (ThreadId id = 1; id <= excerpt->by_id[EVENT_THREAD]->len; id++)
        send_samples(excerpt, definition_of(excerpt, EVENT_THREAD, id)->samples, origin_ns, output);
    for (guint i = 0; i < excerpt->counts->len; i++) {
        Event *count = &g_array_index(excerpt->counts, Event, i);
        *time_of_count(count) -= origin_ns;
        send_event(excerpt, count, output);
    }
}
