/* The data of `export --format html`: a ReportData of page/data.js. The page adds up the time for whatever
 * its reader selects. The words are the summary's. */
#include "analysis/export/formats.h"
#include "analysis/export/json_stream.h"
#include "analysis/export/protobuf.h"
#include "analysis/findings/findings.h"
#include "analysis/html/calls.h"
#include "analysis/html/document.h"
#include "analysis/html/lane_marks.h"
#include "analysis/html/slices.h"
#include "analysis/render/causes.h"
#include "analysis/render/entries.h"
#include "analysis/render/finding_text.h"
#include "analysis/render/heading.h"
#include "analysis/render/remarks.h"
#include "analysis/render/words.h"
#include "base/clock.h"

#include <inttypes.h>

enum {
    MAX_ENTRIES = 2000, /* of waits, and of places that compute */
    MAX_HOLDINGS = 50,
    DEADLOCK_MEMBERS = 50,
};

typedef struct {
    FILE *json;
    GString *numbers; /* the bulk of the data, as varints */
    const Query *query;
    Calls *calls;
    GHashTable *entries; /* by Row: its entry's number plus one */
    guint entry_count;
} Report;

static void write_entry(Report *report, const Group *group, Holders *holders)
{
    g_auto(CapturedText) text = {0};
    Page page = capture_page(&text);
    const EntryStyle style = {.query = report->query, .brief = true, .bare = true};
    g_autoptr(Holding) holding = holders ? holders_explain(holders, group) : NULL;
    if (group->typical->wait)
        wait_entry_print(&page, group, holding, style);
    else
        hot_spot_print(&page, group, style);
    json_stream_text(report->json, json_stream_comma(report->entry_count++), capture_text(&text));
    for (guint i = 0; i < group->rows->len; i++)
        g_hash_table_insert(report->entries, group->rows->pdata[i], GUINT_TO_POINTER(report->entry_count));
}

static void write_entries(Report *report)
{
    g_autoptr(GPtrArray) waits = groups_of_waits(report->query->rows, MERGE_CALLERS);
    g_autoptr(GPtrArray) explained = g_ptr_array_new();
    for (guint i = 0; i < waits->len && explained->len < MAX_HOLDINGS; i++)
        if (!query_folds(report->query, ((const Group *)waits->pdata[i])->typical))
            g_ptr_array_add(explained, waits->pdata[i]);
    g_autoptr(Holders) holders = holders_new(report->query, explained);
    g_autoptr(GPtrArray) hot_spots = groups_of_hot_spots(report->query->rows);

    fputs(",\"entries\":[", report->json);
    for (guint i = 0; i < MIN(waits->len, MAX_ENTRIES); i++)
        write_entry(report, waits->pdata[i],
                    g_ptr_array_find(explained, waits->pdata[i], NULL) ? holders : NULL);
    for (guint i = 0; i < MIN(hot_spots->len, MAX_ENTRIES); i++)
        write_entry(report, hot_spots->pdata[i], NULL);
    fputc(']', report->json);
}

/* A row's kind: a WaitKind, or one of these. */
enum {
    KIND_IDLE = WAIT_KIND_COUNT,
    KIND_COMPUTING,
};

static void write_kinds(FILE *json)
{
    for (WaitKind kind = 0; kind < WAIT_KIND_COUNT; kind++)
        json_stream_text(json, kind ? "," : ",\"kinds\":[", wait_kind_name(kind));
    fputs(",\"idle\",\"\"]", json);
}

static void append_row(Report *report, const ThreadTotal *thread, const Row *row)
{
    guint kind = row->wait ? row->wait->kind : KIND_COMPUTING;
    bool folded = !query_counts_as_active(report->query, thread, row);
    protobuf_varint(report->numbers, calls_add(report->calls, row));
    protobuf_varint(report->numbers, GPOINTER_TO_UINT(g_hash_table_lookup(report->entries, row)));
    protobuf_varint(report->numbers, 2 * (row->role == ROLE_IDLE ? KIND_IDLE : kind) + folded);
}

/* The index of the row that equals `wanted`, which has no stack. It is added if there is none. */
static guint stackless_row(GPtrArray *rows, const Row *wanted)
{
    for (guint i = 0; i < rows->len; i++) {
        const Row *row = rows->pdata[i];
        if (!row->stack && !row->kernel_stack && row->wait == wanted->wait)
            return i;
    }
    g_ptr_array_add(rows, (Row *)wanted);
    return rows->len - 1;
}

/* A part of the recording may have time that no sample can carry, even if the whole has none. */
static void write_thread(Report *report, const ThreadTotal *total, const Stalls *stalls, bool keeps_stackless)
{
    FILE *json = report->json;
    g_autofree char *name = thread_text(total->thread);
    json_stream_text(json, "{\"name\":", name);
    fprintf(json, ",\"busy\":%" PRIu64 ",\"leftovers\":[", (total->role_ns[ROLE_ACTIVE]) / NS_PER_US);
    const Row leftovers[] = {{.thread = total->thread},
                             {.thread = total->thread, .wait = &report->query->profile->no_wait}};
    g_autoptr(GPtrArray) rows = g_ptr_array_copy(total->rows, NULL, NULL);
    for (size_t i = 0; keeps_stackless && i < G_N_ELEMENTS(leftovers); i++)
        fprintf(json, "%s%u", json_stream_comma(i), stackless_row(rows, &leftovers[i]));

    fputs("],\"waits\":", json);
    lane_waits_write(json, report->query, total);
    fputs(",\"stalls\":", json);
    lane_stalls_write(json, stalls, total->thread);
    fputc('}', json);

    protobuf_varint(report->numbers, rows->len);
    for (guint i = 0; i < rows->len; i++)
        append_row(report, total, rows->pdata[i]);
    slices_append(report->numbers, report->query, total->thread, rows);
}

static void write_threads(Report *report)
{
    const Query *query = report->query;
    g_autoptr(StackFilter) filter = stack_filter_new(query->filter, query->profile);
    g_auto(Stalls) stalls = stalls_of(query);
    fputs(",\"threads\":[", report->json);
    for (guint i = 0; i < query->threads->len; i++) {
        fputs(json_stream_comma(i), report->json);
        write_thread(report, query->threads->pdata[i], &stalls, stack_filter_keeps(filter, NULL, NULL));
    }
    fputc(']', report->json);
}

typedef void Printer(Page *page, const Query *query);

static void print_title(Page *page, const Query *query)
{
    if (query->threads->len)
        title_print(page, query);
    else
        page_line(page, "No time was recorded, or none matches the filters");
}

static void print_run_queue(Page *page, const Query *query)
{
    if (query->threads->len)
        run_queue_print(page, query);
}

static void print_deadlocks(Page *page, const Query *query)
{
    deadlocks_print(page, query, DEADLOCK_MEMBERS);
}

static void print_notes(Page *page, const Query *query)
{
    quality_print(page, query);
    notes_print(page, query->profile);
}

static void write_printed(const Report *report, const char *before, Printer *print)
{
    g_auto(CapturedText) text = {0};
    Page page = capture_page(&text);
    print(&page, report->query);
    json_stream_text(report->json, before, capture_text(&text));
}

static void write_findings(const Report *report)
{
    g_autoptr(Findings) findings = findings_of(report->query);
    fputs(",\"findings\":[", report->json);
    for (guint i = 0; i < findings->list->len; i++) {
        g_autofree char *text = finding_text(&g_array_index(findings->list, Finding, i), report->query);
        json_stream_text(report->json, json_stream_comma(i), text);
    }
    fputc(']', report->json);
}

void html_write(FILE *out, const Query *query)
{
    static const char *const states[] = {[STATE_ANY] = "",
                                         [STATE_RUNNING] = "running",
                                         [STATE_RUNNABLE] = "runnable",
                                         [STATE_BLOCKED] = "blocked"};
    g_auto(CapturedText) data = {0};
    g_auto(Calls) calls = calls_init(NULL);
    g_autoptr(GHashTable) entries = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) numbers = g_string_new(NULL);
    Report report = {capture_open(&data), numbers, query, &calls, .entries = entries};

    write_printed(&report, "{\"title\":", print_title);
    write_findings(&report);
    write_printed(&report, ",\"runQueue\":", print_run_queue);
    write_printed(&report, ",\"deadlocks\":", print_deadlocks);
    write_printed(&report, ",\"notes\":", print_notes);
    json_stream_text(report.json, ",\"incomplete\":", query->profile->early_end ?: "");
    json_stream_text(report.json, ",\"target\":", query->profile->start.target);
    json_stream_text(report.json, ",\"state\":", states[query->filter->state]);
    fprintf(report.json, ",\"begin\":%" PRIu64 ",\"end\":%" PRIu64 ",\"slice\":%" PRIu64 ",\"foldsIdle\":%s",
            query->range.begin_ns / NS_PER_US, (query->range.end_ns + NS_PER_US - 1) / NS_PER_US,
            slices_length_ns(query->range) / NS_PER_US, query_folds_idle(query) ? "true" : "false");
    write_kinds(report.json);
    write_entries(&report);
    write_threads(&report);
    calls_write(report.json, &calls);
    fputs("}\n", report.json);
    fwrite(numbers->str, 1, numbers->len, report.json);
    document_write(out, "report", &data);
}
