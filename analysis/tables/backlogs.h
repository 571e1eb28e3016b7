/* What was pending on each process's sockets: connections that await an upstream, queued or unread requests,
 * data that could not be sent. */
#pragma once

#include "analysis/query/query.h"

/* Means and shares are of `watched_ns`. */
typedef struct {
    const Process *process;
    BacklogType type;
    const char *resource; /* the same pointer as in a Wait on it; empty for BACKLOG_NONE */
    const Thread *holder; /* of the process at the other end, if that was always the same; else NULL */
    double mean_count;
    uint64_t most_count;
    uint32_t limit;
    uint64_t longest_ns; /* 0 if unknown */
    double share;        /* in which any was pending; for BACKLOG_NONE, in which nothing at all was */
    double full_share;   /* in which an accept queue was full */
    double aged_share;   /* in which the oldest was at least half way to being a slow request */
    uint64_t watched_ns; /* the time in the query's range for which the process was looked at */
} Backlog;

/* Of Backlog, one for each process, type and resource, the highest mean first. Only the range and the filters
 * on processes and threads apply. A process that has none, not even BACKLOG_NONE, was not looked at. */
GArray *backlogs_of(const Query *query);

/* "replies", "accepts". */
const char *backlog_type_name(BacklogType type);
