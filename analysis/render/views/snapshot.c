/* `wallprof stacks`: every thread as of its last sample. */
#include "analysis/model/frames.h"
#include "analysis/render/causes.h"
#include "analysis/render/entries.h"
#include "analysis/render/findings_print.h"
#include "analysis/render/heading.h"
#include "analysis/render/views/idle_lines.h"
#include "analysis/render/views/tasks_view.h"
#include "analysis/render/views/views.h"
#include "analysis/render/words.h"
#include "analysis/tables/system.h"

enum {
    INDENT = 4,
    LISTED_TIDS = 6,
};

/* A row for each thread. All weigh the same, so that groups rank by their number of threads. */
static GPtrArray *latest_rows(const Query *query)
{
    GPtrArray *rows = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < query->profile->threads->len; i++) {
        const Thread *thread = query->profile->threads->pdata[i];
        const Sample *sample = thread_last_sample(thread);
        if (!sample)
            continue;
        Row row = {thread,       sample->stack,         sample->kernel_stack,
                   sample->wait, .times.blocked_ns = 1, .role = role_of(query->judge, thread, sample)};
        g_ptr_array_add(rows, g_memdup2(&row, sizeof row));
    }
    return rows;
}

static void threads_line_print(Page *page, const Group *group)
{
    g_autofree char *who = group_threads_text(group);
    g_autoptr(GString) tids = g_string_new(NULL);
    for (guint i = 0; i < MIN(group->rows->len, LISTED_TIDS); i++)
        g_string_append_printf(tids, "%s%u", i ? ", " : "",
                               ((const Row *)group->rows->pdata[i])->thread->tid);
    page_line(page, BOLD "%s" PLAIN " (tid %s%s)", who, tids->str,
              group->rows->len > LISTED_TIDS ? ", ..." : "");
    g_auto(Ranking) pids = rows_rank(group->rows, row_pid);
    g_autofree char *arguments = page_fit(page, group->typical->thread->process->arguments, page->width - 2);
    if (*arguments && ranking_size(&pids) == 1)
        page_line(page, "  " DIM "%s", arguments);
}

static void group_print(Page *page, const Group *group, Holders *holders)
{
    const Row *row = group->typical;
    page_blank(page);
    threads_line_print(page, group);
    if (row->wait) {
        bool woken = thread_last_sample(row->thread)->state == SAMPLE_WOKEN;
        wait_line_print(page, group, woken && group->rows->len == 1 ? "  runnable, just woken from: " : "  ");
        bool is_uninterruptible = row_is_uninterruptible(row);
        if (row_kernel_wait(row) && (is_uninterruptible || kernel_wait_is_telling(row->wait)))
            page_line(page, "  " DIM "in the kernel:" PLAIN " %s%s", (const char *)row_kernel_wait(row),
                      is_uninterruptible ? ", uninterruptible" : "");
    } else {
        page_line(page, "  " CYAN "running");
    }
    stack_print(page, row_code(row), INDENT);
    g_autoptr(Holding) holding = holders_explain_latest(holders, row);
    holding_print(page, row->wait, holding, (HoldingStyle){.indent = 2});
}

static void idle_group_print(Page *page, const Group *group)
{
    g_autofree char *who = group_threads_text(group);
    g_autofree char *fitted = page_fit(page, who, page->width / 2);
    g_autofree char *lead = g_strdup_printf("  %s: %s < ", fitted, group->typical->wait->syscall);
    g_autofree char *chain = call_chain_text(page, stack_own_code(row_code(group->typical)), UINT32_MAX,
                                             page->width - text_columns(lead));
    page_line(page, "%s%s", lead, chain);
}

static void idle_groups_print(Page *page, const Query *query, const GPtrArray *groups, guint first)
{
    page_blank(page);
    if (system_is_subject(query)) {
        idle_line_print(page, query);
        return;
    }
    page_line(page, BOLD "Idle" PLAIN DIM " (--idle show)");
    for (guint i = first; i < groups->len; i++)
        idle_group_print(page, groups->pdata[i]);
}

static int compare_groups(const void *left, const void *right)
{
    const Row *a = (*(Group **)left)->typical, *b = (*(Group **)right)->typical;
    if (a->role != b->role)
        return (int)a->role - (int)b->role;
    return (b->wait && b->wait->holder) - (a->wait && a->wait->holder);
}

void snapshot_print(Page *page, const Query *query, G_GNUC_UNUSED const ViewOptions *options)
{
    title_print(page, query);
    g_autoptr(Findings) findings = findings_of(query);
    findings_print(page, findings);
    deadlocks_print(page, query, G_MAXUINT);

    g_autoptr(GPtrArray) rows = latest_rows(query);
    g_autoptr(GPtrArray) groups = groups_of_waits(rows, MERGE_RESOURCES);
    g_ptr_array_extend_and_steal(groups, groups_of_running_stacks(rows));
    g_ptr_array_sort(groups, compare_groups);
    system_put_uninterruptible_first(query, groups);
    g_autoptr(Holders) holders = holders_new(query, NULL);
    guint next = 0;
    for (; next < groups->len && !query_folds(query, ((Group *)groups->pdata[next])->typical); next++)
        group_print(page, groups->pdata[next], holders);
    if (next < groups->len)
        idle_groups_print(page, query, groups, next);
    tasks_snapshot_print(page, query);
    if (query->profile->notes->len)
        page_blank(page);
    notes_print(page, query->profile);
}

json_object *snapshot_json(const Query *query, G_GNUC_UNUSED const ViewOptions *options)
{
    g_autoptr(GPtrArray) rows = latest_rows(query);
    g_autoptr(Holders) holders = holders_new(query, NULL);
    g_autoptr(JsonFrames) frames = json_frames_new();
    json_object *document = json_object_new_object();
    json_set_findings(document, query);
    json_object *threads = json_set(document, "threads", json_object_new_array());
    for (guint i = 0; i < rows->len; i++) {
        const Row *row = rows->pdata[i];
        g_autoptr(Holding) holding = holders_explain_latest(holders, row);
        json_object *object = json_append(threads, json_object_new_object());
        json_set_thread(object, row->thread);
        json_set_text(object, "state", sample_state_name(thread_last_sample(row->thread)->state));
        json_set_wait(object, row->wait);
        json_set(object, "idle", json_object_new_boolean(row->role == ROLE_IDLE));
        json_set_text(object, "role", role_name(row->role));
        json_set(object, "uninterruptible", json_object_new_boolean(row_is_uninterruptible(row)));
        json_set_stack(object, "stack", row->stack, frames);
        json_set_stack(object, "kernel_stack", row->kernel_stack, frames);
        json_set(object, "holder", holding_json(holding, false, frames));
    }
    json_set_tasks(document, query);
    json_set(document, "deadlocks", deadlocks_json(query));
    json_set_notes(document, query->profile);
    return document;
}
