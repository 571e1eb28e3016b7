/* Merges a query's rows into the entries that a reader wants ranked. */
#pragma once

#include "analysis/query/row_traits.h"

typedef struct {
    const Row *typical; /* the heaviest row of the heaviest stack */
    Times times;
    GPtrArray *rows;
} Group;

/* Waits are always merged where they differ only in the thread, the holder or the kernel's frames. */
typedef enum {
    MERGE_EQUAL,     /* the same lines, system call and resource */
    MERGE_RESOURCES, /* also the resources that each have a small part of one stack's time */
    MERGE_CALLERS, /* also the stacks through one line that have its nearest callers in common, or little time
                    */
} Merging;

/* Each returns Groups, longest first. The first takes the rows that wait, the others those that do not. */
GPtrArray *groups_of_waits(const GPtrArray *rows, Merging merging);
GPtrArray *groups_of_running_stacks(const GPtrArray *rows);

/* The rows that wait, by the program's own line, whatever its callers. A lock that has much of all the time
 * on locks is one group, wherever it is taken. */
GPtrArray *groups_of_causes(const GPtrArray *rows);

/* The rows that wait, by kernel function, program and system call. */
GPtrArray *groups_of_kernel_waits(const GPtrArray *rows);

/* By the program's own innermost function and the library function that it called. */
GPtrArray *groups_of_hot_spots(const GPtrArray *rows);

/* The rows that do not wait, by program; but a process with `own_ns` or more stands alone. */
GPtrArray *groups_of_programs(const GPtrArray *rows, uint64_t own_ns);

/* How many frames of the typical stack, from the program's own code outwards, nearly all of the time shares.
 */
uint32_t group_common_depth(const Group *group);

/* The sum over its rows; read it with wait_count_number. */
WaitCount group_wait_count(const Group *group);

/* The wait of the group that names a holder for longest, or NULL. */
const Wait *group_holder(const Group *group);

/* Whether most of the time is on the typical stack's line of the program's own code. */
bool group_has_common_line(const Group *group);

/* Whether it is of threads that a stop or the GIL caught in different places, so that none is typical. */
bool group_is_all_over(const Group *group);
