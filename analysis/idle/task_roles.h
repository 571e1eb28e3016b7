/* Tells suspended tasks that are held up from those that wait for work. docs/tasks.md has the rules in words.
 */
#pragma once

#include "analysis/idle/rule.h"

enum {
    TASK_CROWD = 100, /* so many tasks in one place, on average, are worth a word if they may be stuck */
};

/* The first rule that applies, of which there always is one. `user_rules` may be NULL. A rule with
 * DOUBT_STUCK does not apply to a crowd. */
const Rule *task_rule_for(const TasksSample *sample, bool is_crowd, const UserRules *user_rules);

/* Each language's rules for its tasks, in its family's file. They may set what is about the wait, `frames`,
 * `without` and `test`, whose Case has only a stack and a wait. */
extern const Rule asyncio_rules[], goroutine_rules[];
