/* A query's waits, merged where they differ only in the thread, the holder or deep in the kernel. */
#pragma once

#include "analysis/query.h"
#include "analysis/ranking.h"

typedef struct {
    const Stack *stack;
    WaitKind kind;
    const char *syscall;
    bool idle;
    Times times;
    GPtrArray *rows; /* of Row */
} WaitGroup;

typedef enum {
    WAITS_BY_RESOURCE,
    WAITS_BY_SITE, /* also merges the resources that each have a small part of one call site's time */
} WaitGrouping;

/* Of WaitGroup, longest first. */
GPtrArray *waits_group(const Query *query, WaitGrouping grouping);

/* The group's time, by interned text or by Thread. Empty text is left out. */
Ranking wait_group_resources(const WaitGroup *group);
Ranking wait_group_wchans(const WaitGroup *group);
Ranking wait_group_kernel_waits(const WaitGroup *group);
Ranking wait_group_threads(const WaitGroup *group);
