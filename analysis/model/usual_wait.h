/* A thread that has just woken no longer shows what it waited for. The other waits at its call site do. */
#pragma once

#include "analysis/model/profile.h"

/* Takes note of a sample's wait, and returns it. In place of NULL it returns the usual one, which later
 * samples may still change. */
const Wait *usual_wait_settle(Profile *profile, const Stack *stack, const Wait *wait);

/* What the waits at this stack have in common, with no holder. NULL if nothing waited there. */
const Wait *stack_usual_wait(const Stack *stack);
