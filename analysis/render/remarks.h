/* The sentences around the summary's ranking. */
#pragma once

#include "analysis/query/query.h"
#include "analysis/render/page.h"

/* Why it waited for a CPU, if it did so for long. */
void run_queue_print(Page *page, const Query *query);

/* How far the numbers can be trusted. */
void quality_print(Page *page, const Query *query);
