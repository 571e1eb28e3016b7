#include "analysis/render/views/idle_lines.h"

#include "analysis/model/frames.h"
#include "analysis/model/ranking.h"
#include "analysis/render/words.h"
#include "analysis/tables/system.h"

/* A thread that idles for less of its time is not mentioned. */
#define IDLE_MENTION_SHARE 0.01

/* The program's innermost function that has a name; failing that, the thread's name or the system call. On a
 * whole machine, the program. */
static const char *idle_place(const Query *query, const Row *row)
{
    if (system_is_subject(query))
        return thread_is_kernel(row->thread) ? "the kernel" : row->thread->process->name;
    const Stack *named = stack_telling_code(row->stack, UINT32_MAX);
    if (named)
        return named->frame->function;
    if (thread_label(row->thread) != row->thread->process->name)
        return thread_label(row->thread);
    return *row->wait->syscall ? row->wait->syscall : wait_kind_name(row->wait->kind);
}

/* Counts each thread once, where it idled longest. */
static Ranking rank_idle_places(const Query *query, bool of_idle_threads)
{
    Ranking places = {0};
    for (guint i = 0; i < query->threads->len; i++) {
        const ThreadTotal *total = query->threads->pdata[i];
        if ((total->role == ROLE_IDLE) != of_idle_threads)
            continue;
        g_auto(Ranking) own = {0};
        for (guint j = 0; j < total->rows->len; j++) {
            const Row *row = total->rows->pdata[j];
            if (query_folds(query, row))
                ranking_add(&own, idle_place(query, row), times_wall(row->times));
        }
        if (share_of(own.total, times_wall(total->times)) >= IDLE_MENTION_SHARE)
            ranking_add(&places, ranking_at(&own, 0).key, 1);
    }
    return places;
}

static bool is_ranked(Ranking *ranking, const void *key)
{
    for (guint i = 0; i < ranking_size(ranking); i++)
        if (ranking_at(ranking, i).key == key)
            return true;
    return false;
}

/* "3 threads in worker", "1 in serve". */
static GPtrArray *place_phrases(Ranking *places)
{
    GPtrArray *phrases = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < ranking_size(places); i++) {
        Ranked place = ranking_at(places, i);
        g_autofree char *name = short_function_name(place.key);
        g_ptr_array_add(phrases,
                        i ? g_strdup_printf("%u in %s", (guint)place.weight, name)
                          : g_strdup_printf("%s in %s", count_text(place.weight, "thread").text, name));
    }
    return phrases;
}

/* Those, and then "at times in aeMain" for threads that also had work. */
static GPtrArray *idle_phrases(const Query *query)
{
    g_auto(Ranking) places = rank_idle_places(query, true);
    GPtrArray *phrases = place_phrases(&places);
    g_auto(Ranking) breaks = rank_idle_places(query, false);
    guint next = 0;
    while (next < ranking_size(&breaks) && is_ranked(&places, ranking_at(&breaks, next).key))
        next++;
    if (next < ranking_size(&breaks)) {
        g_autofree char *name = short_function_name(ranking_at(&breaks, next).key);
        g_ptr_array_add(phrases, g_strdup_printf("at times in %s", name));
    }
    return phrases;
}

/* "Idle: A, B, ... (hint)", with as many phrases as fit. Nothing if there are none. */
static void phrases_print(Page *page, const char *title, const GPtrArray *phrases, const char *hint)
{
    if (!phrases->len)
        return;
    int room = page->width - text_columns(title) - text_columns(": , ... ()") - text_columns(hint);
    g_autofree char *first = page_fit(page, phrases->pdata[0], room);
    g_autoptr(GString) text = g_string_new(first);
    for (guint i = 1; i < phrases->len; i++) {
        bool fits = text_columns(text->str) + text_columns(", ") + text_columns(phrases->pdata[i]) <= room;
        g_string_append_printf(text, ", %s", fits ? (const char *)phrases->pdata[i] : "...");
        if (!fits)
            break;
    }
    page_line(page, BOLD "%s:" PLAIN " %s" DIM " (%s)", title, text->str, hint);
}

void idle_line_print(Page *page, const Query *query)
{
    g_autoptr(GPtrArray) phrases = idle_phrases(query);
    phrases_print(page, "Idle", phrases, "--idle show");
}

void background_line_print(Page *page, const Query *query)
{
    g_auto(Ranking) places = {0};
    for (guint i = 0; query_folds_idle(query) && i < query->threads->len; i++) {
        const ThreadTotal *total = query->threads->pdata[i];
        const Row *longest = NULL;
        for (guint j = 0; j < total->rows->len; j++) {
            const Row *row = total->rows->pdata[j];
            if (row->role == ROLE_BACKGROUND &&
                (!longest || times_wall(row->times) > times_wall(longest->times)))
                longest = row;
        }
        if (longest)
            ranking_add(&places, idle_place(query, longest), 1);
    }
    g_autoptr(GPtrArray) phrases = place_phrases(&places);
    phrases_print(page, "Background", phrases, "--idle show");
}

bool row_is_launching(const Row *row)
{
    return row->role == ROLE_DELEGATING && process_is_launcher(row->thread->process);
}

void launchers_line_print(Page *page, const Query *query)
{
    g_auto(Ranking) launchers = {0};
    for (guint i = 0; query_folds_idle(query) && i < query->threads->len; i++) {
        const ThreadTotal *total = query->threads->pdata[i];
        if (total->role_ns[ROLE_DELEGATING] && process_is_launcher(total->thread->process))
            ranking_add(&launchers, total->thread->process->name, total->role_ns[ROLE_DELEGATING]);
    }
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < ranking_size(&launchers); i++)
        g_ptr_array_add(names, (char *)ranking_at(&launchers, i).key);
    phrases_print(page, "Waiting for children", names, "--view waits");
}
