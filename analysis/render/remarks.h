/* The sentences around the summary's ranking. */
#pragma once

#include "analysis/query/query.h"
#include "analysis/render/page.h"

/* Why it waited for a CPU, if it did so for long. */
void run_queue_print(Page *page, const Query *query);

/* What would name the functions of a stripped module, if it computes much in those. */
void unnamed_code_print(Page *page, const Query *query);

/* Why the recording ended, for JSON. NULL if it does not say. */
const char *ending_name(const Profile *profile);

/* How far the numbers can be trusted, and why the recording ended. */
void quality_print(Page *page, const Query *query);
