#include "analysis/diff/render.h"
#include "analysis/model/frames.h"
#include "analysis/model/ranking.h"
#include "analysis/render/heading.h"
#include "analysis/render/words.h"
#include "base/clock.h"

/* Smaller changes are left to the JSON, unless they fail the check. */
#define LEAST_PERCENT 0.5

/* The firm part of a change is worth a line if it is less than this share of it. */
#define MOSTLY_FIRM 0.8

enum {
    NUMBER_COLUMNS = 35,
};

typedef enum {
    SECTION_GREW = VERDICT_GREW,
    SECTION_KNOCK_ON = VERDICT_KNOCK_ON,
    SECTION_SHRANK = VERDICT_SHRANK,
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

/* Of an amount in BEFORE's time. */
static ShortText measured_text(const Diff *diff, double ns)
{
    double per_second = diff->measure == MEASURE_RATE ? share_of(NS_PER_S, diff->duration_ns[BEFORE]) : 1;
    return amount_text(diff->queries[BEFORE], (uint64_t)fmin(0.5 + fabs(ns) * per_second, 0x1p63));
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
static ShortText relative_text(const Change *change)
{
    double percent = change_relative_percent(change);
    if (!isfinite(percent))
        return times_wall(change->sides[AFTER].times) ? (ShortText){.text = "new"}
                                                      : (ShortText){.text = "+0.0%"};
    if (!times_wall(change->sides[AFTER].times))
        return (ShortText){.text = "gone"};
    ShortText result;
    if (percent >= 999.5)
        g_snprintf(result.text, sizeof result.text, "x%.0f", 1 + percent / 100);
    else
        g_snprintf(result.text, sizeof result.text, "%+.*f%%", fabs(percent) < 9.95, fmax(percent, -99));
    return result;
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

static void print_heading(Page *page, const Diff *diff, const DiffOptions *options)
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
        relative_text(total).text, total->verdict == VERDICT_UNCERTAIN ? ", which may be noise" : "");
}

static void print_change(Page *page, const Diff *diff, const Change *change)
{
    int columns = page->width - NUMBER_COLUMNS;
    g_autofree char *what = change_text(change);
    g_autofree char *fitted = page_fit(page, what, columns);
    DiffSection section = section_of(change);
    page_line(page, "%s%c%8s %5s" PLAIN " %8s %8s  %s", sections[section].style, sections[section].mark,
              signed_text(diff, change->change_ns).text, relative_text(change).text,
              side_text(diff, change, BEFORE).text, side_text(diff, change, AFTER).text, fitted);
    if (change->verdict == VERDICT_UNCERTAIN)
        return;

    const Row *example = change->example;
    if (example->wait && *example->wait->resource) {
        g_autofree char *resource =
            page_fit(page, example->wait->resource, columns - text_columns("e.g. on "));
        page_line(page, "%*se.g. on %s", NUMBER_COLUMNS, "", resource);
    }
    if (example->stack) {
        g_autofree char *chain = call_chain_text(page, stack_own_code(example->stack), UINT32_MAX, columns);
        page_line(page, "%*s" DIM "%s", NUMBER_COLUMNS, "", chain);
    }
    if (fabs(change->firm_ns) < MOSTLY_FIRM * fabs(change->change_ns))
        page_line(page, "%*s%s without the wait for a CPU", NUMBER_COLUMNS, "",
                  signed_text(diff, change->firm_ns).text);
}

/* Many threads at work do not make a drastic change a small one. */
static bool is_small(const Change *change)
{
    double percent = fabs(change_percent(change, change->change_ns));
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
        page_line(page, "%*sand %u more; --json has them all", NUMBER_COLUMNS, "",
                  rows - sections[section].most_rows);
}

void diff_print(Page *page, const Diff *diff, const DiffOptions *options)
{
    print_heading(page, diff, options);
    if (!diff->changes->len || ((const Change *)diff->changes->pdata[0])->verdict == VERDICT_UNCERTAIN)
        page_line(page, "No function or wait changed by more than noise.");
    for (DiffSection section = 0; section < SECTION_COUNT; section++)
        print_section(page, diff, section, options->limit_percent);

    page_blank(page);
    if (diff->measure == MEASURE_TOTAL)
        page_paragraph(page, "If the two runs did different amounts of work, use --measure rate.");
    else if (diff_event(diff))
        page_paragraph(page, "If both recordings hold the same work, use --measure total.");
    else
        page_paragraph(page,
                       "A busy thread's time is fixed, so what grows in it makes the rest shrink. If both "
                       "recordings hold the same work, use --measure total.");
}
