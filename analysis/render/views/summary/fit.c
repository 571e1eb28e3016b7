#include "analysis/render/views/summary/fit.h"

#include "analysis/render/views/summary/body.h"
#include "analysis/render/words.h"

enum {
    HEADLINE_LINES = 1,
    TERSE_LINES = 2,             /* a wait and its callers */
    UNINTERRUPTIBLE_WEIGHT = 10, /* against other time, in the contest for lines */
};

/* From this share of the time, a wait gets a line at the cost of other entries' details. */
#define BIG_SHARE 0.2

/* What room is made for. */
typedef enum {
    FOR_FIRST_ENTRIES = 1 << 0,
    FOR_UNINTERRUPTIBLE = 1 << 1, /* the first entries, if one of them is an uninterruptible wait */
    FOR_BIG_WAITS = 1 << 2,
    FOR_NEXT_ENTRY = 1 << 3,
} RoomFor;

typedef struct {
    Summary *summary;
    const Page *page;
    int lines;
    SectionKind growing; /* the section that wants the room, for big waits or its next entry */
} Fitting;

static bool fits(const Fitting *fitting)
{
    Page trial = page_trial(fitting->page);
    summary_body_print(&trial, fitting->summary);
    return trial.lines <= fitting->lines;
}

static SummarySection *section_of(const Fitting *fitting, SectionKind kind)
{
    return &fitting->summary->sections[kind];
}

static bool is_big(const Summary *summary, uint64_t ns)
{
    return share_of(ns, times_wall(summary->active)) >= BIG_SHARE;
}

static void cut_entries_from(SummarySection *section, guint first, int most_lines)
{
    for (guint i = first; i < SECTION_CANDIDATES; i++)
        section->most_lines[i] = most_lines;
}

/* Leaves one line, with the section's total. */
static bool fold(SummarySection *section)
{
    if (!section->shown)
        return false;
    section->shown = 0;
    section->full = true;
    return true;
}

static bool fold_waits(const Fitting *fitting)
{
    return fold(section_of(fitting, SECTION_WAITS));
}

static bool fold_work(const Fitting *fitting)
{
    return fold(section_of(fitting, SECTION_WORK));
}

static bool fold_small_work(const Fitting *fitting)
{
    return !is_big(fitting->summary, section_of(fitting, SECTION_WORK)->total_ns) && fold_work(fitting);
}

static bool fold_lighter_section(const Fitting *fitting)
{
    return summary_mostly_waits(fitting->summary) ? fold_work(fitting) : fold_waits(fitting);
}

static bool fold_delegated(const Fitting *fitting)
{
    return fold(section_of(fitting, SECTION_DELEGATED));
}

static bool hide_holders(const Fitting *fitting)
{
    SummarySection *waits = section_of(fitting, SECTION_WAITS);
    if (waits->hides_holders)
        return false;
    waits->hides_holders = true;
    return true;
}

/* The entries after it lose theirs too. A section's first entry keeps them. */
static bool drop_details(SummarySection *section, guint index)
{
    if (index == 0 || section->most_lines[index])
        return false;
    cut_entries_from(section, index, TERSE_LINES);
    return true;
}

static bool drop_details_of_last_entry(const Fitting *fitting)
{
    SummarySection *section = section_of(fitting, fitting->growing);
    return drop_details(section, section->shown - 1);
}

static bool drop_details_of_earlier_wait(const Fitting *fitting)
{
    SummarySection *waits = section_of(fitting, SECTION_WAITS);
    for (guint i = waits->shown; i-- > 0;)
        if (drop_details(waits, i))
            return true;
    return false;
}

/* Also gives the first wait a limit, for shorten_first_wait to lower. */
static bool cut_later_waits_to_headlines(const Fitting *fitting)
{
    SummarySection *waits = section_of(fitting, SECTION_WAITS);
    /* In the whole system, an entry's first line does not say whose it is. */
    if (system_is_subject(fitting->summary->query) || waits->full)
        return false;
    waits->most_lines[0] = fitting->lines;
    cut_entries_from(waits, 1, HEADLINE_LINES);
    waits->full = true;
    return true;
}

static bool shorten_first_wait(const Fitting *fitting, int least_lines)
{
    SummarySection *waits = section_of(fitting, SECTION_WAITS);
    if (waits->most_lines[0] <= least_lines)
        return false;
    waits->most_lines[0]--;
    return true;
}

static bool shorten_first_wait_to_one_detail(const Fitting *fitting)
{
    return shorten_first_wait(fitting, TERSE_LINES + 1);
}

static bool shorten_first_wait_to_headline(const Fitting *fitting)
{
    return shorten_first_wait(fitting, HEADLINE_LINES);
}

/* What says least comes first. */
static const struct {
    bool (*give_up)(const Fitting *fitting); /* a little at a time; false if there is no more to give */
    RoomFor purposes;
} sacrifices[] = {
    /* The whole system has so many sections that even their first entries may be too much. */
    {hide_holders, FOR_UNINTERRUPTIBLE},
    {fold_work, FOR_UNINTERRUPTIBLE},
    {fold_waits, FOR_UNINTERRUPTIBLE},
    /* The findings have said what matters. */
    {fold_lighter_section, FOR_FIRST_ENTRIES},
    {drop_details_of_last_entry, FOR_BIG_WAITS | FOR_NEXT_ENTRY},
    {drop_details_of_earlier_wait, FOR_BIG_WAITS},
    {fold_small_work, FOR_BIG_WAITS},
    {cut_later_waits_to_headlines, FOR_BIG_WAITS},
    /* The line that runs a child is worth more than the end of a chain of holders. */
    {shorten_first_wait_to_one_detail, FOR_BIG_WAITS},
    {fold_delegated, FOR_FIRST_ENTRIES | FOR_BIG_WAITS},
    {shorten_first_wait_to_headline, FOR_BIG_WAITS},
};

/* Gives things up until the body fits. False if it never does. */
static bool make_room(const Fitting *fitting, RoomFor purpose)
{
    if (fits(fitting))
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(sacrifices); i++)
        while (sacrifices[i].purposes & purpose && sacrifices[i].give_up(fitting))
            if (fits(fitting))
                return true;
    return false;
}

/* Changes nothing unless room can be made for so many entries. */
static bool try_showing(const Fitting *fitting, SectionKind kind, guint count, RoomFor purpose)
{
    Summary trial = *fitting->summary;
    trial.sections[kind].shown = count;
    trial.sections[kind].full = false;
    if (!make_room(&(Fitting){&trial, fitting->page, fitting->lines, kind}, purpose))
        return false;
    *fitting->summary = trial;
    return true;
}

static void show_first_entries(const Fitting *fitting)
{
    Summary *summary = fitting->summary;
    for (SectionKind kind = 0; kind < SECTION_COUNT; kind++)
        if (kind < SECTION_PARKED || (kind == SECTION_DELEGATED && summary_runs_children(summary)))
            summary->sections[kind].shown = MIN(summary->sections[kind].candidates->len, 1);
    make_room(fitting,
              summary->sections[SECTION_UNINTERRUPTIBLE].shown ? FOR_UNINTERRUPTIBLE : FOR_FIRST_ENTRIES);
}

static void show_big_waits(const Fitting *fitting)
{
    const SummarySection *waits = section_of(fitting, SECTION_WAITS);
    guint count = 0;
    while (is_big(fitting->summary, section_entry_ns(waits, count)))
        count++;
    while (count > waits->shown && !try_showing(fitting, SECTION_WAITS, count, FOR_BIG_WAITS))
        count--;
}

/* 0 if the section has no more to add. */
static uint64_t next_ns(const Summary *summary, SectionKind kind)
{
    const SummarySection *section = &summary->sections[kind];
    return section->full ? 0 : section_entry_ns(section, section->shown);
}

/* The one with the heaviest entry left, or SECTION_COUNT. Parked threads and waits for helpers come last,
 * since the helpers' own entries say more. */
static SectionKind next_section(const Summary *summary)
{
    SectionKind kind =
        next_ns(summary, SECTION_WAITS) >= next_ns(summary, SECTION_WORK) ? SECTION_WAITS : SECTION_WORK;
    if (next_ns(summary, SECTION_UNINTERRUPTIBLE) > next_ns(summary, kind) / UNINTERRUPTIBLE_WEIGHT)
        return SECTION_UNINTERRUPTIBLE;
    if (next_ns(summary, kind))
        return kind;
    if (next_ns(summary, SECTION_PARKED))
        return SECTION_PARKED;
    return next_ns(summary, SECTION_DELEGATED) ? SECTION_DELEGATED : SECTION_COUNT;
}

static void show_more_entries(const Fitting *fitting)
{
    for (SectionKind kind; (kind = next_section(fitting->summary)) != SECTION_COUNT;) {
        SummarySection *section = section_of(fitting, kind);
        if (!try_showing(fitting, kind, section->shown + 1, FOR_NEXT_ENTRY))
            section->full = true;
    }
}

void summary_fit(Summary *summary, const Page *page, int lines)
{
    const Fitting fitting = {.summary = summary, .page = page, .lines = lines};
    show_first_entries(&fitting);
    show_big_waits(&fitting);
    show_more_entries(&fitting);
}
