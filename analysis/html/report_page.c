/* The data of `export --format html`: a ReportData of page/data.js. The page adds up the time for whatever
 * its reader selects. The words are the summary's. */
#include "analysis/export/formats.h"
#include "analysis/export/json_stream.h"
#include "analysis/export/protobuf.h"
#include "analysis/html/answers.h"
#include "analysis/html/calls.h"
#include "analysis/html/document.h"
#include "analysis/html/entry_list.h"
#include "analysis/html/lane_marks.h"
#include "analysis/html/slices.h"
#include "analysis/render/words.h"
#include "base/clock.h"

#include <inttypes.h>

typedef struct {
    FILE *json;
    GString *numbers; /* the bulk of the data, as varints */
    const Query *query;
    const Stalls *stalls;
    const StackFilter *stack_filter;
    Calls *calls;
    GHashTable *parts; /* from entry_list_write */
} Report;

/* A row's kind is a WaitKind, or this. */
enum {
    KIND_COMPUTING = WAIT_KIND_COUNT,
};

static void write_kinds_and_roles(FILE *json)
{
    for (WaitKind kind = 0; kind < WAIT_KIND_COUNT; kind++)
        json_stream_text(json, kind ? "," : ",\"kinds\":[", wait_kind_name(kind));
    fputs(",\"\"]", json);
    for (Role role = 0; role <= ROLE_IDLE; role++)
        json_stream_text(json, role ? "," : ",\"roles\":[", role_name(role));
    fputc(']', json);
}

/* As it was before the query looked at all of the thread's time, which the page does anew for each filter. */
static Role own_role(const Query *query, const Row *row)
{
    const Sample sample = {
        .state = SAMPLE_BLOCKED, .stack = row->stack, .kernel_stack = row->kernel_stack, .wait = row->wait};
    bool delegates = row->role == ROLE_ACTIVE && row->wait && row->stack &&
                     role_of(query->judge, row->thread, &sample) == ROLE_DELEGATING;
    return delegates ? ROLE_DELEGATING : row->role;
}

static void append_row(Report *report, const Row *row)
{
    guint kind = row->wait ? row->wait->kind : KIND_COMPUTING;
    protobuf_varint(report->numbers, calls_add(report->calls, row));
    protobuf_varint(report->numbers, GPOINTER_TO_UINT(g_hash_table_lookup(report->parts, row)));
    protobuf_varint(report->numbers, kind * ROLE_COUNT + own_role(report->query, row));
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

/* A part of the recording may have time that no sample can carry, even if the whole has none. -1 stands for
 * a row that the filter drops. */
static int leftover_row(const Report *report, GPtrArray *rows, const Row *wanted)
{
    bool is_kept = stack_filter_keeps(report->stack_filter, NULL, NULL) &&
                   filter_keeps_wait(report->query->filter, wanted->wait);
    return is_kept ? (int)stackless_row(rows, wanted) : -1;
}

static void write_identity(FILE *json, const Thread *thread)
{
    g_autofree char *name = thread_text(thread);
    fprintf(json, "{\"id\":%u,\"tid\":%u,\"pid\":%u", thread->id, thread->tid, thread->process->pid);
    json_stream_text(json, ",\"name\":", name);
    json_stream_text(json, ",\"title\":", thread_title(thread));
    json_stream_text(json, ",\"process\":", process_label(thread->process));
    json_stream_flag(json, ",\"launcher\":", process_is_launcher(thread->process));
}

static void write_thread(Report *report, const ThreadTotal *total)
{
    FILE *json = report->json;
    write_identity(json, total->thread);
    fprintf(json, ",\"busy\":%" PRIu64 ",\"leftovers\":[", (total->role_ns[ROLE_ACTIVE]) / NS_PER_US);
    const Row leftovers[] = {{.thread = total->thread},
                             {.thread = total->thread, .wait = &report->query->profile->no_wait}};
    g_autoptr(GPtrArray) rows = g_ptr_array_copy(total->rows, NULL, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(leftovers); i++)
        fprintf(json, "%s%d", json_stream_comma(i), leftover_row(report, rows, &leftovers[i]));

    fputs("],\"waits\":", json);
    lane_waits_write(json, report->query, total);
    fputs(",\"stalls\":", json);
    lane_stalls_write(json, report->stalls, total->thread);
    fputc('}', json);

    protobuf_varint(report->numbers, rows->len);
    for (guint i = 0; i < rows->len; i++)
        append_row(report, rows->pdata[i]);
    slices_append(report->numbers, report->query, total->thread, rows);
}

static void write_threads(Report *report)
{
    fputs(",\"threads\":[", report->json);
    for (guint i = 0; i < report->query->threads->len; i++) {
        fputs(json_stream_comma(i), report->json);
        write_thread(report, report->query->threads->pdata[i]);
    }
    fputc(']', report->json);
}

/* Opens the data's object. */
static void write_scope(FILE *json, const Query *query)
{
    static const char *const states[] = {[STATE_ANY] = "",
                                         [STATE_RUNNING] = "running",
                                         [STATE_RUNNABLE] = "runnable",
                                         [STATE_BLOCKED] = "blocked"};
    json_stream_text(json, "{\"target\":", query->profile->start.target);
    json_stream_text(json, ",\"incomplete\":", query->profile->early_end ?: "");
    document_write_filters(json, query->filter);
    json_stream_text(json, ",\"state\":", states[query->filter->state]);
    json_stream_flag(json, ",\"foldsIdle\":", query->filter->idle == IDLE_FOLD);
    json_stream_flag(json, ",\"wholeSystem\":", query->profile->start.flags & START_WHOLE_SYSTEM);
    fprintf(json, ",\"begin\":%" PRIu64 ",\"end\":%" PRIu64 ",\"slice\":%" PRIu64,
            query->range.begin_ns / NS_PER_US, (query->range.end_ns + NS_PER_US - 1) / NS_PER_US,
            slices_length_ns(query->range) / NS_PER_US);
}

void html_write(FILE *out, const Query *query)
{
    g_auto(CapturedText) data = {0};
    FILE *json = capture_open(&data);
    g_auto(Stalls) stalls = stalls_of(query);
    write_scope(json, query);
    write_kinds_and_roles(json);
    answers_write(json, query, &stalls);
    g_autoptr(GHashTable) parts = entry_list_write(json, query);

    g_auto(Calls) calls = calls_init(NULL);
    g_auto(Ranking) programs = rows_rank(query->rows, row_program);
    calls.names_programs = ranking_size(&programs) > 1;
    g_autoptr(StackFilter) stack_filter = stack_filter_new(query->filter, query->profile);
    g_autoptr(GString) numbers = g_string_new(NULL);
    write_threads(&(Report){
        .json = json,
        .numbers = numbers,
        .query = query,
        .stalls = &stalls,
        .stack_filter = stack_filter,
        .calls = &calls,
        .parts = parts,
    });
    calls_write(json, &calls);
    fputs("}\n", json);
    fwrite(numbers->str, 1, numbers->len, json);
    document_write(out, "report", &data);
}
