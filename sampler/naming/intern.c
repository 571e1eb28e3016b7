#include "sampler/naming/intern.h"

#include <string.h>

/* Every table maps a key that it owns to an id. */
struct Catalog {
    EventSink *sink;
    bool sink_failed;
    GHashTable *strings;
    GHashTable *modules;
    GHashTable *loops;
    GHashTable *frames;
    GHashTable *stacks;
    GHashTable *waits;
};

/* The fields that identify a loop, a frame, a stack or a wait. */
typedef struct {
    uint32_t field[8];
} Key;

static guint key_hash(gconstpointer pointer)
{
    const Key *key = pointer;
    uint64_t hash = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(key->field); i++)
        hash = (hash + key->field[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return (guint)(hash >> 32);
}

static gboolean key_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(Key)) == 0;
}

Catalog *catalog_new(EventSink *sink)
{
    Catalog *catalog = g_new(Catalog, 1);
    *catalog = (Catalog){
        .sink = sink,
        .strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .loops = g_hash_table_new_full(key_hash, key_equal, g_free, NULL),
        .frames = g_hash_table_new_full(key_hash, key_equal, g_free, NULL),
        .stacks = g_hash_table_new_full(key_hash, key_equal, g_free, NULL),
        .waits = g_hash_table_new_full(key_hash, key_equal, g_free, NULL),
    };
    return catalog;
}

void catalog_free(Catalog *catalog)
{
    g_hash_table_unref(catalog->strings);
    g_hash_table_unref(catalog->modules);
    g_hash_table_unref(catalog->loops);
    g_hash_table_unref(catalog->frames);
    g_hash_table_unref(catalog->stacks);
    g_hash_table_unref(catalog->waits);
    g_free(catalog);
}

void catalog_send(Catalog *catalog, const Event *event)
{
    if (!catalog->sink_failed)
        catalog->sink_failed = !catalog->sink->accept(catalog->sink, event);
}

bool catalog_sink_failed(const Catalog *catalog)
{
    return catalog->sink_failed;
}

/* `id` points into `event`, which is sent if the key is new. */
static uint32_t intern(Catalog *catalog, GHashTable *table, const void *key, size_t key_size, Event *event,
                       uint32_t *id)
{
    *id = GPOINTER_TO_UINT(g_hash_table_lookup(table, key));
    if (*id == 0) {
        *id = g_hash_table_size(table) + 1;
        g_hash_table_insert(table, g_memdup2(key, key_size), GUINT_TO_POINTER(*id));
        catalog_send(catalog, event);
    }
    return *id;
}

StringId catalog_string(Catalog *catalog, const char *text)
{
    if (!text || !*text)
        return 0;
    g_autofree char *cut = strlen(text) >= EVENT_MAX_TEXT ? g_strndup(text, EVENT_MAX_TEXT - 1) : NULL;
    Event event = {.type = EVENT_STRING, .string.text = cut ? cut : text};
    return intern(catalog, catalog->strings, event.string.text, strlen(event.string.text) + 1, &event,
                  &event.string.id);
}

ModuleId catalog_module(Catalog *catalog, ModuleEvent module)
{
    g_autofree char *key = g_strjoin("\n", module.build_id, module.name, module.path, NULL);
    Event event = {.type = EVENT_MODULE, .module = module};
    return intern(catalog, catalog->modules, key, strlen(key) + 1, &event, &event.module.id);
}

LoopId catalog_loop(Catalog *catalog, LoopEvent loop)
{
    Key key = {{loop.parent, loop.function, loop.module, loop.file, loop.first_line, loop.last_line,
                (uint32_t)loop.address, (uint32_t)(loop.address >> 32)}};
    Event event = {.type = EVENT_LOOP, .loop = loop};
    return intern(catalog, catalog->loops, &key, sizeof key, &event, &event.loop.id);
}

FrameId catalog_frame(Catalog *catalog, FrameEvent frame)
{
    Key key = {{frame.function, frame.module, frame.file, frame.line, frame.flags, (uint32_t)frame.address,
                (uint32_t)(frame.address >> 32)}};
    Event event = {.type = EVENT_FRAME, .frame = frame};
    return intern(catalog, catalog->frames, &key, sizeof key, &event, &event.frame.id);
}

StackId catalog_stack(Catalog *catalog, StackId caller, FrameId frame)
{
    Key key = {{caller, frame}};
    Event event = {.type = EVENT_STACK, .stack = {.caller = caller, .frame = frame}};
    return intern(catalog, catalog->stacks, &key, sizeof key, &event, &event.stack.id);
}

WaitId catalog_wait(Catalog *catalog, WaitEvent wait)
{
    Key key = {
        {wait.kind, wait.flags, wait.syscall, wait.wchan, wait.resource, wait.holder, wait.holder_state}};
    Event event = {.type = EVENT_WAIT, .wait = wait};
    return intern(catalog, catalog->waits, &key, sizeof key, &event, &event.wait.id);
}

void catalog_forget(Catalog *catalog, const GArray *living)
{
    GHashTable *tables[] = {catalog->strings, catalog->modules, catalog->loops,
                            catalog->frames,  catalog->stacks,  catalog->waits};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_remove_all(tables[i]);
    catalog->sink->forget(catalog->sink, (const ThreadId *)living->data, living->len);
}
