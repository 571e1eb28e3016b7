#include "analysis/render/waker_text.h"

#include "analysis/blame/wakers.h"
#include "analysis/model/frames.h"
#include "analysis/render/phrases.h"
#include "analysis/render/words.h"

/* From this share of the wake-ups, the rest go unmentioned. */
#define ALL_SHARE 0.9

enum {
    LEAST_PLACE_COLUMNS = 24
};

static const struct {
    const char *name;
    const char *words;
} sources[WAKER_SOURCE_COUNT] = {
    [WAKER_THREAD] = {"thread", "a thread that cannot be seen"},
    [WAKER_TIMER] = {"timer", "a timer"},
    [WAKER_DISK] = {"disk", "the disk"},
    [WAKER_NETWORK] = {"network", "the network"},
    [WAKER_INTERRUPT] = {"interrupt", "an interrupt"},
};

static bool is_only_one(const Waker *waker)
{
    return share_of(waker->weight_ns, waker->whole_ns) >= ALL_SHARE;
}

/* Whoever completes the I/O of a wait for the disk, it is the disk that was waited for. */
static bool is_news(const Waker *waker, const Group *group)
{
    return waker->typical && (wait_may_lead_to_waker(group->typical->wait) || waker->typical->stack);
}

static void append_who(GString *text, const Waker *waker)
{
    if (waker->typical->waker)
        phrase_thread(text, waker->typical->waker);
    else
        g_string_append(text, sources[waker->typical->source].words);
    if (waker->threads > 1)
        g_string_append_printf(text, " and %u more", waker->threads - 1);
}

void waker_print(Page *page, const Query *query, const Group *group, int indent, bool brief)
{
    Waker waker = waker_of(query, group);
    if (!waker.typical || (brief && !is_news(&waker, group)))
        return;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%*swoken ", indent, "");
    if (!is_only_one(&waker))
        g_string_append_printf(text, "%s ", percent_text(waker.weight_ns, waker.whole_ns).text);
    g_string_append(text, "by " BOLD);
    append_who(text, &waker);
    g_string_append(text, PLAIN);
    const Stack *own = stack_own_code(waker.typical->stack);
    if (own && page->width - text_columns(text->str) < LEAST_PLACE_COLUMNS) {
        page_line(page, "%s", text->str);
        g_string_printf(text, "%*s ", indent, "");
    }
    g_autofree char *chain =
        own ? call_chain_text(page, own, UINT32_MAX,
                              page->width - text_columns(text->str) - text_columns(" at "))
            : NULL;
    page_line(page, "%s%s%s", text->str, chain ? " at " : "", chain ?: "");
}

void waker_sentence(GString *text, const Query *query, const Group *group)
{
    Waker waker = waker_of(query, group);
    if (!is_news(&waker, group))
        return;
    g_auto(Ranking) waiters = rows_rank(group->rows, row_thread);
    g_string_append(text, ranking_size(&waiters) > 1 ? " They are woken " : " It is woken ");
    if (!is_only_one(&waker))
        g_string_append_printf(text, "%s ", percent_text(waker.weight_ns, waker.whole_ns).text);
    g_string_append(text, "by ");
    append_who(text, &waker);
    phrase_place(text, waker.typical->stack, UINT32_MAX);
    g_string_append_c(text, '.');
}

json_object *waker_json(const Query *query, const Group *group, JsonFrames *frames)
{
    Waker waker = waker_of(query, group);
    if (!waker.typical)
        return NULL;
    json_object *object = json_object_new_object();
    if (waker.typical->waker) {
        json_set_thread(object, waker.typical->waker);
    } else {
        json_set_count(object, "pid", 0);
        json_set_count(object, "tid", 0);
        json_set_text(object, "name", sources[waker.typical->source].name);
        json_set_text(object, "process", NULL);
    }
    json_set_text(object, "source", sources[waker.typical->source].name);
    json_set_count(object, "threads", waker.threads);
    json_set_number(object, "share", share_of(waker.weight_ns, waker.whole_ns));
    json_set_count(object, "seen", waker.wakeups);
    json_set_stack(object, "stack", waker.typical->stack, frames);
    return object;
}
