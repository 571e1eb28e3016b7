#include "analysis/render/heading.h"

#include "analysis/model/ranking.h"
#include "analysis/render/event_totals.h"
#include "analysis/render/system_cpus.h"
#include "analysis/render/words.h"
#include "analysis/tables/backlogs.h"
#include "analysis/tables/system.h"

#include <math.h>

/* The split into user and kernel time is shown if it is known for this share of the running time. */
#define SPLIT_COVERAGE 0.9

#define SAME_LENGTH 0.05

/* The first process, unless that was gone early and another stayed, as when a daemon starts. */
static uint32_t main_pid(const Query *query)
{
    uint32_t first = ((const ThreadTotal *)query->threads->pdata[0])->thread->process->pid, stayer = 0;
    if (filter_is_set(query->filter) || profile_is_snapshot(query->profile))
        return first;
    uint64_t first_ns = 0, half_ns = range_length(query->range) / 2;
    for (guint i = 0; i < query->threads->len; i++) {
        const ThreadTotal *total = query->threads->pdata[i];
        if (total->thread->process->pid == first)
            first_ns += times_wall(total->times);
        else if (!stayer && times_wall(total->times) > half_ns)
            stayer = total->thread->process->pid;
    }
    return stayer && first_ns < half_ns ? stayer : first;
}

/* The program that it ran last: a launcher that calls exec is of no interest. */
static const Process *main_process(const Query *query)
{
    uint32_t pid = main_pid(query);
    for (guint i = query->threads->len - 1;; i--) {
        const Process *process = ((const ThreadTotal *)query->threads->pdata[i])->thread->process;
        if (process->pid == pid)
            return process;
    }
}

/* Its threads may all be idle while requests are stuck in its tasks. */
static bool has_pending_work(const Query *query)
{
    g_autoptr(GArray) backlogs = backlogs_of(query);
    for (guint i = 0; i < backlogs->len; i++)
        if (g_array_index(backlogs, Backlog, i).type != BACKLOG_NONE &&
            g_array_index(backlogs, Backlog, i).share > 0.5)
            return true;
    return false;
}

/* What the percentages below are of, unless that is simply one thread's whole time. */
static void append_whole(GString *text, const Page *page, const Query *query)
{
    uint64_t whole_ns = times_wall(query_active_times(query)), length_ns = range_length(query->range);
    if (fabs(share_of(whole_ns, length_ns) - 1) < SAME_LENGTH)
        return;
    g_autofree char *brief = g_strdup_printf("; 100%% is %s", duration_text(whole_ns).text);
    g_autofree char *whose =
        whole_ns == times_wall(query->times) ? g_strdup(" of all threads")
        : query->active_threads
            ? g_strdup_printf(" of %s", count_text(query->active_threads, "working thread").text)
            : g_strdup(" of work");
    int room = page->width - text_columns(text->str) - text_columns(brief);
    if (room >= 0 || !page->cuts)
        g_string_append_printf(text, "%s%s", brief, room >= text_columns(whose) || !page->cuts ? whose : "");
}

/* Where one lived for only a tick or two, others will have come and gone unseen. */
static bool has_short_lives(const Query *query, bool of_processes)
{
    uint64_t short_ns = 2 * profile_period_ns(query->profile);
    if (filter_is_set(query->filter) || range_length(query->range) < 5 * short_ns)
        return false;
    g_autoptr(GHashTable) all = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) lasting = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < query->threads->len; i++) {
        const ThreadTotal *total = query->threads->pdata[i];
        void *id = GUINT_TO_POINTER(of_processes ? total->thread->process->pid : total->thread->tid);
        g_hash_table_add(all, id);
        if (times_wall(total->times) >= short_ns)
            g_hash_table_add(lasting, id);
    }
    return g_hash_table_size(lasting) < g_hash_table_size(all);
}

/* It gives way to the rest of the line, without which the figures cannot be read. */
static void insert_start(GString *text, size_t position, const Page *page, const Query *query)
{
    g_autofree char *time = time_of_day_text(query->profile, query->range.begin_ns, 0);
    g_autofree char *words = g_strconcat(" from ", time, NULL);
    if (*time && (!page->cuts || text_columns(text->str) + text_columns(words) <= page->width))
        g_string_insert(text, (gssize)position, words);
}

static void title_line_print(Page *page, const Query *query, bool has_shares)
{
    g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) tids = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) busy_tids = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < query->threads->len; i++) {
        const ThreadTotal *total = query->threads->pdata[i];
        const Thread *thread = total->thread;
        g_hash_table_add(pids, GUINT_TO_POINTER(thread->process->pid));
        g_hash_table_add(tids, GUINT_TO_POINTER(thread->tid));
        if (total->role != ROLE_IDLE)
            g_hash_table_add(busy_tids, GUINT_TO_POINTER(thread->tid));
    }
    guint processes = g_hash_table_size(pids), threads = g_hash_table_size(tids);
    guint idle = threads - g_hash_table_size(busy_tids);

    const Process *process = main_process(query);
    g_autoptr(GString) text = g_string_new(NULL);
    bool is_system = system_is_subject(query);
    if (is_system)
        g_string_append(text, BOLD "whole system" PLAIN);
    else
        g_string_printf(text, BOLD "%s" PLAIN " (pid %u)", process->name, process->pid);
    if (!profile_is_snapshot(query->profile))
        g_string_append_printf(text, ", %s", duration_text(range_length(query->range)).text);
    size_t after_length = text->len;
    if (is_system)
        cpus_append_idleness(text, query);
    if (processes > 1)
        g_string_append_printf(text, ", %s%s", count_text(processes, "process").text,
                               has_short_lives(query, true) ? " sampled" : "");
    if (processes == 1 || threads > processes)
        g_string_append_printf(text, ", %s%s", count_text(threads, "thread").text,
                               has_short_lives(query, false) ? " sampled" : "");
    if (!is_system && idle == threads && !has_pending_work(query))
        g_string_append(text, share_of(query->active_ns, query_sampled_ns(query)) >= 0.01 ? ", mostly idle"
                                                                                          : ", idle");
    else if (!is_system && idle)
        g_string_append_printf(text, ", %u idle", idle);
    g_string_append(text, filter_is_set(query->filter) ? " (filtered)" : "");
    if (has_shares)
        append_whole(text, page, query);
    if (!profile_is_snapshot(query->profile))
        insert_start(text, after_length, page, query);
    page_line(page, "%s", text->str);
}

void title_print(Page *page, const Query *query)
{
    title_line_print(page, query, false);
}

static void append_kernel_split(GString *text, const Query *query, Times active)
{
    double known_ns = 0, kernel_ns = 0;
    for (guint i = 0; i < query->threads->len; i++) {
        const ThreadTotal *total = query->threads->pdata[i];
        if (total->kernel_share >= 0) {
            known_ns += (double)total->times.running_ns;
            kernel_ns += (double)total->times.running_ns * total->kernel_share;
        }
    }
    uint64_t whole_ns = times_wall(active);
    if (share_of(active.running_ns, whole_ns) < 0.01 || known_ns < SPLIT_COVERAGE * (double)active.running_ns)
        return;
    uint64_t in_kernel_ns =
        MIN(active.running_ns, (uint64_t)((double)active.running_ns * (kernel_ns / known_ns)));
    g_string_append_printf(text, " (user %s, kernel %s)",
                           percent_text(active.running_ns - in_kernel_ns, whole_ns).text,
                           percent_text(in_kernel_ns, whole_ns).text);
}

static uint64_t idle_blocked_ns(const Query *query)
{
    uint64_t ns = 0;
    for (guint i = 0; i < query->threads->len; i++) {
        const ThreadTotal *total = query->threads->pdata[i];
        for (guint j = 0; j < total->rows->len; j++) {
            const Row *row = total->rows->pdata[j];
            if (row->role == ROLE_IDLE && query_counts_as_active(query, total, row))
                ns += row->times.blocked_ns;
        }
    }
    return ns;
}

void heading_print(Page *page, const Query *query)
{
    if (query->counter) {
        event_heading_print(page, query);
        return;
    }
    title_line_print(page, query, true);
    Times active = query_active_times(query);
    uint64_t whole_ns = times_wall(active);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "  running %s", percent_text(active.running_ns, whole_ns).text);
    append_kernel_split(text, query, active);
    g_string_append_printf(text, "   runnable %s   blocked %s",
                           percent_text(active.runnable_ns, whole_ns).text,
                           percent_text(active.blocked_ns, whole_ns).text);
    uint64_t idle_ns = idle_blocked_ns(query);
    if (share_of(idle_ns, whole_ns) >= 0.01)
        g_string_append_printf(text, " (idle %s)", percent_text(idle_ns, whole_ns).text);
    page_line(page, "%s", text->str);
}

void early_end_print(Page *page, const Profile *profile)
{
    if (profile->early_end)
        page_paragraph(page, "%s", profile->early_end);
}

void notes_print(Page *page, const Profile *profile)
{
    for (guint i = 0; i < profile->notes->len; i++)
        if (profile->notes->pdata[i] != profile->early_end)
            page_paragraph(page, "Note: %s", (const char *)profile->notes->pdata[i]);
}
