#include "analysis/export/resource_labels.h"

#include "analysis/model/ranking.h"
#include "base/clock.h"

#define LEAST_NS (50 * NS_PER_MS) /* in one profile */

enum {
    MOST_NEW = 20, /* in one profile, so that one burst does not use them all up */
    LONGEST = 1024,
};

struct ResourceLabels {
    GHashTable *names; /* a set */
};

ResourceLabels *resource_labels_new(void)
{
    ResourceLabels *labels = g_new(ResourceLabels, 1);
    labels->names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return labels;
}

void resource_labels_free(ResourceLabels *labels)
{
    g_hash_table_unref(labels->names);
    g_free(labels);
}

/* An address means nothing on another host, or after a restart. */
static bool has_lasting_name(const Wait *wait)
{
    return wait->resource_type != RESOURCE_FUTEX && *wait->resource && strlen(wait->resource) <= LONGEST;
}

void resource_labels_admit(ResourceLabels *labels, const Query *query)
{
    g_auto(Ranking) unknown = {0};
    for (guint i = 0; i < query->rows->len; i++) {
        const Row *row = query->rows->pdata[i];
        if (row->wait && has_lasting_name(row->wait) &&
            !g_hash_table_contains(labels->names, row->wait->resource))
            ranking_add(&unknown, row->wait->resource, times_wall(row->times));
    }
    for (guint i = 0; i < MOST_NEW && g_hash_table_size(labels->names) < RESOURCE_LABELS_MOST; i++)
        if (ranking_at(&unknown, i).weight >= LEAST_NS)
            g_hash_table_add(labels->names, g_strdup(ranking_at(&unknown, i).key));
}

const char *resource_labels_find(const ResourceLabels *labels, const Wait *wait)
{
    return !*wait->resource || g_hash_table_contains(labels->names, wait->resource) ? wait->resource
                                                                                    : "other";
}
