#include "analysis/render/views/summary/body.h"

#include "analysis/render/system_cpus.h"
#include "analysis/render/words.h"

enum {
    PROGRAMS = 5,
};

/* What a section leaves out gets a line from this share. */
#define REST_SHARE 0.001

/* With several programs at work, their shares say more than any one function's. */
static void programs_print(Page *page, const Summary *summary)
{
    g_auto(Ranking) programs = {0};
    for (guint i = 0; i < summary->rows->len; i++) {
        const Row *row = summary->rows->pdata[i];
        if (!row->wait)
            ranking_add(&programs, row_program(row), times_wall(row->times));
    }
    g_autoptr(GString) text = g_string_new(NULL);
    uint64_t whole_ns = times_wall(summary->active);
    for (guint i = 0; i < PROGRAMS && share_of(ranking_at(&programs, i).weight, whole_ns) >= 0.01; i++)
        g_string_append_printf(text, "%s%s %s", i ? ", " : ": ", (const char *)ranking_at(&programs, i).key,
                               percent_text(ranking_at(&programs, i).weight, whole_ns).text);
    page_line(page, BOLD "%s" PLAIN "%s", summary->sections[SECTION_WORK].title,
              ranking_size(&programs) > 1 ? text->str : "");
}

static void section_print(Page *page, const Summary *summary, SectionKind kind)
{
    const SummarySection *section = &summary->sections[kind];
    const char *view = kind == SECTION_WORK ? "tree" : "waits";
    if (!section->shown &&
        (section->full ||
         share_of(section->total_ns, times_wall(summary->active)) >= summary->options->min_share) &&
        section->total_count)
        page_line(page, BOLD "%s:" PLAIN " %s in %s" DIM " (--view %s)", section->title,
                  duration_text(section->total_ns).text, count_text(section->total_count, "place").text,
                  view);
    if (!section->shown)
        return;
    if (kind == SECTION_WORK)
        programs_print(page, summary);
    else
        page_line(page, BOLD "%s", section->title);

    uint64_t rest_ns = section->total_ns;
    EntryStyle style = section->style;
    for (guint i = 0; i < section->shown; i++)
        entry_style_make_room(&style, section->candidates->pdata[i]);
    for (guint i = 0; i < section->shown; i++) {
        const Group *group = section->candidates->pdata[i];
        rest_ns -= times_wall(group->times);
        page->last_line = section->most_lines[i] ? page->lines + section->most_lines[i] : 0;
        if (kind == SECTION_WORK)
            hot_spot_print(page, group, style);
        else
            wait_entry_print(page, group, section->hides_holders ? NULL : section->holdings->pdata[i], style);
    }
    page->last_line = 0;
    /* Where even the first entry is cut, a line is too dear for a small rest. */
    double least_rest = section->most_lines[0] ? summary->options->min_share : 0;
    if (share_of(rest_ns, times_wall(summary->active)) >= MAX(REST_SHARE, least_rest))
        page_line(page, DIM "%7s %4s  and %s (--view %s)", duration_text(rest_ns).text,
                  section->style.whole_ns ? percent_text(rest_ns, section->style.whole_ns).text : "",
                  count_text(section->total_count - section->shown, "more place").text, view);
}

/* When the children's time is spread thin, the line that runs them is the answer. */
static bool children_come_first(const Summary *summary)
{
    const SummarySection *sections = summary->sections;
    return summary_runs_children(summary) && section_entry_ns(&sections[SECTION_DELEGATED], 0) / 3 >
                                                 MAX(section_entry_ns(&sections[SECTION_WAITS], 0),
                                                     section_entry_ns(&sections[SECTION_WORK], 0));
}

static void system_body_print(Page *page, const Summary *summary)
{
    if (!summary->sections[SECTION_UNINTERRUPTIBLE].shown)
        page_line(page, BOLD UNINTERRUPTIBLE_TITLE ":" PLAIN " %s",
                  summary->sections[SECTION_UNINTERRUPTIBLE].total_count ? "only brief ones" : "none");
    section_print(page, summary, SECTION_UNINTERRUPTIBLE);
    cpus_print(page, summary->query);
    section_print(page, summary, SECTION_WAITS);
    section_print(page, summary, SECTION_WORK);
}

void summary_body_print(Page *page, const Summary *summary)
{
    if (system_is_subject(summary->query)) {
        system_body_print(page, summary);
        return;
    }
    bool waits_first = summary_mostly_waits(summary);
    if (children_come_first(summary))
        section_print(page, summary, SECTION_DELEGATED);
    section_print(page, summary, waits_first ? SECTION_WAITS : SECTION_WORK);
    section_print(page, summary, waits_first ? SECTION_WORK : SECTION_WAITS);
    section_print(page, summary, SECTION_PARKED);
    if (!children_come_first(summary))
        section_print(page, summary, SECTION_DELEGATED);
}
