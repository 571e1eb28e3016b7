/* A thread's time in equal slices, not yet settled, so that a page can settle any run of them as a query of
 * that range would. page/threads.js describes the numbers. */
#pragma once

#include "analysis/query/query.h"

/* A round length that makes at most a few hundred slices. They begin at its multiples. */
uint64_t slices_length_ns(Range range);

/* Appends the slices as varints. Their cells refer to `rows` by index; other rows' time is left out. */
void slices_append(GString *numbers, const Query *query, const Thread *thread, const GPtrArray *rows);
