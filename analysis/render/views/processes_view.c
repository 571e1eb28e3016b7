/* One line for each program that a process ran, the least idle first. */
#include "analysis/model/ranking.h"
#include "analysis/render/cost_table.h"
#include "analysis/render/heading.h"
#include "analysis/render/views/views.h"
#include "analysis/render/words.h"

#define TIME_COLUMNS "%8s %8s %8s %8s %5s  "

enum {
    NAME_COLUMN = 59
};

typedef struct {
    const Process *process;
    Times times;
    uint64_t idle_ns;
    uint64_t active_ns;
    uint32_t threads;
} ProcessTotal;

static int compare_processes(const void *left, const void *right)
{
    const ProcessTotal *a = left, *b = right;
    return heavier_first(a->active_ns, b->active_ns)
               ?: heavier_first(times_wall(a->times), times_wall(b->times));
}

static GArray *process_totals(const Query *query)
{
    GArray *totals = g_array_new(FALSE, TRUE, sizeof(ProcessTotal));
    g_autofree guint *places = g_new0(guint, query->profile->processes->len + 1); /* by id, from 1 */
    for (guint i = 0; i < query->threads->len; i++) {
        const ThreadTotal *thread = query->threads->pdata[i];
        const Process *process = thread->thread->process;
        if (!places[process->id])
            places[process->id] = g_array_set_size(totals, totals->len + 1)->len;
        ProcessTotal *total = &g_array_index(totals, ProcessTotal, places[process->id] - 1);
        total->process = process;
        times_add(&total->times, thread->times);
        total->idle_ns += thread->role_ns[ROLE_IDLE];
        total->active_ns += thread->role_ns[ROLE_ACTIVE];
        total->threads++;
    }
    g_array_sort(totals, compare_processes);
    return totals;
}

static const char *process_text(const Process *process)
{
    return *process->arguments && !*process->title ? process->arguments : process_label(process);
}

static void print_counts(Page *page, const Query *query, const GArray *totals)
{
    page_line(page, BOLD "%7s %8s %4s  name", "pid", "count", "");
    for (guint i = 0; i < totals->len; i++) {
        const ProcessTotal *total = &g_array_index(totals, ProcessTotal, i);
        uint64_t count = times_wall(total->times);
        page_line(page, "%7u %8s %4s  %s", total->process->pid, number_text(count).text,
                  percent_text(count, times_wall(query->times)).text, process_text(total->process));
    }
}

static void print_times(Page *page, const GArray *totals)
{
    page_line(page, BOLD "%7s %7s " TIME_COLUMNS "name", "pid", "threads", "wall", "running", "runnable",
              "blocked", "idle");
    for (guint i = 0; i < totals->len; i++) {
        const ProcessTotal *total = &g_array_index(totals, ProcessTotal, i);
        uint64_t wall_ns = times_wall(total->times);
        g_autofree char *name = page_fit(page, process_text(total->process), page->width - NAME_COLUMN);
        page_line(page, "%7u %7u " TIME_COLUMNS "%s", total->process->pid, total->threads,
                  duration_text(wall_ns).text, duration_text(total->times.running_ns).text,
                  duration_text(total->times.runnable_ns).text, duration_text(total->times.blocked_ns).text,
                  percent_text(total->idle_ns, wall_ns).text, name);
    }
    page_blank(page);
    page_paragraph(page, "Times are summed over threads. --view modules --pid PID looks into a process.");
}

void processes_print(Page *page, const Query *query, G_GNUC_UNUSED const ViewOptions *options)
{
    heading_print(page, query);
    page_blank(page);
    g_autoptr(GArray) totals = process_totals(query);
    if (query->counter)
        print_counts(page, query, totals);
    else
        print_times(page, totals);
}

json_object *processes_json(const Query *query, G_GNUC_UNUSED const ViewOptions *options)
{
    json_object *document = cost_json_new(query);
    json_object *processes = json_set(document, "processes", json_object_new_array());
    g_autoptr(GArray) totals = process_totals(query);
    for (guint i = 0; i < totals->len; i++) {
        const ProcessTotal *total = &g_array_index(totals, ProcessTotal, i);
        json_object *object = json_append(processes, json_object_new_object());
        json_set_count(object, "pid", total->process->pid);
        json_set_count(object, "parent_pid", total->process->parent_pid);
        json_set_text(object, "name", total->process->name);
        json_set_text(object, "title", total->process->title);
        json_set_text(object, "arguments", total->process->arguments);
        json_set_count(object, "threads", total->threads);
        json_set_total(object, query, total->times);
        if (!query->counter)
            json_set_seconds(object, "idle_s", total->idle_ns);
    }
    return document;
}
