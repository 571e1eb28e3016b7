#include "analysis/blame/wait_probes.h"

#include <math.h>

#define GOLDEN_RATIO 0.6180339887498949
enum {
    MAX_PROBES_PER_SPAN = 512,
    MAX_PROBES = 4000, /* for one wait: enough for a share that is good to two points */
};

typedef struct {
    GHashTable *probes_by_row;
    uint64_t period_ns;
} ProbeChooser;

/* From 0 up to 1, in no rhythm that a holder could be in step with. */
static double uneven_fraction(guint index)
{
    return fmod(index * GOLDEN_RATIO, 1);
}

/* A long span gets a probe for each tick, up to a limit. */
static void collect_probes(const Span *span, const Row *row, void *context)
{
    const ProbeChooser *collector = context;
    GArray *probes = g_hash_table_lookup(collector->probes_by_row, row);
    if (!probes)
        return;
    uint64_t length_ns = range_length(span->range), left_ns = times_wall(span->times);
    uint64_t ticks = MAX(length_ns / collector->period_ns, 1), count = MIN(ticks, MAX_PROBES_PER_SPAN);
    for (uint64_t i = 0; i < count; i++) {
        double offset = count < ticks ? uneven_fraction(probes->len) : 0.5;
        WaitProbe probe = {
            .origin = row->thread,
            .waiter = row->thread,
            .wait = row->wait,
            .time_ns =
                span->range.begin_ns + (uint64_t)(((double)i + offset) / (double)count * (double)length_ns),
            .weight_ns = left_ns / (count - i),
        };
        left_ns -= probe.weight_ns;
        g_array_append_val(probes, probe);
    }
}

GHashTable *wait_probes_collect(const Query *query, const GPtrArray *groups)
{
    GHashTable *probes_by_group = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    if (!groups)
        return probes_by_group;
    g_autoptr(GHashTable) probes_by_row = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) waiters = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < groups->len; i++) {
        Group *group = groups->pdata[i];
        GArray *probes = g_array_new(FALSE, FALSE, sizeof(WaitProbe));
        g_hash_table_insert(probes_by_group, group, probes);
        for (guint j = 0; j < group->rows->len; j++) {
            Row *row = group->rows->pdata[j];
            if (row->wait && row->wait->holder) {
                g_hash_table_insert(probes_by_row, row, probes);
                g_hash_table_add(waiters, (Thread *)row->thread);
            }
        }
    }
    ProbeChooser collector = {probes_by_row, profile_period_ns(query->profile)};
    for (guint i = 0; i < query->threads->len; i++) {
        const ThreadTotal *total = query->threads->pdata[i];
        if (g_hash_table_contains(waiters, total->thread))
            query_walk_timeline(query, total, collect_probes, &collector);
    }
    return probes_by_group;
}

/* One probe from each run of `stride` stands for the whole run. */
GArray *wait_probes_thin_out(const GArray *probes)
{
    guint stride = probes->len / MAX_PROBES + 1;
    GArray *kept = g_array_new(FALSE, FALSE, sizeof(WaitProbe));
    for (guint first = 0; first < probes->len; first += stride) {
        guint count = MIN(stride, probes->len - first);
        WaitProbe probe =
            g_array_index(probes, WaitProbe, first + (guint)(uneven_fraction(kept->len) * count));
        probe.weight_ns = 0;
        for (guint i = first; i < first + count; i++)
            probe.weight_ns += g_array_index(probes, WaitProbe, i).weight_ns;
        g_array_append_val(kept, probe);
    }
    return kept;
}
