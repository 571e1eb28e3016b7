/* A thread's time in equal slices, not yet settled, so that a page can settle any run of them as a query of
 * that range would. page/data.js describes the numbers. */
#pragma once

#include "analysis/query.h"

#include <stdio.h>

/* A round length that makes at most a few hundred slices. They begin at its multiples. */
uint64_t slices_length_ns(Range range);

/* Writes an array of slices, whose cells refer to `rows` by index. The time of other rows is left out. */
void slices_write(FILE *out, const Query *query, const Thread *thread, const GPtrArray *rows);
