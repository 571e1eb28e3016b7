#include "analysis/render/event_totals.h"

#include "analysis/query/counter_totals.h"
#include "analysis/render/words.h"

#include <math.h>

#define GAP "   "

/* "12,345 cycles (scaled: counted 50% of the time; 3 samples lost)" */
static char *total_text(CounterTotal total)
{
    g_autoptr(GString) caveats = g_string_new(NULL);
    if (total.counter->flags & COUNTER_USER_ONLY)
        g_string_append(caveats, "; user code only");
    if (total.coverage.counted_share < 1)
        g_string_append_printf(caveats, "; scaled: counted %.0f%% of the time",
                               floor(100 * total.coverage.counted_share));
    if (total.coverage.lost_samples)
        g_string_append_printf(caveats, "; %s lost", count_text(total.coverage.lost_samples, "sample").text);
    if (caveats->len)
        g_string_append_c(g_string_overwrite(caveats, 0, " ("), ')');
    return g_strdup_printf("%s %s%s", exact_number_text(total.count).text, total.counter->name, caveats->str);
}

static void append_or_wrap(Page *page, GString *line, const char *part)
{
    if (line->len && text_columns("  " GAP) + text_columns(line->str) + text_columns(part) > page->width) {
        page_line(page, "  %s", line->str);
        g_string_truncate(line, 0);
    }
    g_string_append_printf(line, "%s%s", line->len ? GAP : "", part);
}

void event_totals_print(Page *page, const Query *query)
{
    g_autoptr(GArray) totals = counter_totals(query);
    if (!totals->len)
        return;
    g_autoptr(GString) line = g_string_new(NULL);
    for (guint i = 0; i < totals->len; i++) {
        g_autofree char *part = total_text(g_array_index(totals, CounterTotal, i));
        append_or_wrap(page, line, part);
    }
    g_autofree char *ratio = g_strdup_printf("%.2f instructions per cycle", instructions_per_cycle(totals));
    if (instructions_per_cycle(totals) >= 0)
        append_or_wrap(page, line, ratio);
    append_or_wrap(page, line, DIM "(where: report --event NAME)");
    page_line(page, "  %s", line->str);
}

void event_heading_print(Page *page, const Query *query)
{
    g_autofree char *total = total_text((CounterTotal){query->counter, times_wall(query->times),
                                                       counter_coverage(query->counter, query->range)});
    page_line(page, BOLD "%s" PLAIN ", %s%s", query->profile->start.target,
              duration_text(range_length(query->range)).text,
              filter_is_set(query->filter) ? " (filtered)" : "");
    page_line(page, "  %s", total);
}

void json_set_event_totals(json_object *document, const Query *query)
{
    g_autoptr(GArray) totals = counter_totals(query);
    if (!totals->len)
        return;
    json_object *events = json_set(document, "events", json_object_new_array());
    for (guint i = 0; i < totals->len; i++) {
        const CounterTotal *total = &g_array_index(totals, CounterTotal, i);
        json_object *object = json_append(events, json_object_new_object());
        json_set_text(object, "event", total->counter->name);
        json_set_count(object, "count", total->count);
        json_set(object, "user_only",
                 json_object_new_boolean((total->counter->flags & COUNTER_USER_ONLY) != 0));
        json_set_number(object, "counted_share", total->coverage.counted_share);
        json_set_count(object, "lost_samples", total->coverage.lost_samples);
    }
    if (instructions_per_cycle(totals) >= 0)
        json_set_number(document, "instructions_per_cycle", instructions_per_cycle(totals));
}
