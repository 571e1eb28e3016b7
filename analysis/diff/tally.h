/* The first half of a diff: sorts the time of both queries into changes. */
#pragma once

#include "analysis/diff/diff.h"

/* Fills in `changes`, in no order, with their keys, sides and examples, and the sides of `total`. */
void diff_tally(Diff *diff);
