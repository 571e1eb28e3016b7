#include "recording/facts.h"

#include "recording/fields.h"

#include <string.h>

#define FOR_EACH_FIELD(type)                                                                                 \
    for (const Field *field = fields_of(type).fields, *end = field + fields_of(type).count; field < end;     \
         field++)

struct Facts {
    GHashTable *by_id[EVENT_TYPE_COUNT]; /* each entry is a user of its fact */
    GHashTable *shared;
};

struct Retelling {
    EventSink *sink;
    GHashTable *ids; /* by fact */
    uint32_t last_id[EVENT_TYPE_COUNT];
};

/* A definition's own id is its first field. */
static const Field *id_field(EventType type)
{
    return fields_of(type).fields;
}

static guint fact_hash(gconstpointer key)
{
    const Fact *fact = key;
    uint64_t hash = fact->event.type;
    FOR_EACH_FIELD (fact->event.type)
        hash = hash * 65599 + (field->encoding == FIELD_TEXT ? g_str_hash(field_text(field, &fact->event))
                                                             : field_number(field, &fact->event));
    for (guint i = 0; i < fact->part_count; i++)
        hash = hash * 65599 + GPOINTER_TO_SIZE(fact->parts[i]);
    return (guint)(hash ^ hash >> 32);
}

static gboolean fact_equal(gconstpointer first, gconstpointer second)
{
    const Fact *a = first, *b = second;
    if (a->event.type != b->event.type || memcmp(a->parts, b->parts, a->part_count * sizeof *a->parts) != 0)
        return false;
    FOR_EACH_FIELD (a->event.type)
        if (field->encoding == FIELD_TEXT
                ? !g_str_equal(field_text(field, &a->event), field_text(field, &b->event))
                : field_number(field, &a->event) != field_number(field, &b->event))
            return false;
    return true;
}

static Fact *find(const Facts *facts, EventType type, uint64_t id)
{
    return g_hash_table_lookup(facts->by_id[type], GSIZE_TO_POINTER(id));
}

static Fact *use(Fact *fact)
{
    if (fact)
        fact->users++;
    return fact;
}

Fact *facts_hold(Facts *facts, const Event *event)
{
    guint part_count = 0;
    FOR_EACH_FIELD (event->type)
        part_count += field->refers_to != 0;
    Fact *fact = g_malloc(sizeof *fact + part_count * sizeof *fact->parts);
    *fact = (Fact){.event = *event, .users = 1};
    FOR_EACH_FIELD (event->type) {
        if (field->encoding == FIELD_TEXT) {
            field_set_text(field, &fact->event, g_strdup(field_text(field, event)));
        } else if (field->refers_to) {
            fact->parts[fact->part_count++] = use(find(facts, field->refers_to, field_number(field, event)));
            field_set_number(field, &fact->event, 0);
        }
    }
    return fact;
}

/* Without recursion, since a stack may be 32,768 facts deep. */
void facts_release(Facts *facts, Fact *fact)
{
    if (--fact->users > 0)
        return;
    GQueue unused = G_QUEUE_INIT;
    for (; fact; fact = g_queue_pop_head(&unused)) {
        if (fact->is_shared)
            g_hash_table_remove(facts->shared, fact);
        for (guint i = 0; i < fact->part_count; i++)
            if (fact->parts[i] && --fact->parts[i]->users == 0)
                g_queue_push_head(&unused, fact->parts[i]);
        FOR_EACH_FIELD (fact->event.type)
            if (field->encoding == FIELD_TEXT)
                g_free((char *)field_text(field, &fact->event));
        g_free(fact);
    }
}

/* Two threads may be alike in everything and still be two, and either may be renamed. */
static bool has_identity(const Fact *fact)
{
    const Fact *process = fact->event.type == EVENT_THREAD ? fact->parts[0] : fact;
    return process && process->event.type == EVENT_PROCESS &&
           !(process->event.process.flags & PROCESS_OUTSIDE);
}

/* Takes the fact, and returns it or its equal. */
static Fact *share(Facts *facts, Fact *fact)
{
    Fact *equal = use(g_hash_table_lookup(facts->shared, fact));
    if (equal) {
        facts_release(facts, fact);
        return equal;
    }
    fact->is_shared = true;
    g_hash_table_add(facts->shared, fact);
    return fact;
}

void facts_define(Facts *facts, const Event *event)
{
    uint64_t id = field_number(id_field(event->type), event);
    Fact *fact = facts_hold(facts, event);
    field_set_number(id_field(event->type), &fact->event, 0);

    Fact *renamed = find(facts, event->type, id);
    if (!renamed) {
        g_hash_table_insert(facts->by_id[event->type], GSIZE_TO_POINTER(id),
                            has_identity(fact) ? fact : share(facts, fact));
        return;
    }
    if (!renamed->is_shared) {
        Event earlier = renamed->event;
        renamed->event = fact->event;
        fact->event = earlier;
    }
    facts_release(facts, fact);
}

void facts_forget(Facts *facts, const ThreadId *living, uint32_t count)
{
    g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < count; i++) {
        Fact *thread = find(facts, EVENT_THREAD, living[i]);
        g_hash_table_add(kept, thread);
        g_hash_table_add(kept, thread->parts[0]);
    }
    for (size_t type = 0; type < EVENT_TYPE_COUNT; type++) {
        GHashTableIter entries;
        g_hash_table_iter_init(&entries, facts->by_id[type]);
        for (gpointer fact; g_hash_table_iter_next(&entries, NULL, &fact);) {
            if (!g_hash_table_contains(kept, fact)) {
                g_hash_table_iter_remove(&entries);
                facts_release(facts, fact);
            }
        }
    }
}

Facts *facts_new(void)
{
    Facts *facts = g_new(Facts, 1);
    for (size_t type = 0; type < EVENT_TYPE_COUNT; type++)
        facts->by_id[type] = g_hash_table_new(NULL, NULL);
    facts->shared = g_hash_table_new(fact_hash, fact_equal);
    return facts;
}

void facts_free(Facts *facts)
{
    facts_forget(facts, NULL, 0);
    for (size_t type = 0; type < EVENT_TYPE_COUNT; type++)
        g_hash_table_unref(facts->by_id[type]);
    g_hash_table_unref(facts->shared);
    g_free(facts);
}

Retelling *retelling_new(EventSink *sink)
{
    Retelling *retelling = g_new(Retelling, 1);
    *retelling = (Retelling){.sink = sink, .ids = g_hash_table_new(NULL, NULL)};
    return retelling;
}

void retelling_free(Retelling *retelling)
{
    g_hash_table_unref(retelling->ids);
    g_free(retelling);
}

static uint32_t new_id(const Retelling *retelling, const Fact *fact)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(retelling->ids, fact));
}

static Fact *undefined_part(const Retelling *retelling, const Fact *fact)
{
    for (guint i = 0; i < fact->part_count; i++)
        if (fact->parts[i] && !new_id(retelling, fact->parts[i]))
            return fact->parts[i];
    return NULL;
}

static Event with_new_ids(const Retelling *retelling, const Fact *fact)
{
    Event event = fact->event;
    Fact *const *part = fact->parts;
    FOR_EACH_FIELD (event.type)
        if (field->refers_to)
            field_set_number(field, &event, new_id(retelling, *part++));
    return event;
}

void retelling_define(Retelling *retelling, const Fact *fact)
{
    GQueue waiting = G_QUEUE_INIT;
    while (fact && !new_id(retelling, fact)) {
        const Fact *part = undefined_part(retelling, fact);
        if (part) {
            g_queue_push_head(&waiting, (Fact *)fact);
            fact = part;
            continue;
        }
        Event event = with_new_ids(retelling, fact);
        uint32_t id = ++retelling->last_id[event.type];
        field_set_number(id_field(event.type), &event, id);
        g_hash_table_insert(retelling->ids, (Fact *)fact, GUINT_TO_POINTER(id));
        retelling->sink->accept(retelling->sink, &event);
        fact = g_queue_pop_head(&waiting);
    }
}

Event retelling_event(Retelling *retelling, const Fact *fact)
{
    for (guint i = 0; i < fact->part_count; i++)
        retelling_define(retelling, fact->parts[i]);
    return with_new_ids(retelling, fact);
}
