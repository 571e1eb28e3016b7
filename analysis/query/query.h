/* A profile's time, settled and filtered. Every view and export reads it from here, so their numbers agree:
 * the rows, the threads and the timelines each add up to `times`.
 *
 * If the filter names an event, each "time" here and in all that is made from here is a number of events,
 * which stands in the place of the running time. Only ranges are still on the clock. */
#pragma once

#include "analysis/idle/roles.h"
#include "analysis/model/counter.h"
#include "analysis/query/filter.h"

/* All the time that one thread spent in one place. Rows are most of a long report's memory. */
typedef struct {
    const Thread *thread;
    const Stack *stack; /* NULL for time with no stack */
    const Stack *kernel_stack;
    const Wait *wait; /* NULL if it was running or preempted; else it was blocked or just woken */
    Times times;
    uint64_t samples : 40; /* shares a word with the next three */
    Role role : 8;
    bool is_charged;   /* see blame/root_causes.c */
    bool is_rolled_up; /* see tables/digest.h */
    WaitCount *waits;  /* NULL in a row with no waits of its own; see row_waits */
} Row;

static inline WaitCount row_waits(const Row *row)
{
    return row->waits ? *row->waits : (WaitCount){0};
}

typedef struct {
    const Thread *thread;
    Times times;
    uint64_t role_ns[ROLE_COUNT];
    uint64_t throttled_ns; /* runnable while its cgroup was over the CPU quota */
    double kernel_share;   /* of its running time; negative if unknown */
    Role role;             /* ROLE_ACTIVE unless nine tenths of its time has other roles */
    GPtrArray *rows;
} ThreadTotal;

typedef struct {
    const Profile *profile;
    const Filter *filter;
    const Counter *counter; /* NULL unless the filter names an event */
    Range range;
    Times times;
    uint64_t active_ns; /* in rows of ROLE_ACTIVE */

    guint active_threads;
    guint background_threads;
    GPtrArray *rows;    /* of Row, each with some time; by thread, then by first appearance */
    GPtrArray *threads; /* of ThreadTotal, each with some time; in order of appearance */
    RoleJudge *judge;
    Arena row_storage;
    Arena count_storage;  /* apart, since few passes over the rows read their counts */
    Filter strict_filter; /* a shallow copy without `loose_focus`, for `filter` to point to */
} Query;

/* The profile and the filter must outlive the query, and get no changes meanwhile. The profile must have
 * any event that the filter names. */
Query *query_new(const Profile *profile, const Filter *filter);
void query_free(Query *query);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Query, query_free)

/* The length of its range, less pauses and the gaps in a watch's folder: what a mean over time is of. */
uint64_t query_sampled_ns(const Query *query);

/* Whether a view should keep idle rows out of its ranking: the user did not ask for them, and some thread did
 * something else. Exports never fold. */
bool query_folds_idle(const Query *query);
bool query_folds(const Query *query, const Row *row);

/* What a view's percentages are of: the wall time, less the waits of threads that are not active. All
 * of it if idle rows are not folded, or if nothing else would be left. */
Times query_active_times(const Query *query);
bool query_counts_as_active(const Query *query, const ThreadTotal *thread, const Row *row);

/* The waits of its rows that are the same thread in the same place as one of `places`, which need not be rows
 * of its own. */
WaitCount query_wait_count_at(const Query *query, const GPtrArray *places);

typedef void TimelineVisitor(const Span *span, const Row *row, void *context);

/* Visits the thread's spans that pass the filter, oldest first, each with the row that it is part of. */
void query_walk_timeline(const Query *query, const ThreadTotal *thread, TimelineVisitor *visit,
                         void *context);
