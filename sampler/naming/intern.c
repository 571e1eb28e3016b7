#include "sampler/naming/intern.h"

#include "recording/fields.h"

#include <string.h>

struct Interner {
    EventSink *sink;
    bool sink_failed;
    GHashTable *ids[EVENT_TYPE_COUNT]; /* by a key that the table owns: text, or an InternKey */
};

/* The fields that identify a loop, a frame, a stack or a wait. */
typedef struct {
    uint32_t field[9];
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
        interner->ids[type] = type == EVENT_STRING || type == EVENT_MODULE
                                  ? g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)
                                  : g_hash_table_new_full(key_hash, key_equal, g_free, NULL);
    return interner;
}

void intern_free(Interner *interner)
{
    for (size_t type = 0; type < EVENT_TYPE_COUNT; type++)
        g_hash_table_unref(interner->ids[type]);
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
    GHashTable *table = interner->ids[event->type];
    *id = GPOINTER_TO_UINT(g_hash_table_lookup(table, key));
    if (*id == 0) {
        *id = g_hash_table_size(table) + 1;
        g_hash_table_insert(table, g_memdup2(key, key_size), GUINT_TO_POINTER(*id));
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
    return intern(interner, key, strlen(key) + 1, &event, &event.module.id);
}

LoopId intern_loop(Interner *interner, LoopEvent loop)
{
    InternKey key = {{loop.parent, loop.function, loop.module, loop.file, loop.first_line, loop.last_line,
                      (uint32_t)loop.address, (uint32_t)(loop.address >> 32)}};
    Event event = {.type = EVENT_LOOP, .loop = loop};
    return intern(interner, &key, sizeof key, &event, &event.loop.id);
}

FrameId intern_frame(Interner *interner, FrameEvent frame)
{
    InternKey key = {{frame.function, frame.module, frame.file, frame.line, frame.flags,
                      (uint32_t)frame.address, (uint32_t)(frame.address >> 32)}};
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
                      wait.holder_state, wait.resource_type, wait.peer}};
    Event event = {.type = EVENT_WAIT, .wait = wait};
    return intern(interner, &key, sizeof key, &event, &event.wait.id);
}

void intern_forget(Interner *interner)
{
    for (size_t type = 0; type < EVENT_TYPE_COUNT; type++)
        g_hash_table_remove_all(interner->ids[type]);
}
