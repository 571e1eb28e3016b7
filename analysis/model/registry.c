#include "analysis/model/registry.h"

#include "base/arena.h"
#include "base/hash.h"

#include <string.h>

/* GLib gives a hash function no context, so each key carries its size. */
typedef struct {
    const char *bytes;
    size_t size;
    guint number;
} Slot;

struct Registry {
    size_t key_size;
    size_t item_size;
    GHashTable *slots;
    GPtrArray *items;
    Arena arena;
};

static guint slot_hash(const void *key)
{
    const Slot *slot = key;
    guint hash = 0;
    for (size_t at = 0; at < slot->size; at += sizeof(uintptr_t)) {
        uintptr_t word;
        memcpy(&word, slot->bytes + at, sizeof word);
        hash = hash_mix(hash, word);
    }
    return hash;
}

static gboolean slot_equal(const void *left, const void *right)
{
    const Slot *a = left, *b = right;
    return memcmp(a->bytes, b->bytes, a->size) == 0;
}

Registry *registry_new(size_t key_size, size_t item_size)
{
    g_assert(key_size % sizeof(uintptr_t) == 0);
    Registry *registry = g_new(Registry, 1);
    *registry =
        (Registry){key_size, item_size, g_hash_table_new(slot_hash, slot_equal), .items = g_ptr_array_new()};
    return registry;
}

void registry_free(Registry *registry)
{
    g_hash_table_unref(registry->slots);
    g_ptr_array_unref(registry->items);
    arena_clear(&registry->arena);
    g_free(registry);
}

guint registry_number(Registry *registry, const void *item)
{
    Slot slot = {item, registry->key_size, registry->items->len};
    const Slot *known = g_hash_table_lookup(registry->slots, &slot);
    if (known)
        return known->number;
    char *copy = arena_copy(&registry->arena, item, registry->item_size);
    g_ptr_array_add(registry->items, copy);
    slot.bytes = copy;
    g_hash_table_add(registry->slots, arena_copy(&registry->arena, &slot, sizeof slot));
    return slot.number;
}

void *registry_item(Registry *registry, const void *item)
{
    return registry_at(registry, registry_number(registry, item));
}

bool registry_has(const Registry *registry, const void *item)
{
    return g_hash_table_contains(registry->slots, &(Slot){.bytes = item, .size = registry->key_size});
}

guint registry_size(const Registry *registry)
{
    return registry->items->len;
}

void *registry_at(const Registry *registry, guint number)
{
    return registry->items->pdata[number];
}
