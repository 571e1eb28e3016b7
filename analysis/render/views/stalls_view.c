/* The longest single episodes: when each was, where, who held it up, and what is usual there. */
#include "analysis/render/views/stalls_view.h"

#include "analysis/findings/stalls.h"
#include "analysis/model/frames.h"
#include "analysis/render/causes.h"
#include "analysis/render/heading.h"
#include "analysis/render/phrases.h"
#include "analysis/render/views/views.h"
#include "analysis/render/words.h"
#include "analysis/tables/system.h"
#include "base/clock.h"

enum {
    FEW_WAITS = 20,
    INDENT = 9, /* the width of the length */
    MENTION_INDENT = 2,
    DECIMALS = 2,
    MOST_USUAL_SHOWN = 5,
};

/* From this share of a stall, waiting for a CPU is mentioned. */
#define RUNNABLE_SHARE 0.33

static uint64_t length_of(const Stall *stall)
{
    return range_length(stall->episode.range);
}

static Holding *holding_of(Holders *holders, const Stall *stall)
{
    Row row = stall_row(stall);
    return holders_explain_range(holders, &row, stall->episode.range);
}

static const char *kind_of(const Stall *stall)
{
    const Wait *wait = stall->episode.sample->wait;
    return wait ? wait_kind_name(wait->kind) : stall_lacks_cpu(stall) ? "cpu" : "computing";
}

static char *start_text(const Query *query, const Stall *stall)
{
    uint64_t begin_ns = stall->episode.range.begin_ns;
    return query->profile->start.unix_time_ns ? time_of_day_text(query->profile, begin_ns, DECIMALS)
                                              : g_strdup_printf("%.2f s", (double)begin_ns / NS_PER_S);
}

static void append_usual(GString *text, const Stall *stall)
{
    ShortText usual = duration_text(stall->usual_ns);
    if (stall->usual_source == USUAL_OF_LOOP)
        g_string_append_printf(text, "its event loop usually moves on within %s", usual.text);
    else if (stall->usual_source == USUAL_OF_PLACE)
        g_string_append_printf(text, "the usual there is %s%s", stall->usual_is_bound ? "under " : "",
                               usual.text);
    else if (!stall->episode.sample->wait)
        g_string_append(text, "its event loop was too seldom seen to tell what is usual");
    else if (stall->seen == 1)
        g_string_append(text, "no other wait was seen there");
    else if (stall->seen <= FEW_WAITS)
        g_string_append_printf(text, "only %s were seen there", count_text(stall->seen, "wait").text);
    else
        g_string_append(text, "no thread was seen there often enough to tell what is usual");
}

static void headline_print(Page *page, const Query *query, const Stall *stall, int kind_columns)
{
    const Episode *episode = &stall->episode;
    const Wait *wait = episode->sample->wait;
    g_autofree char *start = start_text(query, stall);
    g_autofree char *thread = thread_text(episode->thread);
    g_autofree char *who = page_fit(page, thread, page->width / 3);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, BOLD "%7s" PLAIN "  at %s  " CYAN "%-*s" PLAIN,
                    duration_text(length_of(stall)).text, start, kind_columns, kind_of(stall));
    if (wait) {
        g_autofree char *call =
            wait_text_of_several(page, wait, wait->resource, 1, page->width - text_columns(text->str) - 2);
        g_string_append_printf(text, "  %s", call);
    }
    bool names_thread = query->profile->threads->len > 1;
    bool fits = !page->cuts || text_columns(text->str) + text_columns(who) + 4 <= page->width;
    if (names_thread && fits)
        g_string_append_printf(text, "  " DIM "[%s]", who);
    page_line(page, "%s", text->str);
    if (names_thread && !fits)
        page_line(page, "%*s" DIM "[%s]", INDENT, "", who);
}

void stall_print(Page *page, const Query *query, Holders *holders, const Stall *stall, int kind_columns)
{
    const Episode *episode = &stall->episode;
    const Wait *wait = episode->sample->wait;
    headline_print(page, query, stall, kind_columns);
    g_autofree char *chain = call_chain_text(page, episode_code(episode), UINT32_MAX, page->width - INDENT);
    page_line(page, "%*s%s", INDENT, "", chain);
    g_autoptr(Holding) holding = holding_of(holders, stall);
    holding_print(page, wait, holding, (HoldingStyle){.indent = INDENT, .wait_ns = length_of(stall)});
    if (share_of(episode->times.runnable_ns, times_wall(episode->times)) >= RUNNABLE_SHARE)
        page_line(page, "%*s%s of that went on waiting for a CPU", INDENT, "",
                  percent_text(episode->times.runnable_ns, times_wall(episode->times)).text);
    g_autoptr(GString) text = g_string_new(NULL);
    append_usual(text, stall);
    if (episode->began_unseen || episode->ended_unseen)
        g_string_append_printf(text, "; its %s not seen",
                               !episode->ended_unseen   ? "start was"
                               : !episode->began_unseen ? "end was"
                                                        : "start and end were");
    page_line(page, "%*s" DIM "%s", INDENT, "", text->str);
}

/* Returns how many it showed. */
static guint section_print(Page *page, const Query *query, const Stalls *stalls, bool unusual,
                           const char *title)
{
    g_autoptr(Holders) holders = holders_new(query, NULL);
    guint most = unusual || query->filter->longer_than_ns ? G_MAXUINT : MOST_USUAL_SHOWN;
    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    int kind_columns = 0;
    for (guint i = 0; i < stalls->list->len && shown->len < most; i++) {
        Stall *stall = &g_array_index(stalls->list, Stall, i);
        if (stall->is_unusual != unusual)
            continue;
        g_ptr_array_add(shown, stall);
        kind_columns = MAX(kind_columns, text_columns(kind_of(stall)));
    }
    if (shown->len) {
        page_blank(page);
        page_line(page, BOLD "%s", title);
    }
    for (guint i = 0; i < shown->len; i++)
        stall_print(page, query, holders, shown->pdata[i], kind_columns);
    return shown->len;
}

void stalls_print(Page *page, const Query *query, G_GNUC_UNUSED const ViewOptions *options)
{
    g_auto(Stalls) stalls = stalls_of(query);
    title_print(page, query);
    guint shown = section_print(page, query, &stalls, true, "Far from the usual");
    shown += section_print(page, query, &stalls, false,
                           shown ? "The longest of the rest" : "Nothing is far from the usual. The longest:");
    if (!shown) {
        page_blank(page);
        page_paragraph(page,
                       "No stall: no wait that is not idle lasted from one look to the next, and no event "
                       "loop was seen to stay away from its poll.");
    }
    if (shown < stalls.total)
        page_line(page, DIM "and %s more (%s)", exact_number_text(stalls.total - shown).text,
                  query->filter->longer_than_ns ? "raise --longer-than" : "--longer-than DURATION");
}

static json_object *stall_json(const Query *query, const Stall *stall, Holders *holders, JsonFrames *frames)
{
    const Episode *episode = &stall->episode;
    g_autofree char *started_at = time_of_day_utc_text(query->profile, episode->range.begin_ns);
    g_autoptr(Holding) holding = holding_of(holders, stall);
    json_object *object = json_object_new_object();
    json_set_seconds(object, "start_s", episode->range.begin_ns);
    json_set_text(object, "started_at", started_at);
    json_set_seconds(object, "seconds", length_of(stall));
    json_set(object, "partly_seen", json_object_new_boolean(episode->began_unseen || episode->ended_unseen));
    json_set_thread(object, episode->thread);
    json_set_wait(object, episode->sample->wait);
    json_set_text(object, "kind", kind_of(stall));
    json_set(object, "in_event_loop", json_object_new_boolean(episode->poll.stack != NULL));
    json_set(object, "unusual", json_object_new_boolean(stall->is_unusual));
    if (stall->usual_source == USUAL_UNKNOWN)
        json_set(object, "usual_s", NULL);
    else
        json_set_seconds(object, "usual_s", stall->usual_ns);
    json_set(object, "usual_is_bound", json_object_new_boolean(stall->usual_is_bound));
    json_set_stack(object, "stack", episode->sample->stack, frames);
    json_set(object, "holder", holding_json(holding, true, frames));
    return object;
}

json_object *stalls_json(const Query *query, G_GNUC_UNUSED const ViewOptions *options)
{
    g_auto(Stalls) stalls = stalls_of(query);
    g_autoptr(Holders) holders = holders_new(query, NULL);
    g_autoptr(JsonFrames) frames = json_frames_new();
    json_object *document = json_object_new_object();
    json_set_started_at(document, query->profile);
    json_set_count(document, "episodes", stalls.total);
    json_object *array = json_set(document, "stalls", json_object_new_array());
    for (guint i = 0; i < stalls.list->len; i++)
        json_append(array, stall_json(query, &g_array_index(stalls.list, Stall, i), holders, frames));
    return document;
}

static void append_story(GString *text, const Stall *stall)
{
    const Episode *episode = &stall->episode;
    const Wait *wait = episode->sample->wait;
    phrase_thread(text, episode->thread);
    g_string_append_printf(text, " %s %s%s",
                           wait                               ? "waited"
                           : episode->proof == EPISODE_PROVEN ? "was busy for"
                                                              : "was not seen at its poll for",
                           episode->began_unseen || episode->ended_unseen ? "at least " : "",
                           duration_text(length_of(stall)).text);
    if (wait)
        phrase_wait(text, wait, wait->resource, 1);
    phrase_place(text, episode_code(episode), UINT32_MAX);
    if (stall_lacks_cpu(stall))
        g_string_append(text, ", mostly without a CPU");
    if (stall->usual_source != USUAL_UNKNOWN) {
        g_string_append(text, "; ");
        append_usual(text, stall);
    }
}

void stall_story_print(Page *page, const Query *query, const Stall *stall)
{
    g_autofree char *start = start_text(query, stall);
    g_autoptr(GString) text = g_string_new(NULL);
    append_story(text, stall);
    page_paragraph(page, "A stall at %s: %s.", start, text->str);
    g_autoptr(Holders) holders = holders_new(query, NULL);
    g_autoptr(Holding) holding = holding_of(holders, stall);
    holding_print(page, stall->episode.sample->wait, holding,
                  (HoldingStyle){.indent = MENTION_INDENT, .wait_ns = length_of(stall)});
}

/* What fills most of the time is for the findings to tell, and so is a lack of CPU if they have found one. */
static bool is_worth_a_mention(const Stall *stall, StallMention mention)
{
    return stall->is_unusual && length_of(stall) < range_length(mention.query->range) / 2 &&
           !(stall_lacks_cpu(stall) && mention.follows_lack_of_cpu);
}

StallMention stall_mention_after(const Findings *findings)
{
    return (StallMention){
        .query = findings->query,
        .has_room = findings->list->len && !system_is_subject(findings->query) &&
                    !findings_find(findings, FINDING_DEADLOCK),
        .follows_lack_of_cpu = findings_find(findings, FINDING_CPU),
        .follows_none = findings_find(findings, FINDING_NONE),
    };
}

void stall_mention_print_from(Page *page, StallMention mention, const Stalls *stalls)
{
    const Query *query = mention.query;
    if (!mention.has_room)
        return;
    for (guint i = 0; i < stalls->list->len; i++) {
        const Stall *stall = &g_array_index(stalls->list, Stall, i);
        if (!is_worth_a_mention(stall, mention))
            continue;
        g_autofree char *start = start_text(query, stall);
        g_autoptr(GString) text = g_string_new(NULL);
        g_string_printf(text, "%s stall at %s: ", mention.follows_none ? "But there was a" : "A", start);
        append_story(text, stall);
        g_string_append(text, " (--view stalls).");
        page_indented_paragraph(page, MENTION_INDENT, text->str);
        return;
    }
}

void stall_mention_print(Page *page, StallMention mention)
{
    if (!mention.has_room)
        return;
    g_auto(Stalls) stalls = stalls_of(mention.query);
    stall_mention_print_from(page, mention, &stalls);
}
