/* `--view tasks`: suspended goroutines and coroutines, by where they wait. */
#include "analysis/render/views/tasks_view.h"

#include "analysis/model/frames.h"
#include "analysis/render/finding_text.h"
#include "analysis/render/heading.h"
#include "analysis/render/views/views.h"
#include "analysis/render/words.h"

enum {
    INDENT = 4,
    BRIEF_INDENT = 14,
    BRIEF_GROUPS = 2,
};

/* The summary leaves out a group with fewer tasks on average. */
#define BRIEF_COUNT 0.1

static const TaskGroup *group_at(const GArray *groups, guint index)
{
    return &g_array_index(groups, TaskGroup, index);
}

/* "100 goroutines", "up to 7 tasks". */
static char *headcount_text(const TaskGroup *group)
{
    bool varies = group->mean_count + 0.5 < (double)group->most_count;
    return g_strdup_printf("%s%s %s%s",
                           group->is_estimate ? "about "
                           : varies           ? "up to "
                                              : "",
                           task_count_text((double)group->most_count, group->is_estimate).text,
                           task_noun(group), group->most_count == 1 ? "" : "s");
}

static void wait_print(Page *page, const TaskGroup *group, const char *lead)
{
    const Wait *wait = group->wait;
    page_line(page, "%s" CYAN "%s" PLAIN "%s%s%s%s", lead, wait_kind_name(wait->kind),
              *wait->event ? "  " : "", wait->event, *group->resource ? "  " : "", group->resource);
}

void task_group_print(Page *page, const Query *query, const TaskGroup *group)
{
    g_autofree char *who = headcount_text(group);
    g_autoptr(GString) details = g_string_new(NULL);
    if (!profile_is_snapshot(query->profile))
        g_string_append_printf(details, ", %.1f on average, %s in all", group->mean_count,
                               duration_text(group->ns).text);
    if (group->is_growing)
        g_string_append(details, ", " RED "growing" PLAIN);
    else if (group->role != ROLE_ACTIVE)
        g_string_append_printf(details, ", %s", role_name(group->role));
    page_blank(page);
    page_line(page, BOLD "%s" PLAIN " (pid %u)%s", who, group->process->pid, details->str);
    wait_print(page, group, "  ");
    stack_print(page, group->stack, INDENT);
    if (group->creator) {
        g_autofree char *creator = call_chain_text(page, group->creator, 1, page->width - BRIEF_INDENT);
        page_line(page, "  " DIM "started by" PLAIN " %s", creator);
    }
    if (group->wait->holder) {
        g_autofree char *holder = thread_text(group->wait->holder);
        page_line(page, "  " DIM "the other end is" PLAIN " %s", holder);
    }
}

static void idle_group_print(Page *page, const TaskGroup *group)
{
    g_autofree char *who = headcount_text(group);
    g_autofree char *lead = g_strdup_printf(
        "  %s: %s < ", who, *group->wait->event ? group->wait->event : wait_kind_name(group->wait->kind));
    g_autofree char *chain =
        call_chain_text(page, stack_own_code(group->stack), UINT32_MAX, page->width - text_columns(lead));
    page_line(page, "%s%s", lead, chain);
}

static void groups_print(Page *page, const Query *query, const GArray *groups)
{
    guint next = 0;
    for (; next < groups->len &&
           (query->filter->idle == IDLE_SHOW || !task_group_is_idle(group_at(groups, next)));
         next++)
        task_group_print(page, query, group_at(groups, next));
    if (next == groups->len)
        return;
    page_blank(page);
    page_line(page, BOLD "Idle %ss" PLAIN DIM " (--idle show)", task_noun(group_at(groups, next)));
    for (; next < groups->len; next++)
        idle_group_print(page, group_at(groups, next));
}

void tasks_print(Page *page, const Query *query, G_GNUC_UNUSED const ViewOptions *options)
{
    g_autoptr(GArray) groups = task_groups_of(query);
    title_print(page, query);
    if (!groups->len)
        page_paragraph(page, "No suspended tasks were seen. wallprof reads goroutines, and the tasks of "
                             "asyncio from Python 3.11.");
    groups_print(page, query, groups);
}

void tasks_snapshot_print(Page *page, const Query *query)
{
    g_autoptr(GArray) groups = task_groups_of(query);
    groups_print(page, query, groups);
}

static void brief_group_print(Page *page, const TaskGroup *group)
{
    g_autofree char *lead =
        g_strdup_printf("%*.*f  ", BRIEF_INDENT - 2, group->mean_count < 10, group->mean_count);
    wait_print(page, group, lead);
    g_autofree char *chain =
        call_chain_text(page, stack_own_code(group->stack), UINT32_MAX, page->width - BRIEF_INDENT);
    page_line(page, "%*s%s", BRIEF_INDENT, "", chain);
}

static bool is_brief(const TaskGroup *group)
{
    return (group->role == ROLE_ACTIVE || group->is_growing) && group->mean_count >= BRIEF_COUNT;
}

void tasks_brief_print(Page *page, const Query *query)
{
    g_autoptr(GArray) groups = task_groups_of(query);
    guint shown = 0;
    while (shown < MIN(groups->len, BRIEF_GROUPS) && is_brief(group_at(groups, shown)))
        shown++;
    double all = 0, idle = 0;
    bool is_estimate = false;
    for (guint i = 0; i < groups->len; i++) {
        all += group_at(groups, i)->mean_count;
        is_estimate |= group_at(groups, i)->is_estimate;
        idle += task_group_is_idle(group_at(groups, i)) ? group_at(groups, i)->mean_count : 0;
    }
    if (all < 0.5)
        return;
    page_line(page, BOLD "Suspended %ss:" PLAIN " %s%s on average, %s of them idle" DIM " (--view tasks)",
              task_noun(group_at(groups, 0)), is_estimate ? "about " : "",
              task_count_text(all, is_estimate).text, task_count_text(idle, is_estimate).text);
    for (guint i = 0; i < shown; i++)
        brief_group_print(page, group_at(groups, i));
}

static json_object *group_json(const TaskGroup *group, JsonFrames *frames)
{
    json_object *object = json_object_new_object();
    json_set_count(object, "pid", group->process->pid);
    json_set_text(object, "language", group->language);
    json_set_count(object, "count", group->most_count);
    json_set(object, "count_is_estimate", json_object_new_boolean(group->is_estimate));
    json_set_number(object, "mean_count", group->mean_count);
    json_set_seconds(object, "seconds", group->ns);
    json_set_text(object, "kind", wait_kind_name(group->wait->kind));
    json_set_text(object, "wait_event", group->wait->event);
    json_set_text(object, "resource", group->resource);
    json_set(object, "peer_pid",
             group->wait->holder ? json_object_new_int64(group->wait->holder->process->pid) : NULL);
    json_set_text(object, "role", role_name(group->role));
    json_set(object, "idle", json_object_new_boolean(task_group_is_idle(group)));
    json_set(object, "idle_rule", task_group_is_idle(group) ? json_object_new_string(group->rule) : NULL);
    json_set(object, "growing", json_object_new_boolean(group->is_growing));
    json_set_stack(object, "stack", group->stack, frames);
    json_set(object, "created_at", group->creator ? frame_json(group->creator->frame, frames) : NULL);
    return object;
}

void json_set_tasks(json_object *object, const Query *query)
{
    g_autoptr(GArray) groups = task_groups_of(query);
    g_autoptr(JsonFrames) frames = json_frames_new();
    json_object *array = json_set(object, "tasks", json_object_new_array());
    for (guint i = 0; i < groups->len; i++)
        json_append(array, group_json(group_at(groups, i), frames));
}

json_object *tasks_json(const Query *query, G_GNUC_UNUSED const ViewOptions *options)
{
    json_object *document = json_object_new_object();
    json_set_tasks(document, query);
    return document;
}
