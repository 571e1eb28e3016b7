/* One line for each thread, with a bar of its time and its history. */
#include "analysis/render/words.h"
#include "cli/top/bars.h"
#include "cli/top/details.h"
#include "cli/top/panes.h"

/* As panes.c names them. */
enum {
    BY_ACTIVITY,
    BY_RUNNING,
    BY_RUNNABLE,
    BY_TID,
};

enum {
    FIGURES_WIDTH = sizeof "4194304  100% 100% 100%    " - 1,
    MAX_CELLS = 100,
    ACTIVITY_STEPS = 10, /* coarse, so that threads that are alike do not trade places each second */
};

typedef struct {
    int name, bar, history;
} Widths;

static Widths widths_on(const Page *page)
{
    int room = page->width - FIGURES_WIDTH;
    return (Widths){room * 9 / 20, MIN(room / 5, MAX_CELLS), MIN(room * 7 / 20, MAX_CELLS)};
}

typedef struct {
    guint order;
    uint64_t step_ns;
} Sorting;

static uint64_t weight_of(const ThreadTotal *total, const Sorting *sorting)
{
    uint64_t active_ns = total->role_ns[ROLE_ACTIVE];
    const uint64_t weights[] = {
        [BY_ACTIVITY] = (active_ns + sorting->step_ns - 1) / sorting->step_ns,
        [BY_RUNNING] = total->times.running_ns,
        [BY_RUNNABLE] = total->times.runnable_ns,
        [BY_TID] = UINT32_MAX - total->thread->tid,
    };
    return weights[sorting->order];
}

static int compare_threads(const void *left, const void *right, void *sorting)
{
    return heavier_first(weight_of(*(ThreadTotal **)left, sorting),
                         weight_of(*(ThreadTotal **)right, sorting));
}

static GPtrArray *unfolded_threads(const Query *query, guint order)
{
    GPtrArray *threads = g_ptr_array_new();
    for (guint i = 0; i < query->threads->len; i++)
        if (((const ThreadTotal *)query->threads->pdata[i])->role != ROLE_IDLE || !query_folds_idle(query) ||
            !query->active_threads)
            g_ptr_array_add(threads, query->threads->pdata[i]);
    g_ptr_array_sort_with_data(threads, compare_threads,
                               &(Sorting){order, range_length(query->range) / ACTIVITY_STEPS + 1});
    return threads;
}

static void print_header(Page *page)
{
    Widths widths = widths_on(page);
    page_line(page, BOLD "%7s %-*s  " GREEN "run  " YELLOW "rdy  " MAGENTA "blk  " PLAIN BOLD "%-*s  history",
              "tid", widths.name, "thread", widths.bar, "shares");
}

static void print_thread(Page *page, const Outlook *outlook, const ThreadTotal *total)
{
    Widths widths = widths_on(page);
    Times times = total->times;
    uint64_t wall_ns = times_wall(times);
    g_autofree char *name = page_fit(page, thread_title(total->thread), widths.name);
    g_autofree char *bar = bars_shares(total, widths.bar, outlook->unicode);
    g_autofree char *history = bars_history(outlook->query, total, widths.history, outlook->unicode);
    page_line(page, "%7u %s%*s %4s %4s %4s  %s  %s", total->thread->tid, name,
              MAX(widths.name - text_columns(name), 0), "", percent_text(times.running_ns, wall_ns).text,
              percent_text(times.runnable_ns, wall_ns).text, percent_text(times.blocked_ns, wall_ns).text,
              bar, history);
}

static void print_legend(Page *page, const Outlook *outlook, guint hidden, const char *hint)
{
    g_autofree char *legend = bars_legend(outlook->unicode);
    if (hidden)
        page_line(page, "%8s%s" DIM "%u more (%s)", "", legend, hidden, hint);
    else
        page_line(page, "%8s%s", "", legend);
}

void threads_pane_print_busiest(Page *page, const Outlook *outlook, int lines)
{
    if (lines < 3)
        return;
    g_autoptr(GPtrArray) threads = unfolded_threads(outlook->query, BY_ACTIVITY);
    guint shown = MIN(threads->len, (guint)lines - 2);
    print_header(page);
    for (guint i = 0; i < shown; i++)
        print_thread(page, outlook, threads->pdata[i]);
    print_legend(page, outlook, threads->len - shown, "in pane 4");
}

void threads_pane_list(Listing *listing)
{
    const Outlook *outlook = &listing->outlook;
    Page *page = &listing->body->page;
    g_autoptr(GPtrArray) threads = unfolded_threads(outlook->query, outlook->order);
    print_legend(page, outlook, outlook->query->threads->len - threads->len, "idle: i shows them");
    print_header(page);
    listing->fixed_lines = page->lines;
    for (guint i = 0; i < threads->len; i++) {
        const ThreadTotal *total = threads->pdata[i];
        g_autofree char *who = thread_text(total->thread);
        if (!listing_matches(listing, who) || !listing_has_room(listing))
            continue;
        g_autofree char *key = g_strdup_printf("%u %s", total->thread->tid, total->thread->process->name);
        listing_begin_entry(listing, key, false);
        print_thread(page, outlook, total);
        Page *details = listing_end_entry(listing);
        if (details) {
            page_line(details, BOLD "%s", who);
            details_print_rows(details, outlook->query, total->rows);
        }
    }
}
