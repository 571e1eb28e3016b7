/* For how long each process was looked at, for samples that are taken of a whole process at once. */
#pragma once

#include "analysis/query/query.h"

typedef struct {
    bool is_kept; /* by the filter */
    uint64_t watched_ns;
    uint64_t latest_ns;
    guint looks;
} WatchedProcess;

/* By ProcessId, with no looks yet. The caller frees. */
WatchedProcess *watched_processes_new(const Query *query);

/* Counts a sample that stands for `length_ns` before `time_ns`. Returns how much of that the query keeps. */
uint64_t watched_process_add(WatchedProcess *process, const Query *query, uint64_t time_ns,
                             uint64_t length_ns);
