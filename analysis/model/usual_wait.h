/* A thread that has just woken no longer shows what it waited for. This is the one place that guesses it:
 * from the thread's earlier waits at that stack, or else from those of all threads at that call site. */
#pragma once

#include "analysis/model/profile.h"

/* For a blocked or woken sample. Learns from its `wait`, which may be NULL, and returns the one to show. A
 * call site's usual wait may still change with later samples. */
const Wait *usual_wait_settle(Profile *profile, Thread *thread, const Sample *sample, const Wait *wait);

/* The call of the innermost function. Where in that function a woken thread is may be known only roughly. */
const Stack *stack_call_site(const Stack *stack);

/* What the waits at this call site have in common, with no holder. NULL if nothing waited there. */
const Wait *stack_usual_wait(const Stack *stack);

/* For Profile.own_waits. */
Registry *own_waits_new(void);
