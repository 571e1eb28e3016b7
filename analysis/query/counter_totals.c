#include "analysis/query/counter_totals.h"

#include "analysis/model/ranking.h"

GArray *counter_totals(const Query *query)
{
    GArray *totals = g_array_new(FALSE, FALSE, sizeof(CounterTotal));
    for (guint i = 0; i < query->profile->counters->len; i++) {
        const Counter *counter = query->profile->counters->pdata[i];
        Filter filter = *query->filter;
        filter.state = STATE_ANY;
        filter.event = (char *)counter->name;
        g_autoptr(Query) events = query_new(query->profile, &filter);
        CounterTotal total = {counter, times_wall(events->times), counter_coverage(counter, query->range)};
        g_array_append_val(totals, total);
    }
    return totals;
}

static uint64_t count_of(const GArray *totals, const char *name)
{
    for (guint i = 0; i < totals->len; i++)
        if (g_str_equal(g_array_index(totals, CounterTotal, i).counter->name, name))
            return g_array_index(totals, CounterTotal, i).count;
    return 0;
}

double instructions_per_cycle(const GArray *totals)
{
    uint64_t instructions = count_of(totals, "instructions"), cycles = count_of(totals, "cycles");
    return instructions && cycles ? share_of(instructions, cycles) : -1;
}
