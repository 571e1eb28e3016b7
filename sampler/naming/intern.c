#include "sampler/naming/intern.h"

#include "base/cache.h"
#include "recording/fields.h"

#include <string.h>

enum {
    MAX_UNAGED_ENTRIES = 4096
};

struct Interner {
    EventSink *sink;
    bool sink_failed;
    uint32_t last_id[EVENT_TYPE_COUNT];
    GHashTable *entries[EVENT_TYPE_COUNT]; /* InternEntry, by its key */
    GHashTable *lasting_ids;               /* of modules and loops, by a digest of what identifies them */
};

typedef struct {
    CacheMark mark;
    uint32_t id;
    char key[]; /* text, or an InternKey */
} InternEntry;

/* The fields that identify a frame, a stack or a wait. */
typedef struct {
    uint32_t field[11];
} InternKey;

static guint key_hash(gconstpointer pointer)
{
    const InternKey *key = pointer;
    uint64_t hash = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(key->field); i++)
        hash = (hash + key->field[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return (guint)(hash >> 32);
}

static gboolean key_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(InternKey)) == 0;
}

Interner *intern_new(EventSink *sink)
{
    Interner *interner = g_new0(Interner, 1);
    interner->sink = sink;
    for (size_t type = 0; type < EVENT_TYPE_COUNT; type++)
        interner->entries[type] = type == EVENT_STRING
                                      ? g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free)
                                      : g_hash_table_new_full(key_hash, key_equal, NULL, g_free);
    interner->lasting_ids = g_hash_table_new(NULL, NULL);
    return interner;
}

void intern_free(Interner *interner)
{
    for (size_t type = 0; type < EVENT_TYPE_COUNT; type++)
        g_hash_table_unref(interner->entries[type]);
    g_hash_table_unref(interner->lasting_ids);
    g_free(interner);
}

void intern_send(Interner *interner, const Event *event)
{
    if (!interner->sink_failed)
        interner->sink_failed = !interner->sink->accept(interner->sink, event);
}

bool intern_sink_failed(const Interner *interner)
{
    return interner->sink_failed;
}

/* `id` points into `event`, which is sent if the key is new. */
static uint32_t intern(Interner *interner, const void *key, size_t key_size, Event *event, uint32_t *id)
{
    GHashTable *table = interner->entries[event->type];
    InternEntry *entry = g_hash_table_lookup(table, key);
    if (!entry) {
        entry = g_malloc(sizeof *entry + key_size);
        entry->id = *id = ++interner->last_id[event->type];
        g_hash_table_insert(table, memcpy(entry->key, key, key_size), entry);
        intern_send(interner, event);
    }
    entry->mark.is_used = true;
    return entry->id;
}

static uint64_t fnv1a_64(const char *text)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *text; text++)
        hash = (hash ^ (uint8_t)*text) * UINT64_C(0x100000001b3);
    return hash;
}

/* A reader tells modules and loops apart by their ids, so those are never aged. Each costs a few bytes. */
static uint32_t intern_for_good(Interner *interner, const char *key, Event *event, uint32_t *id)
{
    gpointer short_key = GSIZE_TO_POINTER(fnv1a_64(key));
    *id = GPOINTER_TO_UINT(g_hash_table_lookup(interner->lasting_ids, short_key));
    if (*id == 0) {
        *id = ++interner->last_id[event->type];
        g_hash_table_insert(interner->lasting_ids, short_key, GUINT_TO_POINTER(*id));
        intern_send(interner, event);
    }
    return *id;
}

StringId intern_string(Interner *interner, const char *text)
{
    if (!text || !*text)
        return 0;
    g_autofree char *cut = strlen(text) >= EVENT_MAX_TEXT ? g_strndup(text, EVENT_MAX_TEXT - 1) : NULL;
    Event event = {.type = EVENT_STRING, .string.text = cut ? cut : text};
    return intern(interner, event.string.text, strlen(event.string.text) + 1, &event, &event.string.id);
}

ModuleId intern_module(Interner *interner, ModuleEvent module)
{
    g_autofree char *key = g_strjoin("\n", module.build_id, module.name, module.path, NULL);
    Event event = {.type = EVENT_MODULE, .module = module};
    return intern_for_good(interner, key, &event, &event.module.id);
}

LoopId intern_loop(Interner *interner, LoopEvent loop, const char *function, const char *file)
{
    loop.function = intern_string(interner, function);
    loop.file = intern_string(interner, file);
    g_autofree char *key =
        g_strdup_printf("loop %u %u %u %u %" G_GUINT64_FORMAT " %s\n%s", loop.parent, loop.module,
                        loop.first_line, loop.last_line, loop.address, function ?: "", file ?: "");
    Event event = {.type = EVENT_LOOP, .loop = loop};
    return intern_for_good(interner, key, &event, &event.loop.id);
}

FrameId intern_frame(Interner *interner, FrameEvent frame)
{
    InternKey key = {{frame.function, frame.module, frame.file, frame.line, frame.flags,
                      (uint32_t)frame.address, (uint32_t)(frame.address >> 32), frame.language}};
    Event event = {.type = EVENT_FRAME, .frame = frame};
    return intern(interner, &key, sizeof key, &event, &event.frame.id);
}

StackId intern_stack(Interner *interner, StackId caller, FrameId frame)
{
    InternKey key = {{caller, frame}};
    Event event = {.type = EVENT_STACK, .stack = {.caller = caller, .frame = frame}};
    return intern(interner, &key, sizeof key, &event, &event.stack.id);
}

WaitId intern_wait(Interner *interner, WaitEvent wait)
{
    InternKey key = {{wait.kind, wait.flags, wait.syscall, wait.wchan, wait.resource, wait.holder,
                      wait.holder_state, wait.resource_type, wait.peer, wait.event, wait.holder_wait}};
    Event event = {.type = EVENT_WAIT, .wait = wait};
    return intern(interner, &key, sizeof key, &event, &event.wait.id);
}

void intern_age(Interner *interner)
{
    size_t count = 0;
    for (size_t type = 0; type < EVENT_TYPE_COUNT; type++)
        count += g_hash_table_size(interner->entries[type]);
    for (size_t type = 0; type < EVENT_TYPE_COUNT && count > MAX_UNAGED_ENTRIES; type++)
        cache_age(interner->entries[type]);
}

void intern_forget(Interner *interner)
{
    for (size_t type = 0; type < EVENT_TYPE_COUNT; type++) {
        g_hash_table_remove_all(interner->entries[type]);
        interner->last_id[type] = 0;
    }
    g_hash_table_remove_all(interner->lasting_ids);
}
