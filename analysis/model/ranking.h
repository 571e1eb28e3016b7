/* Sums weights by key, to find the heaviest. Keys are compared as pointers, which suits interned text. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    const void *key;
    uint64_t weight;
} Ranked;

/* A zeroed Ranking is empty. */
typedef struct {
    GArray *entries; /* of Ranked */
    GHashTable *places;
    uint64_t total;
} Ranking;

void ranking_clear(Ranking *ranking);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Ranking, ranking_clear)

void ranking_add(Ranking *ranking, const void *key, uint64_t weight);
guint ranking_size(const Ranking *ranking);

/* Place 0 is the heaviest, and the earlier key wins a tie. Zeroes past the end. Add nothing afterwards. */
Ranked ranking_at(Ranking *ranking, guint place);

/* For sorting. */
static inline int heavier_first(uint64_t a, uint64_t b)
{
    return (a < b) - (a > b);
}

static inline double share_of(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}
