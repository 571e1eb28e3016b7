/* From a blocked thread to the kind of its wait, the resource and the holder. It only reads: it never stops,
 * signals or connects to anything. What it cannot know it leaves empty.
 *
 * The work has two halves, so that the tick never waits for a search. `cause_find` and `cause_refresh` run on
 * the tick and read what will not last. `cause_complete` runs later, on another thread, and may be slow. */
#pragma once

#include "sampler/cause/common/cause.h"

/* The caches of both halves. Each half may run on one thread. */
CauseFinder *cause_finder_new(void);
void cause_finder_free(CauseFinder *finder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CauseFinder, cause_finder_free)

/* Some tens of microseconds, and within a budget some hundreds for a new socket. The answer holds only if the
 * thread has not run meanwhile; the caller checks. */
Cause cause_find(CauseFinder *finder, const Waiter *waiter);

/* For every tick on which the thread has not run: a lock can change hands, and a child can exec, without
 * waking it. True if `cause` should be completed and recorded again. Free for a cause that cannot change. */
bool cause_refresh(CauseFinder *finder, const Waiter *waiter, Cause *cause, uint64_t now_ns);

void cause_complete(CauseFinder *finder, Cause *cause);

/* After that, for a holder that is not profiled: its own wait, which has no `event` if it is unknown. */
Cause cause_of_holder(CauseFinder *finder, const Cause *cause);
