/* Words for groups of suspended tasks. */
#pragma once

#include "analysis/tables/task_groups.h"

/* "goroutine" or "task". */
const char *task_noun(const TaskGroup *group);

/* "100 goroutines wait for the lock main.mu at handle shop.go:20.", and what else is known of them. */
void task_sentence(GString *text, const TaskGroup *group);

/* "2,500 goroutines are parked in chan receive at feed shop.go:9", with no full stop. */
void task_parked_clause(GString *text, const TaskGroup *group);
