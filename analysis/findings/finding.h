/* One thing that the reader should know first. render/finding_text.h has the words. */
#pragma once

#include "analysis/blame/deadlocks.h"
#include "analysis/blame/holders.h"
#include "analysis/blame/root_causes.h"
#include "analysis/tables/backlogs.h"
#include "analysis/tables/task_groups.h"

typedef enum {
    FINDING_DEADLOCK,
    FINDING_CPU,       /* short of it, or throttled */
    FINDING_WAIT,      /* `group` waits; `holding` is set if its holders were followed */
    FINDING_HOLDER,    /* what the holder of the previous finding's lock does: `holding` */
    FINDING_COMPUTING, /* `group` is a program's, and most is in `hot_spot` */
    FINDING_CHAIN,     /* `group` waits for other processes: the first `count` links of `holding` */
    FINDING_BACKLOG,
    FINDING_TASKS,      /* `tasks` are held up, or leak */
    FINDING_LIBUV_POOL, /* its `count` threads were all busy for at least `ns`; `row` is their largest job */
    FINDING_PARKED,
    FINDING_NONE, /* `ns` is the busiest thread's work; `group` is of parked threads worth a word, or NULL
                   */
} FindingType;

typedef struct {
    FindingType type;
    guint count; /* also the deadlocks that were found */
    uint64_t ns;
    uint64_t whole_ns; /* what its share is of */
    uint64_t own_ns;   /* that the threads of `group` spent there themselves; throttled, for FINDING_CPU */
    Row row;           /* who and where, as far as it is about one place */
    const Group *group;
    const Group *hot_spot;
    const Holding *holding;
    const Deadlock *deadlock;
    Backlog backlog;
    TaskGroup tasks;     /* for FINDING_NONE, parked ones that are worth a word; else zeroed */
    bool is_peer;        /* a FINDING_HOLDER is about the other end of a socket */
    bool of_elapsed;     /* `ns` is part of a command's elapsed time */
    bool is_whole_pool;  /* no thread like those of `group` does anything else */
    bool has_queue;      /* connections or requests wait for one of them meanwhile */
    bool is_stuck;       /* they never left the wait, and requests went unanswered meanwhile */
    bool never_woke;     /* none of them ran at all */
    bool lacks_cpu;      /* much of what is called computing was waiting for a CPU */
    bool hides_tasks;    /* the threads serve tasks, whose waits do not show */
    bool hides_requests; /* a loop's upstream looks at rest, and its clients' requests do not show */
    bool is_unexplained; /* no thread accounts for the backlog */
} Finding;
