/* Whether a launched command has exited, and what it has left running. */
#pragma once

#include "sampler/sampler.h"
#include "sampler/tasks/task_table.h"

/* Leaves the status for whoever launched it. */
bool command_end_has_come(const Targets *targets);

bool command_end_left_daemons(const Targets *targets, const TaskTable *tasks);

/* Names the eldest, if there is one. */
void command_end_note_daemons(const TaskTable *tasks, bool awaits_daemons);
