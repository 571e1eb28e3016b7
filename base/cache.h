/* A bounded hash table for what can be found out again. When it is full, it forgets everything. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    GHashTable *entries;
    unsigned capacity;
} Cache;

/* `free_value` may be NULL. */
static inline Cache cache_new(unsigned capacity, GDestroyNotify free_value)
{
    return (Cache){g_hash_table_new_full(NULL, NULL, NULL, free_value), capacity};
}

static inline void cache_free(Cache cache)
{
    g_hash_table_unref(cache.entries);
}

/* NULL if it has none. Valid until the next trim or put. */
static inline void *cache_get(Cache cache, uint64_t key)
{
    return g_hash_table_lookup(cache.entries, GSIZE_TO_POINTER(key));
}

/* Empties it if it is full, and says so. For an owner that fills `entries` itself while values are in use. */
static inline bool cache_trim(Cache cache)
{
    bool is_full = g_hash_table_size(cache.entries) >= cache.capacity;
    if (is_full)
        g_hash_table_remove_all(cache.entries);
    return is_full;
}

/* Takes the value, and returns it. */
static inline void *cache_put(Cache cache, uint64_t key, void *value)
{
    cache_trim(cache);
    g_hash_table_insert(cache.entries, GSIZE_TO_POINTER(key), value);
    return value;
}

/* The first member of each value in a table that is aged. Its owner sets the flag at every use. */
typedef struct {
    bool is_used; /* since the last cache_age */
} CacheMark;

static inline gboolean cache_take_if_unused(G_GNUC_UNUSED gpointer key, gpointer value,
                                            G_GNUC_UNUSED gpointer data)
{
    CacheMark *mark = value;
    bool was_used = mark->is_used;
    mark->is_used = false;
    return !was_used;
}

/* Drops the values that have not been used since the last call. The table need not be a Cache's. */
static inline void cache_age(GHashTable *entries)
{
    g_hash_table_foreach_remove(entries, cache_take_if_unused, NULL);
}
