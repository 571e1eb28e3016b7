#include "analysis/model/counter.h"

Counter *counter_new(const char *name, uint32_t flags)
{
    Counter *counter = g_new(Counter, 1);
    *counter = (Counter){
        .name = name,
        .flags = flags,
        .occurrences = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
        .coverage = g_array_new(FALSE, FALSE, sizeof(CoverageEvent)),
    };
    return counter;
}

void counter_free(Counter *counter)
{
    g_hash_table_unref(counter->occurrences);
    g_array_unref(counter->coverage);
    g_free(counter);
}

void counter_add(const Counter *counter, const Thread *thread, Occurrence occurrence)
{
    GArray *own = g_hash_table_lookup(counter->occurrences, thread);
    if (!own) {
        own = g_array_new(FALSE, FALSE, sizeof occurrence);
        g_hash_table_insert(counter->occurrences, (Thread *)thread, own);
    }
    g_array_append_val(own, occurrence);
}

void counter_walk(const Counter *counter, const Thread *thread, Range range, SpanVisitor *visit,
                  void *context)
{
    const GArray *own = g_hash_table_lookup(counter->occurrences, thread);
    for (guint i = 0; own && i < own->len; i++) {
        const Occurrence *event = &g_array_index(own, Occurrence, i);
        if (event->time_ns < range.begin_ns || event->time_ns >= range.end_ns)
            continue;
        const Sample sample = {.stack = event->stack, .kernel_stack = event->kernel_stack};
        bool is_sampled = event->stack || event->kernel_stack;
        visit(
            &(Span){&sample, {event->time_ns, event->time_ns + is_sampled}, .times.running_ns = event->count},
            context);
    }
}

const Counter *counter_find(const Profile *profile, const char *name)
{
    for (guint i = 0; i < profile->counters->len; i++) {
        const Counter *counter = profile->counters->pdata[i];
        if (g_str_equal(counter->name, name))
            return counter;
    }
    return NULL;
}

Coverage counter_coverage(const Counter *counter, Range range)
{
    double enabled_ns = 0, counted_ns = 0;
    uint64_t lost_samples = 0, previous_ns = 0;
    for (guint i = 0; i < counter->coverage->len; i++) {
        const CoverageEvent *event = &g_array_index(counter->coverage, CoverageEvent, i);
        if (event->time_ns >= range.begin_ns && previous_ns < range.end_ns) {
            enabled_ns += (double)event->enabled_ns;
            counted_ns += (double)event->counted_ns;
            lost_samples += event->lost_samples;
        }
        previous_ns = event->time_ns;
    }
    return (Coverage){lost_samples, counted_ns < enabled_ns ? counted_ns / enabled_ns : 1};
}
