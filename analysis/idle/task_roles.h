/* Tells suspended tasks that are held up from those that wait for work. docs/tasks.md has the rules in words.
 */
#pragma once

#include "analysis/idle/rule.h"

/* The first rule that applies, of which there always is one. `user_rules` may be NULL. */
const Rule *task_rule_for(const TasksSample *sample, const UserRules *user_rules);

/* Each language's rules for its tasks, in its family's file. They may set what is about the wait, `frames`,
 * `without` and `test`, whose Case has only a stack and a wait. */
extern const Rule asyncio_rules[];
