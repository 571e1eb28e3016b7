#include "analysis/model/ranking.h"

void ranking_clear(Ranking *ranking)
{
    g_clear_pointer(&ranking->entries, g_array_unref);
    g_clear_pointer(&ranking->places, g_hash_table_unref);
    ranking->total = 0;
}

void ranking_add(Ranking *ranking, const void *key, uint64_t weight)
{
    if (!ranking->entries) {
        ranking->entries = g_array_new(FALSE, FALSE, sizeof(Ranked));
        ranking->places = g_hash_table_new(NULL, NULL);
    }
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(ranking->places, key));
    if (!place) {
        g_array_append_vals(ranking->entries, &(Ranked){.key = key}, 1);
        place = ranking->entries->len;
        g_hash_table_insert(ranking->places, (void *)key, GUINT_TO_POINTER(place));
    }
    g_array_index(ranking->entries, Ranked, place - 1).weight += weight;
    ranking->total += weight;
}

guint ranking_size(const Ranking *ranking)
{
    return ranking->entries ? ranking->entries->len : 0;
}

static int compare_ranked(const void *a, const void *b)
{
    return heavier_first(((const Ranked *)a)->weight, ((const Ranked *)b)->weight);
}

Ranked ranking_at(Ranking *ranking, guint place)
{
    if (ranking->places) {
        g_array_sort(ranking->entries, compare_ranked);
        g_clear_pointer(&ranking->places, g_hash_table_unref);
    }
    return place < ranking_size(ranking) ? g_array_index(ranking->entries, Ranked, place) : (Ranked){0};
}
