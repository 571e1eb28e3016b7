/* A thread's time as marks, which differ in shape as well as in colour. */
#pragma once

#include "analysis/query/query.h"

/* `cells` marks, shared out among running, runnable, blocked and idle. */
char *bars_shares(const ThreadTotal *total, int cells, bool unicode);

/* The query's range in `cells` slices, each marked with what the thread did for most of it. */
char *bars_history(const Query *query, const ThreadTotal *total, int cells, bool unicode);

char *bars_legend(bool unicode);
