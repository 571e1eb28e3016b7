/* The first half of a diff: sorts the time of both queries into changes. */
#pragma once

#include "analysis/diff/diff.h"

/* A shared disk alone can make the same waits three times as long from one run to the next. */
#define DRASTIC_RATIO 5

static inline bool differ_drastically(double a, double b)
{
    return MAX(a, b) >= DRASTIC_RATIO * MIN(a, b);
}

/* Fills in `changes`, in no order, with their keys, sides and examples, and the sides of `total`. */
void diff_tally(Diff *diff);
