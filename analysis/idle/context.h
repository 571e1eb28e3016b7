/* Settles a rule's Doubt by what the rest of the process does, and by the work that is pending for it. */
#pragma once

#include "analysis/idle/rule.h"

/* The first rule that applies, with its doubt unsettled; NULL if none does. */
typedef const Rule *RuleFinder(void *data, const Thread *thread, const Stack *stack, const Wait *wait);

/* Works a process out when first asked. */
typedef struct Contexts Contexts;

Contexts *contexts_new(const Profile *profile, History *history, RuleFinder *find, void *data);
void contexts_free(Contexts *contexts);

/* The role of a wait to which `rule` applies. */
Role contexts_settle(Contexts *contexts, const Rule *rule, const Thread *thread, const Stack *stack);

bool contexts_serves(Contexts *contexts, const Process *process);
