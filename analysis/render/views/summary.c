/* The first screen: the findings, then the heaviest entries of each section, as many as fit. */
#include "analysis/render/causes.h"
#include "analysis/render/entries.h"
#include "analysis/render/event_totals.h"
#include "analysis/render/findings_print.h"
#include "analysis/render/heading.h"
#include "analysis/render/remarks.h"
#include "analysis/render/system_cpus.h"
#include "analysis/render/views/idle_lines.h"
#include "analysis/render/views/next_steps.h"
#include "analysis/render/views/stalls_view.h"
#include "analysis/render/views/tasks_view.h"
#include "analysis/render/views/views.h"
#include "analysis/render/words.h"
#include "analysis/tables/digest.h"
#include "analysis/tables/system.h"

enum {
    SCREEN_LINES = 23, /* one more is the shell's prompt */
    LEAST_BODY_LINES = 6,
    TERSE_LINES = 2, /* a wait and its callers */
    DEADLOCK_MEMBERS = 5,
    CANDIDATES = 12,
    PROGRAMS = 5,
    UNINTERRUPTIBLE_WEIGHT = 10, /* against other time, in the contest for lines */
};

/* From this share of the time, waiting for a CPU is named in a title. */
#define RUNNABLE_SHARE 0.1

/* From this share of the time, a wait gets a line at the cost of other entries' details. */
#define BIG_SHARE 0.2

/* What a section leaves out gets a line from this share. */
#define REST_SHARE 0.001

typedef enum {
    SECTION_UNINTERRUPTIBLE, /* only of the whole system */
    SECTION_WAITS,
    SECTION_WORK,
    SECTION_PARKED,
    SECTION_DELEGATED,
    SECTION_COUNT,
} SectionKind;

typedef struct {
    const char *title;
    EntryStyle style;
    GPtrArray *candidates; /* of Group, longest first */
    GPtrArray *holdings;   /* one for each candidate; NULL where no holder is known */
    uint64_t total_ns;
    guint total_count;
    guint shown;
    guint first_terse; /* from this entry on, there is no room for details; 0 for none */
    int first_lines;   /* unless 0, the first entry is cut after so many lines, and the others after one */
    bool full;         /* its next entry does not fit */
    bool hides_holders;
} SummarySection;

typedef struct {
    const Query *query;
    const ViewOptions *options;
    Times active;
    Arena storage;
    GPtrArray *rows; /* digested */
    SortedWaits waits;
    GPtrArray *hot_spots;
    SummarySection sections[SECTION_COUNT];
} Summary;

static void offer(Summary *summary, SectionKind kind, Group *group)
{
    SummarySection *section = &summary->sections[kind];
    section->total_ns += times_wall(group->times);
    section->total_count++;
    /* However much else goes on, it does not make an uninterruptible wait small. */
    uint64_t whole_ns = kind == SECTION_UNINTERRUPTIBLE
                            ? MIN(range_length(summary->query->range), times_wall(summary->active))
                            : times_wall(summary->active);
    if (section->candidates->len < CANDIDATES &&
        share_of(times_wall(group->times), whole_ns) >= summary->options->min_share)
        g_ptr_array_add(section->candidates, group);
}

static void offer_waits(Summary *summary)
{
    const Query *query = summary->query;
    for (guint i = 0; i < summary->waits.uninterruptible->len; i++)
        offer(summary, SECTION_UNINTERRUPTIBLE, summary->waits.uninterruptible->pdata[i]);
    for (guint i = 0; i < summary->waits.others->len; i++) {
        Group *group = summary->waits.others->pdata[i];
        if (group->typical->role == ROLE_PARKED && query->filter->idle != IDLE_SHOW)
            offer(summary, SECTION_PARKED, group);
        else if (group->typical->role == ROLE_ACTIVE || !query_folds_idle(query))
            offer(summary, SECTION_WAITS, group);
        else if (group->typical->role == ROLE_DELEGATING && !row_is_launching(group->typical))
            offer(summary, SECTION_DELEGATED, group);
    }
}

static void find_holdings(Summary *summary)
{
    g_autoptr(GPtrArray) candidates = g_ptr_array_new();
    for (SectionKind kind = 0; kind < SECTION_COUNT; kind++)
        g_ptr_array_extend(candidates, summary->sections[kind].candidates, NULL, NULL);
    g_autoptr(Holders) holders = holders_new(summary->query, candidates);
    for (SummarySection *section = summary->sections; section < summary->sections + SECTION_COUNT; section++)
        for (guint i = 0; i < section->candidates->len; i++)
            g_ptr_array_add(section->holdings, holders_explain(holders, section->candidates->pdata[i]));
}

static SummarySection section_new(const char *title, const Query *query, uint64_t whole_ns)
{
    return (SummarySection){
        .title = title,
        .style = {query, whole_ns, .brief = true},
        .candidates = g_ptr_array_new(),
        .holdings = g_ptr_array_new_with_free_func((GDestroyNotify)holding_free),
    };
}

static Summary summary_new(const Query *query, const ViewOptions *options)
{
    Times active = query_active_times(query);
    uint64_t whole_ns = times_wall(active);
    bool starved = share_of(active.runnable_ns, whole_ns) >= RUNNABLE_SHARE;
    Summary summary = {
        .query = query,
        .options = options,
        .active = active,
        .sections =
            {
                section_new(UNINTERRUPTIBLE_TITLE, query, whole_ns),
                section_new(system_is_subject(query) ? OTHER_WAITS_TITLE : "Where it waits", query, whole_ns),
                section_new(starved ? "Where it computes or waits for a CPU" : "Where it computes", query,
                            whole_ns),
                section_new(PARKED_TITLE, query, 0),
                section_new("Where it waits for its own threads and children", query, 0),
            },
    };
    summary.rows = digest_copy(query->rows, &summary.storage);
    summary.waits = system_sort_waits(query, summary.rows);
    summary.hot_spots = groups_of_hot_spots(summary.rows);
    summary.sections[SECTION_DELEGATED].hides_holders = true;
    offer_waits(&summary);
    for (guint i = 0; i < summary.hot_spots->len; i++)
        offer(&summary, SECTION_WORK, summary.hot_spots->pdata[i]);
    find_holdings(&summary);
    return summary;
}

static void summary_clear(Summary *summary)
{
    for (SectionKind kind = 0; kind < SECTION_COUNT; kind++) {
        g_ptr_array_unref(summary->sections[kind].candidates);
        g_ptr_array_unref(summary->sections[kind].holdings);
    }
    sorted_waits_clear(&summary->waits);
    g_ptr_array_unref(summary->hot_spots);
    g_ptr_array_unref(summary->rows);
    arena_clear(&summary->storage);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Summary, summary_clear)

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
        style.terse = section->first_terse && i >= section->first_terse;
        page->last_line = section->first_lines ? page->lines + (i ? 1 : section->first_lines) : 0;
        if (kind == SECTION_WORK)
            hot_spot_print(page, group, style);
        else
            wait_entry_print(page, group, section->hides_holders ? NULL : section->holdings->pdata[i], style);
    }
    page->last_line = 0;
    double least_rest = section->first_lines ? summary->options->min_share : 0;
    if (share_of(rest_ns, times_wall(summary->active)) >= MAX(REST_SHARE, least_rest))
        page_line(page, DIM "%7s %4s  and %s (--view %s)", duration_text(rest_ns).text,
                  section->style.whole_ns ? percent_text(rest_ns, section->style.whole_ns).text : "",
                  count_text(section->total_count - section->shown, "more place").text, view);
}

static uint64_t entry_ns(const SummarySection *section, guint index)
{
    return index < section->candidates->len
               ? times_wall(((const Group *)section->candidates->pdata[index])->times)
               : 0;
}

static bool runs_children(const Summary *summary)
{
    const GPtrArray *delegated = summary->sections[SECTION_DELEGATED].candidates;
    return delegated->len && ((const Group *)delegated->pdata[0])->typical->wait->kind == WAIT_CHILD;
}

/* When the children's time is spread thin, the line that runs them is the answer. */
static bool children_come_first(const Summary *summary)
{
    const SummarySection *sections = summary->sections;
    return runs_children(summary) &&
           entry_ns(&sections[SECTION_DELEGATED], 0) / 3 >
               MAX(entry_ns(&sections[SECTION_WAITS], 0), entry_ns(&sections[SECTION_WORK], 0));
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

static void body_print(Page *page, const Summary *summary)
{
    if (system_is_subject(summary->query)) {
        system_body_print(page, summary);
        return;
    }
    bool waits_first = summary->sections[SECTION_WAITS].total_ns >= summary->sections[SECTION_WORK].total_ns;
    if (children_come_first(summary))
        section_print(page, summary, SECTION_DELEGATED);
    section_print(page, summary, waits_first ? SECTION_WAITS : SECTION_WORK);
    section_print(page, summary, waits_first ? SECTION_WORK : SECTION_WAITS);
    section_print(page, summary, SECTION_PARKED);
    if (!children_come_first(summary))
        section_print(page, summary, SECTION_DELEGATED);
}

static int lines_of(void (*print)(Page *, const Summary *), const Page *page, const Summary *summary)
{
    Page trial = {.width = page->width, .cuts = page->cuts};
    print(&trial, summary);
    return trial.lines;
}

/* 0 if the section has no more to add. */
static uint64_t next_ns(const SummarySection *section)
{
    return section->full ? 0 : entry_ns(section, section->shown);
}

static void fold(SummarySection *section)
{
    section->full |= section->shown > 0;
    section->shown = 0;
}

/* The whole system has so many sections that even their first entries may be too much. */
static void shrink_to_fit(Summary *summary, const Page *page, int lines)
{
    summary->sections[SECTION_WAITS].hides_holders = lines_of(body_print, page, summary) > lines;
    for (SectionKind kind = SECTION_WORK;
         kind >= SECTION_WAITS && lines_of(body_print, page, summary) > lines; kind--)
        fold(&summary->sections[kind]);
}

/* The findings have said what matters, so the lighter sections can go down to a line each. */
static void fold_to_fit(Summary *summary, const Page *page, int lines)
{
    SummarySection *sections = summary->sections;
    bool waits_more = sections[SECTION_WAITS].total_ns >= sections[SECTION_WORK].total_ns;
    SectionKind lighter = waits_more ? SECTION_WORK : SECTION_WAITS;
    const SectionKind order[] = {lighter, SECTION_DELEGATED};
    for (size_t i = 0; i < G_N_ELEMENTS(order) && lines_of(body_print, page, summary) > lines; i++)
        fold(&sections[order[i]]);
}

static bool is_big(const Summary *summary, uint64_t ns)
{
    return share_of(ns, times_wall(summary->active)) >= BIG_SHARE;
}

/* Makes room for so many waits, giving up what says least first. False if even a line each is too much. */
static bool fit_waits(Summary *summary, const Page *page, int lines, guint count)
{
    SummarySection *waits = &summary->sections[SECTION_WAITS];
    waits->shown = count;
    waits->full = false;
    for (guint i = count - 1; i > 0 && lines_of(body_print, page, summary) > lines; i--)
        waits->first_terse = i;
    if (lines_of(body_print, page, summary) > lines &&
        !is_big(summary, summary->sections[SECTION_WORK].total_ns))
        fold(&summary->sections[SECTION_WORK]);
    /* In the whole system, an entry's first line does not say whose it is. */
    if (system_is_subject(summary->query))
        return lines_of(body_print, page, summary) <= lines;
    /* The line that runs a child is worth more than the end of a chain of holders. */
    for (int most = lines; most > 0 && lines_of(body_print, page, summary) > lines; most--) {
        if (most == TERSE_LINES)
            fold(&summary->sections[SECTION_DELEGATED]);
        waits->first_lines = most;
        waits->full = true;
    }
    return lines_of(body_print, page, summary) <= lines;
}

static void show_big_waits(Summary *summary, const Page *page, int lines)
{
    guint count = 0;
    while (is_big(summary, entry_ns(&summary->sections[SECTION_WAITS], count)))
        count++;
    for (; count > summary->sections[SECTION_WAITS].shown; count--) {
        Summary trial = *summary;
        if (fit_waits(&trial, page, lines, count)) {
            *summary = trial;
            return;
        }
    }
}

/* The main sections get their first entries, and big waits theirs. Then the heaviest that is left goes in,
 * while any fits. Parked threads and waits for helpers only get the room that is left, since the helpers' own
 * entries say more. */
static void choose_entries(Summary *summary, const Page *page, int lines)
{
    SummarySection *waits = &summary->sections[SECTION_WAITS], *work = &summary->sections[SECTION_WORK];
    SummarySection *uninterruptible = &summary->sections[SECTION_UNINTERRUPTIBLE];
    for (SectionKind kind = 0; kind < SECTION_COUNT; kind++)
        if (kind < SECTION_PARKED || (kind == SECTION_DELEGATED && runs_children(summary)))
            summary->sections[kind].shown = MIN(summary->sections[kind].candidates->len, 1);
    if (summary->sections[SECTION_UNINTERRUPTIBLE].shown)
        shrink_to_fit(summary, page, lines);
    else
        fold_to_fit(summary, page, lines);
    show_big_waits(summary, page, lines);
    for (;;) {
        SummarySection *section = next_ns(waits) >= next_ns(work) ? waits : work;
        if (next_ns(uninterruptible) > next_ns(section) / UNINTERRUPTIBLE_WEIGHT)
            section = uninterruptible;
        for (SectionKind kind = SECTION_PARKED; kind < SECTION_COUNT && !next_ns(section); kind++)
            section = &summary->sections[kind];
        if (!next_ns(section))
            return;
        section->shown++;
        if (!section->first_terse && lines_of(body_print, page, summary) > lines)
            section->first_terse = section->shown - 1;
        section->full = lines_of(body_print, page, summary) > lines;
        section->shown -= section->full;
    }
}

static void footer_print(Page *page, const Summary *summary)
{
    launchers_line_print(page, summary->query);
    background_line_print(page, summary->query);
    idle_line_print(page, summary->query);
    page_blank(page);
    quality_print(page, summary->query);
    unnamed_code_print(page, summary->query);
    notes_print(page, summary->query->profile);
    next_steps_print(page, summary->options->recording_path, NULL);
}

static StallMention opening_print(Page *page, const Query *query)
{
    g_autoptr(Findings) findings = findings_of(query);
    if (!findings_settle_cpu(findings))
        run_queue_print(page, query);
    if (findings->list->len && !system_is_subject(query))
        page_blank(page);
    findings_print(page, findings);
    return stall_mention_after(findings);
}

void summary_print(Page *page, const Query *query, const ViewOptions *options)
{
    if (system_is_subject(query))
        title_print(page, query);
    else
        heading_print(page, query);
    event_totals_print(page, query);
    stall_mention_print(page, opening_print(page, query));
    deadlocks_print(page, query, DEADLOCK_MEMBERS);
    page_blank(page);
    if (!system_is_subject(query))
        tasks_brief_print(page, query);
    g_auto(Summary) summary = summary_new(query, options);
    int room = SCREEN_LINES - page->lines;
    choose_entries(&summary, page,
                   MAX(room - lines_of(footer_print, page, &summary), MIN(room, LEAST_BODY_LINES)));
    body_print(page, &summary);
    footer_print(page, &summary);
}
