/* Shares a thread's waits among its call sites. Each wait that a tick saw counts as one. Those that fell
 * between ticks are given to the seen ones that the evidence says they are like, or to none. docs/time.md has
 * the rules. */
#pragma once

#include "analysis/model/timeline.h"

/* As timeline_walk, but the spans have their `waits`. */
void wait_shares_walk(const Profile *profile, const Thread *thread, Range range, SpanVisitor *visit,
                      void *context);
