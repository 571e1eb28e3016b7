#include "analysis/diff/render.h"
#include "analysis/model/frames.h"
#include "analysis/render/heading.h"
#include "analysis/render/words.h"
#include "base/clock.h"

/* Smaller changes are left to the JSON, unless they fail the check. */
#define LEAST_PERCENT 0.5

/* The firm part of a change is worth a line if it is less than this share of it. */
#define MOSTLY_FIRM 0.8

enum {
    NUMBER_COLUMNS = 28,
};

static const struct {
    const char *heading;
    const char *style;
    char mark;
    guint most_rows;
} sections[VERDICT_COUNT] = {
    [VERDICT_GREW] = {"Grew", RED, ' ', 15},
    [VERDICT_KNOCK_ON] = {"Grew by waiting for the above", "", ' ', 5},
    [VERDICT_SHRANK] = {"Shrank", CYAN, ' ', 10},
    [VERDICT_UNCERTAIN] = {"Noise: sampling error, or waiting for a CPU", DIM, '~', 3},
};

char *change_text(const Change *change)
{
    if (!change->key.function)
        return g_strdup("the total");
    g_autofree char *function = short_function_name(change->key.function);
    const char *syscall = change->key.syscall ?: "";
    return g_strdup_printf("%s%s%s in %s", change->key.kind ?: "computing", *syscall ? " " : "", syscall,
                           function);
}

/* What the numbers are, in a sentence or two. */
static char *measure_text(const Diff *diff)
{
    if (diff_event(diff))
        return g_strdup_printf("Measure: %s%s. 100%% is all of them before.", diff_event(diff),
                               diff->measure == MEASURE_RATE ? " per second recorded"
                                                             : ", for the same work");
    if (diff->measure == MEASURE_RATE)
        return g_strdup(
            "Measure: time per second recorded. 100% is one second a second, for each thread at work.");
    return g_strdup_printf(
        "Measure: total time, for the same work. 100%% is the %s before, for each thread at work.",
        duration_text(diff->duration_ns[BEFORE]).text);
}

static ShortText side_text(const Diff *diff, const Change *change, Side side)
{
    double per_second =
        diff->measure == MEASURE_RATE ? (double)NS_PER_S / (double)diff->duration_ns[side] : 1;
    return amount_text(
        diff->queries[side],
        (uint64_t)fmin(0.5 + (double)times_wall(change->sides[side].times) * per_second, 0x1p63));
}

static ShortText signed_text(const Change *change, double ns)
{
    ShortText result;
    double percent = change_percent(change, ns);
    g_snprintf(result.text, sizeof result.text, "%+.*f%%", fabs(percent) < 9.95, percent);
    return result;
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
        side_text(diff, total, BEFORE).text, side_text(diff, total, AFTER).text,
        diff->measure == MEASURE_RATE ? " a second" : "", signed_text(total, total->change_ns).text,
        total->verdict == VERDICT_UNCERTAIN ? ", which may be noise" : "");
}

static void print_change(Page *page, const Diff *diff, const Change *change)
{
    int columns = page->width - NUMBER_COLUMNS;
    g_autofree char *what = change_text(change);
    g_autofree char *fitted = page_fit(page, what, columns);
    page_line(page, "%s%c%6s" PLAIN " %8s %8s   %s", sections[change->verdict].style,
              sections[change->verdict].mark, signed_text(change, change->change_ns).text,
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
                  signed_text(change, change->firm_ns).text);
}

static void print_section(Page *page, const Diff *diff, DiffVerdict verdict, double limit_percent)
{
    guint rows = 0;
    for (guint i = 0; i < diff->changes->len; i++) {
        const Change *change = diff->changes->pdata[i];
        bool small = fabs(change_percent(change, change->change_ns)) < LEAST_PERCENT;
        if (change->verdict != verdict || (small && !change_is_above(change, limit_percent)))
            continue;
        if (rows == 0) {
            page_blank(page);
            page_line(page, "%7s %8s %8s   " BOLD "%s", "change", "before", "after",
                      diff_event(diff) && verdict == VERDICT_UNCERTAIN ? "Noise" : sections[verdict].heading);
        }
        if (rows++ < sections[verdict].most_rows)
            print_change(page, diff, change);
    }
    if (rows > sections[verdict].most_rows)
        page_line(page, "%*sand %u more; --json has them all", NUMBER_COLUMNS, "",
                  rows - sections[verdict].most_rows);
}

void diff_print(Page *page, const Diff *diff, const DiffOptions *options)
{
    print_heading(page, diff, options);
    if (!diff->changes->len || ((const Change *)diff->changes->pdata[0])->verdict == VERDICT_UNCERTAIN)
        page_line(page, "No function or wait changed by more than noise.");
    for (DiffVerdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        print_section(page, diff, verdict, options->limit_percent);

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
