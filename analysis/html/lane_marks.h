/* What the page writes on a thread's lane: where one wait is, where many are, and its stalls. page/marks.js
 * draws it. */
#pragma once

#include "analysis/findings/stalls.h"

#include <stdio.h>

/* A JSON array of WaitMark. */
void lane_waits_write(FILE *json, const Query *query, const ThreadTotal *thread);

/* A JSON array of Mark, for the thread's stalls that are far from the usual. */
void lane_stalls_write(FILE *json, const Stalls *stalls, const Thread *thread);
