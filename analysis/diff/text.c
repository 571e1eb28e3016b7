#include "analysis/diff/render.h"
#include "analysis/model/frames.h"
#include "analysis/model/ranking.h"
#include "analysis/render/heading.h"
#include "analysis/render/words.h"
#include "base/clock.h"

/* Smaller changes are left to the JSON, unless they fail the check. */
#define LEAST_PERCENT 0.5
#define LEAST_RECUT_PERCENT 5

/* The firm part of a change is worth a line if it is less than this share of it. */
#define MOSTLY_FIRM 0.8

/* Each count is good to a fifth, so a smaller ratio between two of them gets no word. */
#define CLEAR_RATIO 1.5

typedef enum {
    SECTION_GREW = VERDICT_GREW,
    SECTION_KNOCK_ON = VERDICT_KNOCK_ON,
    SECTION_SHRANK = VERDICT_SHRANK,
    SECTION_RECUT,
    SECTION_CPU,
    SECTION_NOISE,
    SECTION_COUNT,
} DiffSection;

static const struct {
    const char *heading;
    const char *style;
    char mark;
    guint most_rows;
} sections[SECTION_COUNT] = {
    [SECTION_GREW] = {.heading = "Grew", .style = RED, .mark = ' ', .most_rows = 15},
    [SECTION_KNOCK_ON] = {.heading = "Grew by waiting for the above",
                          .style = "",
                          .mark = ' ',
                          .most_rows = 5},
    [SECTION_SHRANK] = {.heading = "Shrank", .style = CYAN, .mark = ' ', .most_rows = 10},
    [SECTION_RECUT] = {.heading = "As long in all, but in more or fewer waits",
                       .style = "",
                       .mark = ' ',
                       .most_rows = 5},
    [SECTION_CPU] = {.heading = "Unclear: waiting for a CPU could explain it",
                     .style = DIM,
                     .mark = '~',
                     .most_rows = 3},
    [SECTION_NOISE] = {.heading = "Noise: within sampling error", .style = DIM, .mark = '~', .most_rows = 3},
};

static DiffSection section_of(const Change *change)
{
    if (change->verdict != VERDICT_UNCERTAIN)
        return (DiffSection)change->verdict;
    if (change->is_recut)
        return SECTION_RECUT;
    return fabs(change->change_ns) > change->margin_ns ? SECTION_CPU : SECTION_NOISE;
}

char *change_text(const Change *change)
{
    if (!change->key.function)
        return g_strdup("the total");
    g_autofree char *function = short_function_name(change->key.function);
    const char *syscall = change->key.syscall ?: "";
    return g_strdup_printf("%s%s%s in %s", change->key.kind ?: "computing", *syscall ? " " : "", syscall,
                           function);
}

static char *measure_text(const Diff *diff)
{
    bool by_rate = diff->measure == MEASURE_RATE;
    return g_strdup_printf("Measure: %s%s.",
                           diff_event(diff)
                               ?: by_rate ? "time"
                                          : "total time",
                           by_rate ? " per second recorded" : ", for the same work");
}

/* An amount in BEFORE's time, as the measure shows it. */
static double measured(const Diff *diff, double amount)
{
    return amount * (diff->measure == MEASURE_RATE ? share_of(NS_PER_S, diff->duration_ns[BEFORE]) : 1);
}

static ShortText measured_text(const Diff *diff, double ns)
{
    return amount_text(diff->queries[BEFORE], (uint64_t)fmin(0.5 + measured(diff, fabs(ns)), 0x1p63));
}

static ShortText side_text(const Diff *diff, const Change *change, Side side)
{
    return measured_text(diff, (double)times_wall(change->sides[side].times) * diff_scale(diff, side));
}

static ShortText signed_text(const Diff *diff, double ns)
{
    ShortText result;
    g_snprintf(result.text, sizeof result.text, "%c%s", ns < 0 ? '-' : '+', measured_text(diff, ns).text);
    return result;
}

/* "+400%", "-2.5%", "new" or "gone". Beyond tenfold a factor is easier to read: "x25". */
static ShortText growth_text(double before, double after)
{
    if (before <= 0)
        return after > 0 ? (ShortText){.text = "new"} : (ShortText){.text = "+0.0%"};
    if (after <= 0)
        return (ShortText){.text = "gone"};
    double percent = fmax(100 * (after - before) / before, -99);
    ShortText result;
    if (percent >= 999.5)
        g_snprintf(result.text, sizeof result.text, "x%.0f", after / before);
    else
        g_snprintf(result.text, sizeof result.text, "%+.*f%%", fabs(percent) < 9.95, percent);
    return result;
}

static ShortText relative_text(const Diff *diff, const Change *change)
{
    return growth_text((double)times_wall(change->sides[BEFORE].times),
                       (double)times_wall(change->sides[AFTER].times) * diff_scale(diff, AFTER));
}

static const char *per_text(const Diff *diff)
{
    return diff->measure == MEASURE_RATE ? " a second" : "";
}

char *change_failure_text(const Diff *diff, const Change *change, double limit_percent)
{
    g_autofree char *what = change_text(change);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s grew by %s%s, from %s to %s; ", what,
                    measured_text(diff, change->change_ns).text, per_text(diff),
                    side_text(diff, change, BEFORE).text, side_text(diff, change, AFTER).text);
    ShortText firm = measured_text(diff, change->firm_ns);
    if (!g_str_equal(firm.text, measured_text(diff, change->change_ns).text))
        g_string_append_printf(text, "without the wait for a CPU, ");
    g_string_append_printf(text, "%s is %.1f%% of %s before (%s), which is above the limit of %g%%",
                           firm.text, change_percent(change, change->firm_ns),
                           diff_event(diff) ? "all events" : "its threads' time",
                           measured_text(diff, change->whole_ns).text, limit_percent);
    return g_string_free(text, FALSE);
}

static void print_totals(Page *page, const Diff *diff, const DiffOptions *options)
{
    for (Side side = BEFORE; side < SIDE_COUNT; side++) {
        page_line(page, "%-7s" BOLD "%s" PLAIN ", %s of %s", side == BEFORE ? "Before" : "After",
                  options->paths[side], duration_text(diff->duration_ns[side]).text,
                  diff->queries[side]->profile->start.target);
        early_end_print(page, diff->queries[side]->profile);
    }
    g_autofree char *measure = measure_text(diff);
    page_paragraph(page, "%s", measure);
    const Change *total = &diff->total;
    page_paragraph(
        page, "In all%s, %s became %s%s: %s%s.",
        diff_event(diff) || diff->queries[BEFORE]->filter->idle == IDLE_SHOW ? "" : " but idle waits",
        side_text(diff, total, BEFORE).text, side_text(diff, total, AFTER).text, per_text(diff),
        relative_text(diff, total).text, total->verdict == VERDICT_UNCERTAIN ? ", which may be noise" : "");
}

static ShortText waits_text(const Diff *diff, const Change *change, Side side)
{
    double count = measured(diff, change_wait_count(diff, change, side));
    bool is_estimate = change->sides[side].waits.is_estimate;
    ShortText result = {.text = "?"};
    if (count < 0)
        return result;
    uint64_t whole = (uint64_t)fmin(count + 0.5, 0x1p62);
    if (count < 9.95)
        g_snprintf(result.text, sizeof result.text, "%s%.2g", is_estimate ? "~" : "", count);
    else
        g_snprintf(result.text, sizeof result.text, "%s%s", is_estimate ? "~" : "",
                   number_text(is_estimate ? round_to_two_digits(whole) : whole).text);
    return result;
}

static ShortText length_text(uint64_t ns)
{
    return ns ? duration_text(ns) : (ShortText){.text = "-"};
}

static const char *word_for(double before, double after, const char *up, const char *down)
{
    if (before <= 0 || after <= 0)
        return "";
    return after >= CLEAR_RATIO * before ? up : before >= CLEAR_RATIO * after ? down : "";
}

static void print_figures(Page *page, ShortText growth, ShortText before, ShortText after, const char *what)
{
    page_line(page, "%9s %5s %8s %8s  %s", "", growth.text, before.text, after.text, what);
}

/* Whether the mean hides a wait that is much longer. A length is only good to a tick or two. */
static bool has_outlier(const Diff *diff, const Change *change, Side side)
{
    WaitCount waits = change->sides[side].waits;
    return (double)waits.longest_ns > 2 * ((double)wait_count_mean_ns(waits) + diff_tick_ns(diff, side));
}

/* More waits, or longer ones? */
static void print_waits(Page *page, const Diff *diff, const Change *change)
{
    double before = change_wait_count(diff, change, BEFORE), after = change_wait_count(diff, change, AFTER);
    if (before <= 0 && after <= 0)
        return;
    bool has_both = before > 0 && after > 0;
    g_autofree char *waits =
        g_strconcat("waits", per_text(diff), word_for(before, after, ": more", ": fewer"), NULL);
    print_figures(page, has_both ? growth_text(before, after) : (ShortText){0},
                  waits_text(diff, change, BEFORE), waits_text(diff, change, AFTER), waits);

    WaitCount old = change->sides[BEFORE].waits, new = change->sides[AFTER].waits;
    uint64_t old_ns = wait_count_mean_ns(old), new_ns = wait_count_mean_ns(new);
    g_autofree char *mean =
        g_strconcat("each", word_for((double)old_ns, (double)new_ns, ": longer", ": shorter"), NULL);
    print_figures(page, has_both ? growth_text((double)old_ns, (double)new_ns) : (ShortText){0},
                  length_text(old_ns), length_text(new_ns), mean);
    if (has_outlier(diff, change, BEFORE) || has_outlier(diff, change, AFTER))
        print_figures(page, (ShortText){0}, length_text(old.longest_ns), length_text(new.longest_ns),
                      "the longest");
}

static void print_change(Page *page, const Diff *diff, const Change *change)
{
    int columns = page->width - DIFF_NUMBER_COLUMNS;
    g_autofree char *what = change_text(change);
    g_autofree char *fitted = page_fit(page, what, columns);
    DiffSection section = section_of(change);
    page_line(page, "%s%c%8s %5s" PLAIN " %8s %8s  %s", sections[section].style, sections[section].mark,
              signed_text(diff, change->change_ns).text, relative_text(diff, change).text,
              side_text(diff, change, BEFORE).text, side_text(diff, change, AFTER).text, fitted);
    if (section > SECTION_RECUT)
        return;

    print_waits(page, diff, change);
    const Row *example = change->example;
    if (example->wait && *example->wait->resource) {
        g_autofree char *resource =
            page_fit(page, example->wait->resource, columns - text_columns("e.g. on "));
        page_line(page, "%*se.g. on %s", DIFF_NUMBER_COLUMNS, "", resource);
    }
    if (example->stack) {
        g_autofree char *chain = call_chain_text(page, stack_own_code(example->stack), UINT32_MAX, columns);
        page_line(page, "%*s" DIM "%s", DIFF_NUMBER_COLUMNS, "", chain);
    }
    if (!change->is_recut && fabs(change->firm_ns) < MOSTLY_FIRM * fabs(change->change_ns))
        page_line(page, "%*s%s without the wait for a CPU", DIFF_NUMBER_COLUMNS, "",
                  signed_text(diff, change->firm_ns).text);
}

/* Many threads at work do not make a drastic change a small one. */
static bool is_small(const Change *change)
{
    double percent = fabs(change_percent(change, change->change_ns));
    if (change->is_recut)
        return change_percent(change, (double)times_wall(change->sides[BEFORE].times)) < LEAST_RECUT_PERCENT;
    bool stands_out = change->is_drastic && change->verdict != VERDICT_UNCERTAIN;
    return (stands_out ? percent * change->threads : percent) < LEAST_PERCENT;
}

static void print_section(Page *page, const Diff *diff, DiffSection section, double limit_percent)
{
    guint rows = 0;
    for (guint i = 0; i < diff->changes->len; i++) {
        const Change *change = diff->changes->pdata[i];
        if (section_of(change) != section || (is_small(change) && !change_is_above(change, limit_percent)))
            continue;
        if (rows == 0) {
            page_blank(page);
            page_line(page, "%9s %5s %8s %8s  " BOLD "%s", "change", "", "before", "after",
                      sections[section].heading);
        }
        if (rows++ < sections[section].most_rows)
            print_change(page, diff, change);
    }
    if (rows > sections[section].most_rows)
        page_line(page, "%*sand %u more; --json has them all", DIFF_NUMBER_COLUMNS, "",
                  rows - sections[section].most_rows);
}

static bool has_sure_change(const Diff *diff)
{
    for (guint i = 0; i < diff->changes->len; i++) {
        const Change *change = diff->changes->pdata[i];
        if (change->verdict != VERDICT_UNCERTAIN || (change->is_recut && !is_small(change)))
            return true;
    }
    return false;
}

void diff_heading_print(Page *page, const Diff *diff, const DiffOptions *options)
{
    print_totals(page, diff, options);
    if (!has_sure_change(diff))
        page_line(page, "No function or wait changed by more than noise.");
}

void diff_table_print(Page *page, const Diff *diff, const DiffOptions *options)
{
    for (DiffSection section = 0; section < SECTION_COUNT; section++)
        print_section(page, diff, section, options->limit_percent);
}

void diff_advice_print(Page *page, const Diff *diff)
{
    if (diff->measure == MEASURE_TOTAL)
        page_paragraph(page, "If the two runs did different amounts of work, use --measure rate.");
    else if (diff_event(diff))
        page_paragraph(page, "If both recordings hold the same work, use --measure total.");
    else
        page_paragraph(page,
                       "A busy thread's time is fixed, so what grows in it makes the rest shrink. If both "
                       "recordings hold the same work, use --measure total.");
}

void diff_print(Page *page, const Diff *diff, const DiffOptions *options)
{
    diff_heading_print(page, diff, options);
    diff_table_print(page, diff, options);
    page_blank(page);
    diff_advice_print(page, diff);
}
