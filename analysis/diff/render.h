/* A diff as text, as JSON and as a page. */
#pragma once

#include "analysis/diff/diff.h"
#include "analysis/render/json.h"
#include "analysis/render/page.h"

#include <math.h>

enum {
    DIFF_NUMBER_COLUMNS = 35, /* in each line of the table, before its words */
};

typedef struct {
    const char *paths[SIDE_COUNT]; /* printable */
    double limit_percent;          /* INFINITY if there is no check */
} DiffOptions;

void diff_print(Page *page, const Diff *diff, const DiffOptions *options);
json_object *diff_json(const Diff *diff, const DiffOptions *options);
void diff_html(FILE *out, const Diff *diff, const DiffOptions *options); /* in analysis/html/ */

/* The parts of diff_print. */
void diff_heading_print(Page *page, const Diff *diff, const DiffOptions *options);
void diff_table_print(Page *page, const Diff *diff, const DiffOptions *options);
void diff_advice_print(Page *page, const Diff *diff);

/* "sleep clock_nanosleep in retry", "computing in parse", or "the total". */
char *change_text(const Change *change);

/* One sentence on a change that is above the limit. */
char *change_failure_text(const Diff *diff, const Change *change, double limit_percent);
