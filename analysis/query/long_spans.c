#include "analysis/query/long_spans.h"

#include "analysis/query/episodes.h"

#include <stdlib.h>

static void note_if_long(const Episode *episode, void *context)
{
    LongSpans *spans = context;
    if (episode->proof == EPISODE_PROVEN &&
        range_length(episode->range) > spans->query->filter->longer_than_ns)
        g_array_append_vals(spans->ranges, &episode->range, 1);
}

LongSpans long_spans_of(const Query *query, const Thread *thread, SpanVisitor *visit, void *context)
{
    LongSpans spans = {
        .query = query,
        .ranges = g_array_new(FALSE, FALSE, sizeof(Range)),
        .visit = visit,
        .context = context,
    };
    episodes_walk(query, thread, note_if_long, &spans);
    return spans;
}

void long_spans_clear(LongSpans *spans)
{
    g_clear_pointer(&spans->ranges, g_array_unref);
}

static int compare_time_to_range(const void *key, const void *item)
{
    uint64_t time_ns = *(const uint64_t *)key;
    const Range *range = item;
    return (time_ns > range->end_ns) - (time_ns < range->begin_ns);
}

void long_spans_visit(const Span *span, void *context)
{
    const LongSpans *spans = context;
    uint64_t time_ns = span->timed.sample ? span->timed.time_ns : span->range.begin_ns;
    if (range_length(span->range) && spans->ranges->len &&
        bsearch(&time_ns, spans->ranges->data, spans->ranges->len, sizeof(Range), compare_time_to_range))
        spans->visit(span, spans->context);
}
