#include "sampler/cause/common/text_cache.h"

#include "base/clock.h"

enum {
    LIFE_PER_COST = 200,
    MOST_ENTRIES = 1024,
};

typedef struct {
    char *text;
    uint64_t expires_ns;
} CachedText;

static void entry_free(void *entry)
{
    g_free(((CachedText *)entry)->text);
    g_free(entry);
}

GHashTable *text_cache_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, entry_free);
}

char *text_cache_get(GHashTable *cache, Opening about, char *(*make)(Opening about))
{
    CachedText *entry = g_hash_table_lookup(cache, opening_key(about));
    uint64_t now_ns = clock_now_ns();
    if (!entry || now_ns >= entry->expires_ns) {
        if (g_hash_table_size(cache) >= MOST_ENTRIES)
            g_hash_table_remove_all(cache);
        uint64_t used_ns = clock_thread_cpu_ns();
        entry = g_new(CachedText, 1);
        entry->text = make(about);
        entry->expires_ns = now_ns + (clock_thread_cpu_ns() - used_ns) * LIFE_PER_COST;
        g_hash_table_insert(cache, opening_key(about), entry);
    }
    return g_strdup(entry->text);
}
