#include "cli/count/output.h"

#include "analysis/render/json.h"
#include "analysis/render/words.h"
#include "base/clock.h"
#include "base/text.h"
#include "cli/common/show.h"
#include "cli/count/callers.h"

#include <inttypes.h>

typedef struct {
    char *text;
    uint64_t count;
    const Probe *probe;
} CountRow;

static void row_clear(CountRow *row)
{
    g_free(row->text);
}

static int compare_counts(const void *left, const void *right)
{
    const CountRow *a = left, *b = right;
    return (a->count < b->count) - (a->count > b->count);
}

/* The most called first. What only a wildcard matched is left out if it was never called. */
static GArray *probe_rows(const CallCounter *counter, CountSpan span)
{
    const GPtrArray *probes = call_counter_probes(counter);
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(CountRow));
    g_array_set_clear_func(rows, (GDestroyNotify)row_clear);
    for (guint i = 0; i < probes->len; i++) {
        const Probe *probe = probes->pdata[i];
        if (probe->is_named || span.counts[i] > 0)
            g_array_append_vals(rows, &(CountRow){text_printable(probe->name), span.counts[i], probe}, 1);
    }
    g_array_sort(rows, compare_counts);
    return rows;
}

static double rate_of(uint64_t count, CountSpan span)
{
    return (double)count * NS_PER_S / (double)MAX(span.duration_ns, 1);
}

static void print_callers(Page *page, Callers *callers, const CountRow *row)
{
    g_autoptr(GPtrArray) stacks = callers_of(callers, row->probe);
    page_blank(page);
    page_line(page, BOLD "Callers of %s" PLAIN, row->text);
    count_print_callers(page, stacks, row->count);
}

static void print_table(const CallCounter *counter, CountSpan span)
{
    Page page = show_page();
    g_autoptr(GArray) rows = probe_rows(counter, span);
    page_line(&page, BOLD "%12s  %12s  %s" PLAIN, "calls", "per second", "probe");
    for (guint i = 0; i < rows->len; i++) {
        const CountRow *row = &g_array_index(rows, CountRow, i);
        page_line(&page, "%12" PRIu64 "  %12.1f  %s", row->count, rate_of(row->count, span), row->text);
    }
    guint uncalled = call_counter_probes(counter)->len - rows->len;
    g_autofree char *rest =
        uncalled ? g_strdup_printf(" No calls of %s that matched.", count_text(uncalled, "probe").text)
                 : NULL;
    page_line(&page, DIM "Counted for %s.%s" PLAIN, duration_text(span.duration_ns).text, rest ?: "");
    for (guint i = 0; call_counter_callers(counter) && i < rows->len; i++)
        if (g_array_index(rows, CountRow, i).count > 0)
            print_callers(&page, call_counter_callers(counter), &g_array_index(rows, CountRow, i));
}

static void set_printable(json_object *object, const char *key, const char *text)
{
    g_autofree char *printable = text_printable(text ?: "");
    json_set_text(object, key, printable);
}

static void set_callers(json_object *object, Callers *callers, const Probe *probe, uint64_t count)
{
    g_autoptr(GPtrArray) stacks = callers_of(callers, probe);
    json_object *array = json_set(object, "callers", json_object_new_array());
    for (guint i = 0; i < stacks->len; i++) {
        const CallerStack *stack = stacks->pdata[i];
        json_object *caller = json_append(array, json_object_new_object());
        json_set_count(caller, "count", stack->count);
        json_object *frames = json_set(caller, "stack", json_object_new_array());
        for (guint depth = 0; depth < stack->frames->len; depth++) {
            const CallerFrame *frame = &g_array_index(stack->frames, CallerFrame, depth);
            json_object *entry = json_append(frames, json_object_new_object());
            set_printable(entry, "function", frame->function);
            set_printable(entry, "module", frame->module);
            set_printable(entry, "file", frame->file);
            json_set_count(entry, "line", frame->line);
        }
    }
    json_set_count(object, "callers_lost", count - MIN(count_calls_in(stacks), count));
}

/* `callers` may be NULL. */
static json_object *span_json(const CallCounter *counter, CountSpan span, Callers *callers)
{
    const GPtrArray *probes = call_counter_probes(counter);
    json_object *document = json_object_new_object();
    json_object *counts = json_set(document, "counts", json_object_new_array());
    for (guint i = 0; i < probes->len; i++) {
        const Probe *probe = probes->pdata[i];
        json_object *entry = json_append(counts, json_object_new_object());
        set_printable(entry, "probe", probe->name);
        json_set_count(entry, "count", span.counts[i]);
        if (callers)
            set_callers(entry, callers, probe, span.counts[i]);
    }
    json_set_seconds(document, "duration_s", span.duration_ns);
    return document;
}

static void print_interval_rows(const CallCounter *counter, CountSpan span, bool is_first)
{
    Page page = show_page();
    if (is_first)
        page_line(&page, BOLD "%10s  %12s  %12s  %s" PLAIN, "second", "calls", "per second", "probe");
    g_autoptr(GArray) rows = probe_rows(counter, span);
    for (guint i = 0; i < rows->len; i++) {
        const CountRow *row = &g_array_index(rows, CountRow, i);
        page_line(&page, "%10.2f  %12" PRIu64 "  %12.1f  %s", (double)span.end_ns / NS_PER_S, row->count,
                  rate_of(row->count, span), row->text);
    }
}

void count_print_interval(const CallCounter *counter, CountSpan span, bool is_first, bool json)
{
    if (json) {
        g_autoptr(json_object) document = span_json(counter, span, NULL);
        json_set_seconds(document, "time_s", span.end_ns);
        json_print(stdout, document);
    } else {
        print_interval_rows(counter, span, is_first);
    }
}

void count_print_total(const CallCounter *counter, CountSpan span, bool json)
{
    if (!json) {
        print_table(counter, span);
        return;
    }
    g_autoptr(json_object) document = span_json(counter, span, call_counter_callers(counter));
    json_object *array = json_set(document, "notes", json_object_new_array());
    const GPtrArray *notes = call_counter_notes(counter);
    for (guint i = 0; i < notes->len; i++) {
        g_autofree char *note = text_printable(notes->pdata[i]);
        json_append(array, json_object_new_string(note));
    }
    json_print(stdout, document);
}
