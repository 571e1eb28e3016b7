#include "analysis/render/views/event_views.h"

#include "analysis/query/quality.h"
#include "analysis/render/cost_table.h"
#include "analysis/render/entries.h"
#include "analysis/render/event_totals.h"
#include "analysis/render/heading.h"
#include "analysis/render/remarks.h"
#include "analysis/render/views/next_steps.h"
#include "analysis/render/words.h"

#include <math.h>

enum {
    THREAD_NAME_COLUMN = 31,
    SUMMARY_ENTRIES = 14,
    STACK_INDENT = 14,
};

/* Prints the heaviest groups, and one line for the rest. */
static void print_groups(Page *page, const Query *query, const GPtrArray *groups, guint limit,
                         double min_share, void (*print)(Page *, const Group *, EntryStyle))
{
    uint64_t whole = times_wall(query->times), rest = whole;
    guint shown = 0;
    for (; shown < MIN(groups->len, limit); shown++) {
        const Group *group = groups->pdata[shown];
        if (share_of(times_wall(group->times), whole) < min_share)
            break;
        print(page, group, (EntryStyle){query, whole, .brief = true});
        rest -= times_wall(group->times);
    }
    if (rest)
        page_line(page, DIM "%7s %4s  in %s", number_text(rest).text, percent_text(rest, whole).text,
                  count_text(groups->len - shown, "more place").text);
}

void event_summary_print(Page *page, const Query *query, const ViewOptions *options)
{
    event_heading_print(page, query);
    page_blank(page);
    page_line(page, BOLD "Where they happen");
    g_autoptr(GPtrArray) hot_spots = groups_of_hot_spots(query->rows);
    print_groups(page, query, hot_spots, SUMMARY_ENTRIES, options->min_share, hot_spot_print);
    page_blank(page);
    Quality quality = quality_of(query);
    page_paragraph(page, "Shared out by %s, %.0f%% of stacks complete.",
                   count_text(quality.samples, "sample").text, floor(100 * quality.complete_stacks + 0.05));
    notes_print(page, query->profile);
    next_steps_print(page, options->recording_path, query->filter->event);
}

static void print_whole_stack(Page *page, const Group *group, EntryStyle style)
{
    uint64_t count = times_wall(group->times);
    g_autofree char *threads = group_threads_text(group);
    page_line(page, BOLD "%7s" PLAIN " %4s  %s", number_text(count).text,
              percent_text(count, style.whole_ns).text, threads);
    stack_print(page, group->typical->stack, STACK_INDENT);
    page_blank(page);
}

void event_stacks_print(Page *page, const Query *query, const ViewOptions *options)
{
    event_heading_print(page, query);
    page_blank(page);
    g_autoptr(GPtrArray) stacks = groups_of_running_stacks(query->rows);
    print_groups(page, query, stacks, G_MAXUINT, options->min_share, print_whole_stack);
}

static int compare_threads(const void *left, const void *right)
{
    return heavier_first(times_wall((*(ThreadTotal **)left)->times),
                         times_wall((*(ThreadTotal **)right)->times));
}

void event_threads_print(Page *page, const Query *query, G_GNUC_UNUSED const ViewOptions *options)
{
    event_heading_print(page, query);
    page_blank(page);
    page_line(page, BOLD "%7s %7s %8s %4s  name", "pid", "tid", "count", "");
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    g_ptr_array_extend(threads, query->threads, NULL, NULL);
    g_ptr_array_sort(threads, compare_threads);
    for (guint i = 0; i < threads->len; i++) {
        const ThreadTotal *total = threads->pdata[i];
        uint64_t count = times_wall(total->times);
        g_autofree char *name = page_fit(page, thread_title(total->thread), page->width - THREAD_NAME_COLUMN);
        page_line(page, "%7u %7u %8s %4s  %s", total->thread->process->pid, total->thread->tid,
                  number_text(count).text, percent_text(count, times_wall(query->times)).text, name);
    }
}

static json_object *stacks_json(const Query *query)
{
    json_object *list = json_object_new_array();
    g_autoptr(JsonFrames) frames = json_frames_new();
    g_autoptr(GPtrArray) stacks = groups_of_running_stacks(query->rows);
    for (guint i = 0; i < stacks->len; i++) {
        const Group *group = stacks->pdata[i];
        json_object *object = json_append(list, json_object_new_object());
        json_set_total(object, query, group->times);
        json_set_stack(object, "stack", group->typical->stack, frames);
        json_set_stack(object, "kernel_stack", group->typical->kernel_stack, frames);
    }
    return list;
}

json_object *event_report_json(const Query *query, G_GNUC_UNUSED const ViewOptions *options)
{
    json_object *report = cost_json_new(query);
    json_set_text(report, "target", query->profile->start.target);
    json_object *threads = json_set(report, "threads", json_object_new_array());
    for (guint i = 0; i < query->threads->len; i++) {
        const ThreadTotal *total = query->threads->pdata[i];
        json_object *object = json_append(threads, json_object_new_object());
        json_set_thread(object, total->thread);
        json_set_total(object, query, total->times);
    }
    json_set(report, "stacks", stacks_json(query));
    json_set_event_totals(report, query);

    Quality quality = quality_of(query);
    json_object *object = json_set(report, "quality", json_object_new_object());
    json_set_count(object, "samples", quality.samples);
    json_set_number(object, "complete_stacks", quality.complete_stacks);
    json_set_notes(object, query->profile);
    return report;
}
