#include "analysis/blame/wait_probes.h"

#include "analysis/blame/wakers.h"

#include <math.h>

#define GOLDEN_RATIO 0.6180339887498949
enum {
    MAX_PROBES_PER_SPAN = 512,
    MAX_PROBES = 4000, /* for one wait: enough for a share that is good to two points */
};

/* Of one group's probes, one from each run of `stride` is kept, and stands for the whole run. */
typedef struct {
    GArray *kept;
    uint64_t total;
    uint64_t seen;
    uint64_t run_weight_ns;
} ProbeSieve;

typedef struct {
    GHashTable *sieves_by_row;
    uint64_t period_ns;
    bool only_counts;
} ProbeChooser;

double wait_probes_offset(uint64_t index)
{
    return fmod((double)index * GOLDEN_RATIO, 1);
}

static void sift(ProbeSieve *sieve, const WaitProbe *probe)
{
    uint64_t stride = sieve->total / MAX_PROBES + 1, run = sieve->seen / stride, place = sieve->seen % stride;
    uint64_t count = MIN(stride, sieve->total - run * stride);
    sieve->seen++;
    sieve->run_weight_ns += probe->weight_ns;
    if (place == (uint64_t)(wait_probes_offset(run) * (double)count))
        g_array_append_vals(sieve->kept, probe, 1);
    if (place + 1 == count) {
        g_array_index(sieve->kept, WaitProbe, run).weight_ns = sieve->run_weight_ns;
        sieve->run_weight_ns = 0;
    }
}

/* A long span gets a probe for each tick, up to a limit. */
static void collect_probes(const Span *span, const Row *row, void *context)
{
    const ProbeChooser *chooser = context;
    ProbeSieve *sieve = g_hash_table_lookup(chooser->sieves_by_row, row);
    if (!sieve)
        return;
    uint64_t length_ns = range_length(span->range), left_ns = times_wall(span->times);
    uint64_t ticks = MAX(length_ns / chooser->period_ns, 1), count = MIN(ticks, MAX_PROBES_PER_SPAN);
    if (chooser->only_counts) {
        sieve->total += count;
        return;
    }
    for (uint64_t i = 0; i < count; i++) {
        double offset = count < ticks ? wait_probes_offset(sieve->seen) : 0.5;
        WaitProbe probe = {
            .row = row,
            .waiter = row->thread,
            .wait = row->wait,
            .stack = row->stack,
            .time_ns =
                span->range.begin_ns + (uint64_t)(((double)i + offset) / (double)count * (double)length_ns),
            .weight_ns = left_ns / (count - i),
        };
        left_ns -= probe.weight_ns;
        sift(sieve, &probe);
    }
}

static void walk_waiters(const Query *query, GHashTable *waiters, ProbeChooser chooser)
{
    for (guint i = 0; i < query->threads->len; i++) {
        const ThreadTotal *total = query->threads->pdata[i];
        if (g_hash_table_contains(waiters, total->thread))
            query_walk_timeline(query, total, collect_probes, &chooser);
    }
}

GHashTable *wait_probes_collect(const Query *query, const GPtrArray *groups)
{
    GHashTable *probes_by_group = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    if (!groups)
        return probes_by_group;
    g_autofree ProbeSieve *sieves = g_new0(ProbeSieve, groups->len);
    g_autoptr(GHashTable) sieves_by_row = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) waiters = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < groups->len; i++) {
        Group *group = groups->pdata[i];
        sieves[i].kept = g_array_new(FALSE, FALSE, sizeof(WaitProbe));
        g_hash_table_insert(probes_by_group, group, sieves[i].kept);
        for (guint j = 0; j < group->rows->len; j++) {
            Row *row = group->rows->pdata[j];
            if (row->wait && (row->wait->holder || row_leads_to_waker(query, row))) {
                g_hash_table_insert(sieves_by_row, row, &sieves[i]);
                g_hash_table_add(waiters, (Thread *)row->thread);
            }
        }
    }
    uint64_t period_ns = profile_period_ns(query->profile);
    walk_waiters(query, waiters, (ProbeChooser){sieves_by_row, period_ns, .only_counts = true});
    walk_waiters(query, waiters, (ProbeChooser){sieves_by_row, period_ns, .only_counts = false});
    return probes_by_group;
}
