#include "analysis/model/registry.h"

#include "base/hash.h"

#include <string.h>

/* Not a GHashTable: there can be an item for each thread and stack, and a look-up for each sample. Here an
 * item costs about 16 bytes beside itself, and finding it reads one slot and the item. */
typedef struct {
    guint hash;
    guint place; /* the item's number plus one; 0 in a free slot */
} Slot;

enum {
    FIRST_SLOTS = 8,
    BLOCKS = 32,
};

struct Registry {
    size_t key_size;
    size_t item_size;
    guint size;
    size_t slot_count; /* a power of two */
    Slot *slots;
    char *blocks[BLOCKS]; /* block n has the places from 2^n up to twice that */
};

Registry *registry_new(size_t key_size, size_t item_size)
{
    g_assert(key_size % sizeof(uintptr_t) == 0);
    Registry *registry = g_new(Registry, 1);
    *registry =
        (Registry){key_size, item_size, .slot_count = FIRST_SLOTS, .slots = g_new0(Slot, FIRST_SLOTS)};
    return registry;
}

void registry_free(Registry *registry)
{
    for (size_t i = 0; i < BLOCKS; i++)
        g_free(registry->blocks[i]);
    g_free(registry->slots);
    g_free(registry);
}

static guint block_of(guint place)
{
    return BLOCKS - 1 - __builtin_clz(place);
}

void *registry_at(const Registry *registry, guint number)
{
    guint block = block_of(number + 1);
    return registry->blocks[block] + (number + 1 - (1U << block)) * registry->item_size;
}

static uintptr_t word_at(const char *key, size_t offset)
{
    uintptr_t word;
    memcpy(&word, key + offset, sizeof word);
    return word;
}

static guint key_hash(const Registry *registry, const void *key)
{
    guint hash = 0;
    for (size_t at = 0; at < registry->key_size; at += sizeof(uintptr_t))
        hash = hash_mix(hash, word_at(key, at));
    return hash;
}

static bool keys_equal(const Registry *registry, const void *a, const void *b)
{
    for (size_t at = 0; at < registry->key_size; at += sizeof(uintptr_t))
        if (word_at(a, at) != word_at(b, at))
            return false;
    return true;
}

/* The slot of the item with that key, or else the free one that it would take. */
static inline Slot *slot_for(const Registry *registry, const void *key, guint hash)
{
    /* hash_mix mixes the high bits best. */
    for (size_t i = (uint64_t)hash * registry->slot_count >> 32;; i = (i + 1) & (registry->slot_count - 1)) {
        Slot *slot = &registry->slots[i];
        if (!slot->place ||
            (slot->hash == hash && keys_equal(registry, key, registry_at(registry, slot->place - 1))))
            return slot;
    }
}

static void double_slots(Registry *registry)
{
    g_autofree Slot *old = registry->slots;
    size_t old_count = registry->slot_count;
    registry->slot_count *= 2;
    registry->slots = g_new0(Slot, registry->slot_count);
    for (size_t i = 0; i < old_count; i++)
        if (old[i].place)
            *slot_for(registry, registry_at(registry, old[i].place - 1), old[i].hash) = old[i];
}

guint registry_number(Registry *registry, const void *item)
{
    guint hash = key_hash(registry, item);
    Slot *slot = slot_for(registry, item, hash);
    if (slot->place)
        return slot->place - 1;

    guint number = registry->size++;
    *slot = (Slot){.hash = hash, .place = number + 1};
    char **block = &registry->blocks[block_of(slot->place)];
    *block = *block ?: g_malloc_n(slot->place, registry->item_size);
    memcpy(registry_at(registry, number), item, registry->item_size);
    if (registry->size > registry->slot_count / 4 * 3)
        double_slots(registry);
    return number;
}

void *registry_item(Registry *registry, const void *item)
{
    return registry_at(registry, registry_number(registry, item));
}

bool registry_has(const Registry *registry, const void *item)
{
    return slot_for(registry, item, key_hash(registry, item))->place;
}

guint registry_size(const Registry *registry)
{
    return registry->size;
}
