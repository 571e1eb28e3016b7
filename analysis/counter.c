#include "analysis/counter.h"

Counter *counter_new(const char *name, uint32_t flags)
{
    Counter *counter = g_new(Counter, 1);
    *counter = (Counter){
        .name = name,
        .flags = flags,
        .occurrences = g_array_new(FALSE, FALSE, sizeof(Occurrence)),
        .coverage = g_array_new(FALSE, FALSE, sizeof(CoverageEvent)),
    };
    return counter;
}

void counter_free(Counter *counter)
{
    g_array_unref(counter->occurrences);
    g_array_unref(counter->coverage);
    g_free(counter);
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
