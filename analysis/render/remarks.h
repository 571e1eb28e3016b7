/* The sentences around the summary's ranking. */
#pragma once

#include "analysis/query/query.h"
#include "analysis/render/page.h"

/* Why it waited for a CPU, if it did so for long. */
void run_queue_print(Page *page, const Query *query);

/* How far the numbers can be trusted. */
void quality_print(Page *page, const Query *query);

/* The command that shows more. `path` is the recording's, or NULL if none was kept. `event` may be NULL. */
void next_steps_print(Page *page, const char *path, const char *event);
