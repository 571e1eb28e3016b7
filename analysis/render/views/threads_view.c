/* One line for each thread, the least idle first. */
#include "analysis/model/ranking.h"
#include "analysis/render/heading.h"
#include "analysis/render/views/views.h"
#include "analysis/render/words.h"

#define COLUMNS "%7s %7s %8s %8s %8s %8s %5s  "

enum {
    NAME_COLUMN = 59
};

static int compare_threads(const void *left, const void *right)
{
    const ThreadTotal *a = *(ThreadTotal **)left, *b = *(ThreadTotal **)right;
    return heavier_first(a->role_ns[ROLE_ACTIVE], b->role_ns[ROLE_ACTIVE]);
}

static void print_thread(Page *page, const ThreadTotal *total)
{
    const Thread *thread = total->thread;
    uint64_t wall_ns = times_wall(total->times);
    g_autofree char *pid = g_strdup_printf("%u", thread->process->pid);
    g_autofree char *tid = g_strdup_printf("%u", thread->tid);
    g_autofree char *name = page_fit(page, thread_title(thread), page->width - NAME_COLUMN);
    page_line(page, COLUMNS "%s", pid, tid, duration_text(wall_ns).text,
              duration_text(total->times.running_ns).text, duration_text(total->times.runnable_ns).text,
              duration_text(total->times.blocked_ns).text,
              percent_text(total->role_ns[ROLE_IDLE], wall_ns).text, name);
}

void threads_print(Page *page, const Query *query, G_GNUC_UNUSED const ViewOptions *options)
{
    heading_print(page, query);
    page_blank(page);
    page_line(page, BOLD COLUMNS "name", "pid", "tid", "wall", "running", "runnable", "blocked", "idle");
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    g_ptr_array_extend(threads, query->threads, NULL, NULL);
    g_ptr_array_sort(threads, compare_threads);
    for (guint i = 0; i < threads->len; i++)
        print_thread(page, threads->pdata[i]);
}
