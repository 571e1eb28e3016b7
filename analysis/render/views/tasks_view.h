/* What other views take from the view of tasks. All print nothing if there are no tasks. */
#pragma once

#include "analysis/query/query.h"
#include "analysis/render/json.h"
#include "analysis/render/page.h"
#include "analysis/tables/task_groups.h"

/* For the summary: the first few groups that are held up, and a count of the others. */
void tasks_brief_print(Page *page, const Query *query);

/* For `wallprof stacks`: every group, with its stack unless it is idle. */
void tasks_snapshot_print(Page *page, const Query *query);

/* For the page: one group, with its stack. */
void task_group_print(Page *page, const Query *query, const TaskGroup *group);

void json_set_tasks(json_object *object, const Query *query);
