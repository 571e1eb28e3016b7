/* Looks at all sockets of a process for what is pending on them. It belongs to the slow half of the finder.
 */
#pragma once

#include "base/budget.h"
#include "sampler/cause/common/cause.h"

typedef struct {
    BacklogEvent event; /* without its ids and times */
    Cause cause;        /* only the resource and the holder */
} FoundBacklog;

/* Of FoundBacklog, one for each type and resource; empty if nothing is pending. NULL if the process's sockets
 * cannot be seen, or `budget` is spent. `tid` is any living thread of it. */
GArray *backlog_search(CauseFinder *finder, Budget *budget, pid_t pid, pid_t tid);
