/* A finding as a sentence. */
#pragma once

#include "analysis/findings/finding.h"
#include "analysis/render/words.h"

/* It has no styles, and long names in it are shortened whatever the page. */
char *finding_text(const Finding *finding, const Query *query);

/* A wait's kind, "computing", "cpu", "deadlock" or "none". */
const char *finding_kind_name(const Finding *finding);

/* The rest is in task_text.c. */

/* "goroutine" or "task". */
const char *task_noun(const TaskGroup *group);

/* "2,503", or "2,500" for an estimate. */
ShortText task_count_text(double count, bool is_estimate);

/* "100 goroutines wait for the lock main.mu at handle shop.go:20.", and what else is known of them. */
void task_sentence(GString *text, const TaskGroup *group);

/* "2,500 goroutines are parked in chan receive at feed shop.go:9", with no full stop. */
void task_parked_clause(GString *text, const TaskGroup *group);
