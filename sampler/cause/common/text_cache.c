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

Cache text_cache_new(void)
{
    return cache_new(MOST_ENTRIES, entry_free);
}

char *text_cache_get(Cache cache, Opening about, char *(*make)(Opening about))
{
    CachedText *entry = cache_get(cache, opening_key(about));
    uint64_t now_ns = clock_now_ns();
    if (!entry || now_ns >= entry->expires_ns) {
        uint64_t used_ns = clock_thread_cpu_ns();
        entry = g_new(CachedText, 1);
        entry->text = make(about);
        entry->expires_ns = now_ns + (clock_thread_cpu_ns() - used_ns) * LIFE_PER_COST;
        cache_put(cache, opening_key(about), entry);
    }
    return g_strdup(entry->text);
}
