#include "cli/count_output.h"

#include "analysis/render/json.h"
#include "analysis/render/words.h"
#include "base/clock.h"
#include "base/text.h"
#include "cli/show.h"

#include <inttypes.h>

enum {
    MAX_CALLER_LINES = 10,
    CALLER_INDENT = 28, /* the columns before a chain of callers */
};

/* One line of text: a probe, or a chain of its callers. */
typedef struct {
    char *text;
    uint64_t count;
    const Tap *tap;
} Line;

static void row_clear(Line *row)
{
    g_free(row->text);
}

static GArray *rows_new(void)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(Line));
    g_array_set_clear_func(rows, (GDestroyNotify)row_clear);
    return rows;
}

static int compare_counts(const void *left, const void *right)
{
    const Line *a = left, *b = right;
    return (a->count < b->count) - (a->count > b->count);
}

/* The most called first. What only a wildcard matched is left out if it was never called. */
static GArray *probe_rows(const Census *census, CountSpan span)
{
    const GPtrArray *taps = census_taps(census);
    GArray *rows = rows_new();
    for (guint i = 0; i < taps->len; i++) {
        const Tap *tap = taps->pdata[i];
        if (tap->is_named || span.counts[i] > 0)
            g_array_append_vals(rows, &(Line){text_printable(tap->name), span.counts[i], tap}, 1);
    }
    g_array_sort(rows, compare_counts);
    return rows;
}

static double rate_of(uint64_t count, CountSpan span)
{
    return (double)count * NS_PER_S / (double)MAX(span.duration_ns, 1);
}

static char *chain_text(const CallerStack *stack, int columns)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < stack->frames->len; i++) {
        g_autofree char *function = text_printable(g_array_index(stack->frames, CallerFrame, i).function);
        g_autofree char *name = short_function_name(function);
        if (i > 0 && text_columns(text->str) + text_columns(" < ") + text_columns(name) > columns)
            break;
        g_string_append_printf(text, "%s%s", i > 0 ? " < " : "", name);
        if (g_str_equal(function, "main"))
            break;
    }
    return g_string_free(text, FALSE);
}

/* Stacks that differ only beyond what fits on a line become one row. */
static GArray *caller_rows(const GPtrArray *stacks, int columns)
{
    GArray *rows = rows_new();
    g_autoptr(GHashTable) positions = g_hash_table_new(g_str_hash, g_str_equal); /* from 1 */
    for (guint i = 0; i < stacks->len; i++) {
        const CallerStack *stack = stacks->pdata[i];
        g_autofree char *text = chain_text(stack, columns);
        guint position = GPOINTER_TO_UINT(g_hash_table_lookup(positions, text));
        if (position == 0) {
            position = rows->len + 1;
            g_hash_table_insert(positions, text, GUINT_TO_POINTER(position));
            g_array_append_vals(rows, &(Line){.text = g_steal_pointer(&text)}, 1);
        }
        g_array_index(rows, Line, position - 1).count += stack->count;
    }
    g_array_sort(rows, compare_counts);
    return rows;
}

static uint64_t calls_in(const GPtrArray *stacks)
{
    uint64_t calls = 0;
    for (guint i = 0; i < stacks->len; i++)
        calls += ((const CallerStack *)stacks->pdata[i])->count;
    return calls;
}

static void print_caller(Page *page, uint64_t count, uint64_t seen, const char *text)
{
    page_line(page, "%12" PRIu64 "  %12s  %s", count, percent_text(count, seen).text, text);
}

static void print_callers(Page *page, Callers *callers, const Line *probe)
{
    g_autoptr(GPtrArray) stacks = callers_of(callers, probe->tap);
    g_autoptr(GArray) rows = caller_rows(stacks, page->width - CALLER_INDENT);
    uint64_t seen = calls_in(stacks), shown = 0;
    page_blank(page);
    page_line(page, BOLD "Callers of %s" PLAIN, probe->text);
    for (guint i = 0; i < MIN(rows->len, MAX_CALLER_LINES); i++) {
        const Line *row = &g_array_index(rows, Line, i);
        print_caller(page, row->count, seen, row->text);
        shown += row->count;
    }
    if (shown < seen)
        print_caller(page, seen - shown, seen, "(others; --json lists them all)");
    if (seen < probe->count)
        page_paragraph(page,
                       "These are a sample, of %" PRIu64 " of the %" PRIu64
                       " calls: the stacks of the rest came too fast, or could not be walked.",
                       seen, probe->count);
}

static void print_table(const Census *census, CountSpan span)
{
    Page page = show_page();
    g_autoptr(GArray) rows = probe_rows(census, span);
    page_line(&page, BOLD "%12s  %12s  %s" PLAIN, "calls", "per second", "probe");
    for (guint i = 0; i < rows->len; i++) {
        const Line *row = &g_array_index(rows, Line, i);
        page_line(&page, "%12" PRIu64 "  %12.1f  %s", row->count, rate_of(row->count, span), row->text);
    }
    guint uncalled = census_taps(census)->len - rows->len;
    g_autofree char *rest =
        uncalled ? g_strdup_printf(" No calls of %s that matched.", count_text(uncalled, "probe").text)
                 : NULL;
    page_line(&page, DIM "Counted for %s.%s" PLAIN, duration_text(span.duration_ns).text, rest ?: "");
    for (guint i = 0; census_callers(census) && i < rows->len; i++)
        if (g_array_index(rows, Line, i).count > 0)
            print_callers(&page, census_callers(census), &g_array_index(rows, Line, i));
}

static void set_printable(json_object *object, const char *key, const char *text)
{
    g_autofree char *printable = text_printable(text ?: "");
    json_set_text(object, key, printable);
}

static void set_callers(json_object *object, Callers *callers, const Tap *tap, uint64_t count)
{
    g_autoptr(GPtrArray) stacks = callers_of(callers, tap);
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
    json_set_count(object, "callers_lost", count - MIN(calls_in(stacks), count));
}

/* `callers` may be NULL. */
static json_object *span_json(const Census *census, CountSpan span, Callers *callers)
{
    const GPtrArray *taps = census_taps(census);
    json_object *document = json_object_new_object();
    json_object *counts = json_set(document, "counts", json_object_new_array());
    for (guint i = 0; i < taps->len; i++) {
        const Tap *tap = taps->pdata[i];
        json_object *entry = json_append(counts, json_object_new_object());
        set_printable(entry, "probe", tap->name);
        json_set_count(entry, "count", span.counts[i]);
        if (callers)
            set_callers(entry, callers, tap, span.counts[i]);
    }
    json_set_seconds(document, "duration_s", span.duration_ns);
    return document;
}

static void print_interval_rows(const Census *census, CountSpan span, bool is_first)
{
    Page page = show_page();
    if (is_first)
        page_line(&page, BOLD "%10s  %12s  %12s  %s" PLAIN, "second", "calls", "per second", "probe");
    g_autoptr(GArray) rows = probe_rows(census, span);
    for (guint i = 0; i < rows->len; i++) {
        const Line *row = &g_array_index(rows, Line, i);
        page_line(&page, "%10.2f  %12" PRIu64 "  %12.1f  %s", (double)span.end_ns / NS_PER_S, row->count,
                  rate_of(row->count, span), row->text);
    }
}

void count_print_interval(const Census *census, CountSpan span, bool is_first, bool json)
{
    if (json) {
        g_autoptr(json_object) document = span_json(census, span, NULL);
        json_set_seconds(document, "time_s", span.end_ns);
        json_print(stdout, document);
    } else {
        print_interval_rows(census, span, is_first);
    }
}

void count_print_total(const Census *census, CountSpan span, bool json)
{
    if (!json) {
        print_table(census, span);
        return;
    }
    g_autoptr(json_object) document = span_json(census, span, census_callers(census));
    json_object *array = json_set(document, "notes", json_object_new_array());
    const GPtrArray *notes = census_notes(census);
    for (guint i = 0; i < notes->len; i++) {
        g_autofree char *note = text_printable(notes->pdata[i]);
        json_append(array, json_object_new_string(note));
    }
    json_print(stdout, document);
}
