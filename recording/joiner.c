#include "recording/joiner.h"

#include "recording/record.h"

struct Joiner {
    EventSink sink;
    EventSink *output;
    bool has_started;
    bool in_recap;                      /* of a segment other than the first */
    GArray *new_ids[EVENT_TYPE_COUNT];  /* uint32_t, by the current segment's id */
    uint32_t last_id[EVENT_TYPE_COUNT]; /* of the output, as are the ids below */
    GHashTable *ids;                    /* by the record of what identifies a definition */
    GHashTable *outside_processes;
    GHashTable *seen;      /* the ids of profiled processes and threads since the last gap, by resume_key */
    GHashTable *resumable; /* the same before that gap, until each is met again */
    RecordHistory history;
};

static uint32_t *new_id(Joiner *joiner, EventType type, uint64_t id)
{
    GArray *ids = joiner->new_ids[type];
    if (id >= ids->len)
        g_array_set_size(ids, id + 1);
    return &g_array_index(ids, uint32_t, id);
}

static bool is_profiled(const Joiner *joiner, const Event *event)
{
    if (event->type == EVENT_THREAD)
        return !g_hash_table_contains(joiner->outside_processes, GUINT_TO_POINTER(event->thread.process));
    return event->type == EVENT_PROCESS && !(event->process.flags & PROCESS_OUTSIDE);
}

/* A profiled process or thread is known by its PID or TID, and anything else by all of its fields. */
static GBytes *identity_of(Joiner *joiner, Event event)
{
    if (is_profiled(joiner, &event))
        event =
            event.type == EVENT_PROCESS
                ? (Event){EVENT_PROCESS, .process.pid = event.process.pid}
                : (Event){EVENT_THREAD, .thread = {.process = event.thread.process, .tid = event.thread.tid}};
    field_set_number(fields_own_id(event.type), &event, 0);
    GByteArray *record = g_byte_array_new();
    joiner->history.previous[event.type] = (Event){0};
    record_append(record, &joiner->history, &event);
    return g_byte_array_free_to_bytes(record);
}

static GHashTable *id_table_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

/* Over a gap a PID may have been reused unseen, so the name has to match too. */
static char *resume_key(const Event *event)
{
    return event->type == EVENT_PROCESS ? g_strdup_printf("%u %s", event->process.pid, event->process.name)
                                        : g_strdup_printf("%u/%u", event->thread.process, event->thread.tid);
}

/* The id that a process or thread had before the last gap, or 0. */
static uint32_t resume(Joiner *joiner, const char *key)
{
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(joiner->resumable, key));
    g_hash_table_remove(joiner->resumable, key);
    return id;
}

/* Gives the event its new id. False if the output has no need of it. */
static bool define(Joiner *joiner, Event *event)
{
    const Field *own_id = fields_own_id(event->type);
    uint32_t *id = new_id(joiner, event->type, field_number(own_id, event));
    GBytes *identity = identity_of(joiner, *event);
    /* Outside a recap, a known PID or TID with a new id has been reused, or has called exec. */
    if (!*id && (joiner->in_recap || !is_profiled(joiner, event)))
        *id = GPOINTER_TO_UINT(g_hash_table_lookup(joiner->ids, identity));
    char *key = is_profiled(joiner, event) ? resume_key(event) : NULL;
    if (!*id && key)
        *id = resume(joiner, key);
    bool is_new = !*id;
    if (is_new)
        *id = ++joiner->last_id[event->type];
    if (key)
        g_hash_table_insert(joiner->seen, key, GUINT_TO_POINTER(*id));
    g_hash_table_insert(joiner->ids, identity, GUINT_TO_POINTER(*id));
    if (event->type == EVENT_PROCESS && !is_profiled(joiner, event))
        g_hash_table_add(joiner->outside_processes, GUINT_TO_POINTER(*id));
    field_set_number(own_id, event, *id);
    return is_new || event->type == EVENT_PROCESS || event->type == EVENT_THREAD; /* these can be renamed */
}

static bool accept_event(EventSink *sink, const Event *original)
{
    Joiner *joiner = (Joiner *)sink;
    if (original->type == EVENT_START) {
        joiner->in_recap = joiner->has_started;
        joiner->has_started = true;
        for (size_t type = 0; type < EVENT_TYPE_COUNT; type++)
            g_array_set_size(joiner->new_ids[type], 0);
    }
    Event event = *original;
    FOR_EACH_FIELD (field, event.type)
        if (field->refers_to)
            field_set_number(field, &event, *new_id(joiner, field->refers_to, field_number(field, &event)));
    bool is_needed = fields_own_id(event.type) ? define(joiner, &event) : !joiner->in_recap;
    if (event.type == EVENT_PROGRESS)
        joiner->in_recap = false;
    return !is_needed || joiner->output->accept(joiner->output, &event);
}

Joiner *joiner_new(EventSink *output)
{
    Joiner *joiner = g_new(Joiner, 1);
    *joiner = (Joiner){
        .sink.accept = accept_event,
        .output = output,
        .ids = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
        .outside_processes = g_hash_table_new(NULL, NULL),
        .seen = id_table_new(),
        .resumable = id_table_new(),
    };
    for (size_t type = 0; type < EVENT_TYPE_COUNT; type++)
        joiner->new_ids[type] = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    return joiner;
}

void joiner_free(Joiner *joiner)
{
    for (size_t type = 0; type < EVENT_TYPE_COUNT; type++)
        g_array_unref(joiner->new_ids[type]);
    g_hash_table_unref(joiner->ids);
    g_hash_table_unref(joiner->outside_processes);
    g_hash_table_unref(joiner->seen);
    g_hash_table_unref(joiner->resumable);
    g_free(joiner);
}

EventSink *joiner_sink(Joiner *joiner)
{
    return &joiner->sink;
}

void joiner_note_gap(Joiner *joiner)
{
    joiner->has_started = false;
    g_hash_table_unref(joiner->resumable);
    joiner->resumable = joiner->seen;
    joiner->seen = id_table_new();
}
