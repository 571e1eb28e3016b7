#include "analysis/render/findings_print.h"

#include "analysis/blame/wakers.h"
#include "analysis/model/frames.h"
#include "analysis/render/finding_text.h"
#include "analysis/render/phrases.h"

enum {
    INDENT = 2,
    MAX_GENERATIONS = 16,
};

static const Thread *holder_of(const Finding *finding, const Query *query)
{
    if (finding->type == FINDING_TASKS)
        return finding->row.wait->holder;
    if (finding->type == FINDING_BACKLOG)
        return finding->backlog.type == BACKLOG_REPLIES || finding->backlog.type == BACKLOG_WINDOW
                   ? finding->backlog.holder
                   : NULL;
    const Wait *wait = finding->type == FINDING_WAIT     ? group_holder(finding->group)
                       : finding->type == FINDING_HOLDER ? finding->row.wait
                                                         : NULL;
    if (finding->type == FINDING_WAIT && !wait && wait_may_lead_to_waker(finding->row.wait)) {
        const Wakeup *wakeup = waker_of(query, finding->group).typical;
        return wakeup ? wakeup->waker : NULL;
    }
    /* A child is followed anyway; one that was not has been too short to catch. */
    return wait && wait->kind != WAIT_CHILD ? wait->holder : NULL;
}

/* Its children come with it. A PID that was used again could close a loop of parents. */
static uint32_t eldest_profiled_pid(const Profile *profile, const Process *process)
{
    const Process *parent;
    for (int i = 0; i < MAX_GENERATIONS && (parent = profile_find_process(profile, process->parent_pid)); i++)
        process = parent;
    return process->pid;
}

static void outsider_print(Page *page, const Findings *findings)
{
    const Profile *profile = findings->query->profile;
    for (guint i = 0; i < findings->list->len; i++) {
        const Finding *finding = &g_array_index(findings->list, Finding, i);
        const Thread *holder = holder_of(finding, findings->query);
        if (!holder || !finding->row.thread || profile_find_process(profile, holder->process->pid))
            continue;
        g_autoptr(GString) pids = g_string_new(NULL);
        if (!(profile->progress.flags & PROGRESS_WHOLE_COMMAND))
            g_string_printf(pids, "%u,", eldest_profiled_pid(profile, finding->row.thread->process));
        page_line(page, "%*s" DIM "To profile %s too: wallprof -p %s%u", INDENT, "", holder->process->name,
                  pids->str, holder->process->pid);
        return;
    }
}

static void waker_remedy_print(Page *page, const Findings *findings)
{
    const char *remedy = findings->query->profile->waker_remedy;
    for (guint i = 0; remedy && i < findings->list->len; i++) {
        const Finding *finding = &g_array_index(findings->list, Finding, i);
        if (finding->type == FINDING_WAIT && !finding->never_woke && !group_holder(finding->group) &&
            wait_may_lead_to_waker(finding->row.wait)) {
            page_line(page, "%*s" DIM "To see who ends that wait, %s.", INDENT, "", remedy);
            return;
        }
    }
}

void findings_head_print(Page *page, const Findings *findings, int lines)
{
    Page trial = {.width = page->width};
    for (guint i = 0; i < findings->list->len; i++) {
        g_autofree char *text = finding_text(&g_array_index(findings->list, Finding, i), findings->query);
        page_indented_paragraph(&trial, INDENT, text);
        if (i && trial.lines > lines)
            return;
        page_indented_paragraph(page, INDENT, text);
    }
}

void findings_print(Page *page, const Findings *findings)
{
    findings_head_print(page, findings, INT_MAX);
    outsider_print(page, findings);
    waker_remedy_print(page, findings);
}

static json_object *finding_json(const Finding *finding, const Query *query)
{
    const Row *row = &finding->row;
    const Stack *own = row->thread ? stack_own_code(row_code(row)) : NULL;
    own = row->wait ? phrase_place_of(own) ?: own : own;
    g_auto(Ranking) resources =
        finding->type == FINDING_WAIT ? rows_rank(finding->group->rows, row_resource) : (Ranking){0};
    g_autofree char *text = finding_text(finding, query);
    json_object *object = json_object_new_object();
    json_set_text(object, "text", text);
    json_set_text(object, "kind", finding_kind_name(finding));
    json_set_seconds(object, "seconds", finding->ns);
    json_set_number(object, "share", MIN(share_of(finding->ns, finding->whole_ns), 1));
    json_set_count(object, "pid", row->thread ? row->thread->process->pid : finding->backlog.process->pid);
    json_set_count(object, "tid", row->thread ? row->thread->tid : finding->backlog.process->pid);
    json_set_text(object, "function", own ? own->frame->function : NULL);
    json_set_text(object, "resource", finding->type == FINDING_TASKS ? finding->tasks.resource : finding->backlog.resource ?: ranking_at(&resources, 0).key ?: row_resource(row));
    return object;
}

void json_set_findings(json_object *object, const Query *query)
{
    g_autoptr(Findings) findings = findings_of(query);
    json_object *array = json_set(object, "findings", json_object_new_array());
    for (guint i = 0; i < findings->list->len; i++)
        json_append(array, finding_json(&g_array_index(findings->list, Finding, i), query));
}
