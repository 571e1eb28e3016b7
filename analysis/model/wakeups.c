#include "analysis/model/wakeups.h"

enum {
    MAX_WAKERS = 32
};

static guint place_hash(gconstpointer key)
{
    const PlaceWakeups *place = key;
    return g_direct_hash(place->thread) * 31 + g_direct_hash(place->stack);
}

static gboolean places_equal(gconstpointer left, gconstpointer right)
{
    const PlaceWakeups *a = left, *b = right;
    return a->thread == b->thread && a->stack == b->stack;
}

static void place_free(gpointer data)
{
    PlaceWakeups *place = data;
    g_array_unref(place->list);
    g_ptr_array_unref(place->wakers);
    g_free(place);
}

GHashTable *wakeups_table_new(void)
{
    return g_hash_table_new_full(place_hash, places_equal, place_free, NULL);
}

const PlaceWakeups *wakeups_at(const Profile *profile, const Thread *thread, const Stack *stack)
{
    return g_hash_table_lookup(profile->wakeups,
                               &(PlaceWakeups){.thread = thread, .stack = stack_plain(stack)});
}

void wakeups_add(Profile *profile, const Thread *thread, const Stack *stack, Wakeup wakeup)
{
    PlaceWakeups key = {.thread = thread, .stack = stack_plain(stack)};
    PlaceWakeups *place = g_hash_table_lookup(profile->wakeups, &key);
    if (!place) {
        key.list = g_array_new(FALSE, FALSE, sizeof(Wakeup));
        key.wakers = g_ptr_array_new();
        g_hash_table_add(profile->wakeups, place = g_memdup2(&key, sizeof key));
    }
    g_array_append_val(place->list, wakeup);
    place->weight_ns += wakeup_weight_ns(profile, &wakeup);
    if (!wakeup.waker)
        return;
    place->threads_ns += wakeup_weight_ns(profile, &wakeup);
    if (place->wakers->len < MAX_WAKERS && !g_ptr_array_find(place->wakers, wakeup.waker, NULL))
        g_ptr_array_add(place->wakers, (Thread *)wakeup.waker);
}

const Wakeup *wakeups_ending(const PlaceWakeups *place, uint64_t time_ns)
{
    guint low = 0, high = place->list->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(place->list, Wakeup, middle).time_ns < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    const Wakeup *next = low < place->list->len ? &g_array_index(place->list, Wakeup, low) : NULL;
    return next && next->time_ns - next->waited_ns <= time_ns ? next : NULL;
}

uint64_t wakeup_weight_ns(const Profile *profile, const Wakeup *wakeup)
{
    return MAX(wakeup->waited_ns, profile_period_ns(profile));
}
