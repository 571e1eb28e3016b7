#include "analysis/html/answers.h"

#include "analysis/export/json_stream.h"
#include "analysis/html/capture.h"
#include "analysis/render/causes.h"
#include "analysis/render/finding_text.h"
#include "analysis/render/heading.h"
#include "analysis/render/remarks.h"
#include "analysis/render/view_options.h"
#include "analysis/render/views/causes_view.h"
#include "analysis/render/views/stalls_view.h"
#include "analysis/render/views/tasks_view.h"
#include "base/clock.h"

#include <inttypes.h>

enum {
    MAX_TASK_GROUPS = 500,
    MAX_DEADLOCKS = 50,
    DEADLOCK_MEMBERS = 50,
};

typedef struct {
    FILE *json;
    const Query *query;
    CapturedText *text;
    Page page;  /* these two write to `text` */
    Page prose; /* with each paragraph on one line */
} AnswerSheet;

static void write_prose(AnswerSheet *sheet, const Findings *findings, const Stalls *stalls)
{
    const Query *query = sheet->query;
    if (query->threads->len)
        title_print(&sheet->prose, query);
    else
        page_line(&sheet->prose, "No time was recorded, or none matches the filters");
    capture_move(sheet->text, sheet->json, ",\"title\":");

    for (guint i = 0; i < findings->list->len; i++) {
        g_autofree char *text = finding_text(&g_array_index(findings->list, Finding, i), query);
        page_line(&sheet->prose, "%s", text);
    }
    stall_mention_print_from(&sheet->prose, stall_mention_after(findings), stalls);
    capture_move(sheet->text, sheet->json, ",\"findings\":");

    if (query->threads->len)
        run_queue_print(&sheet->prose, query);
    capture_move(sheet->text, sheet->json, ",\"runQueue\":");

    quality_print(&sheet->prose, query);
    notes_print(&sheet->prose, query->profile);
    capture_move(sheet->text, sheet->json, ",\"notes\":");
}

/* Leaves an Incident open, in its list of threads. */
static void begin_incident(AnswerSheet *sheet, guint index, Range range)
{
    fprintf(sheet->json, "%s{\"begin\":%" PRIu64 ",\"end\":%" PRIu64, json_stream_comma(index),
            range.begin_ns / NS_PER_US, range.end_ns / NS_PER_US);
    capture_move(sheet->text, sheet->json, ",\"text\":");
    fputs(",\"threads\":[", sheet->json);
}

static void write_deadlocks(AnswerSheet *sheet)
{
    g_autoptr(GPtrArray) deadlocks = deadlocks_find(sheet->query);
    fputs(",\"deadlocks\":[", sheet->json);
    for (guint i = 0; i < MIN(deadlocks->len, MAX_DEADLOCKS); i++) {
        const Deadlock *deadlock = deadlocks->pdata[i];
        deadlock_print(&sheet->page, sheet->query, deadlock, DEADLOCK_MEMBERS);
        begin_incident(sheet, i, deadlock->range);
        for (guint j = 0; j < deadlock->members->len; j++)
            fprintf(sheet->json, "%s%u", json_stream_comma(j),
                    g_array_index(deadlock->members, Member, j).thread->id);
        fputs("]}", sheet->json);
    }
    fputc(']', sheet->json);
}

static void write_stalls(AnswerSheet *sheet, const Stalls *stalls)
{
    g_autoptr(Holders) holders = holders_new(sheet->query, NULL);
    fputs(",\"stalls\":[", sheet->json);
    for (guint i = 0, written = 0; i < stalls->list->len; i++) {
        const Stall *stall = &g_array_index(stalls->list, Stall, i);
        if (!stall->is_unusual)
            continue;
        stall_print(&sheet->page, sheet->query, holders, stall, 0);
        begin_incident(sheet, written++, stall->episode.range);
        fprintf(sheet->json, "%u]}", stall->episode.thread->id);
    }
    fputc(']', sheet->json);
}

static void write_causes(AnswerSheet *sheet)
{
    g_autoptr(RootCauses) causes = root_causes_of(sheet->query);
    const EntryStyle style = {
        .query = sheet->query, .whole_ns = causes->whole_ns, .brief = true, .is_charged = true};
    json_stream_text(sheet->json, ",\"causesOf\":", root_causes_whole_text(causes));
    fputs(",\"causes\":[", sheet->json);
    for (guint i = 0; i < causes->causes->len; i++) {
        const RootCause *cause = &g_array_index(causes->causes, RootCause, i);
        if (share_of(times_wall(cause->group->times), causes->whole_ns) < DEFAULT_MIN_SHARE)
            break;
        root_cause_print(&sheet->page, cause, style);
        capture_move(sheet->text, sheet->json, json_stream_comma(i));
    }
    fputc(']', sheet->json);
}

static void write_tasks(AnswerSheet *sheet)
{
    g_autoptr(GArray) groups = task_groups_of(sheet->query);
    fputs(",\"tasks\":[", sheet->json);
    for (guint i = 0; i < MIN(groups->len, MAX_TASK_GROUPS); i++) {
        const TaskGroup *group = &g_array_index(groups, TaskGroup, i);
        task_group_print(&sheet->page, sheet->query, group);
        fprintf(sheet->json, "%s{\"pid\":%u,\"time\":%" PRIu64, json_stream_comma(i), group->process->pid,
                group->ns / NS_PER_US);
        json_stream_flag(sheet->json, ",\"idle\":", task_group_is_idle(group));
        capture_move(sheet->text, sheet->json, ",\"text\":");
        fputc('}', sheet->json);
    }
    fputc(']', sheet->json);
}

void answers_write(FILE *json, const Query *query, const Stalls *stalls)
{
    g_auto(CapturedText) text = {0};
    AnswerSheet sheet = {.json = json, .query = query, .text = &text, .page = capture_page(&text)};
    sheet.prose = (Page){.out = sheet.page.out, .width = CAPTURE_UNBROKEN};
    g_autoptr(Findings) findings = findings_of(query);
    write_prose(&sheet, findings, stalls);
    write_deadlocks(&sheet);
    write_stalls(&sheet, stalls);
    write_causes(&sheet);
    write_tasks(&sheet);
}
