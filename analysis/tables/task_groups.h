/* Suspended tasks, such as goroutines, grouped by process, stack, creator and wait. Their time is no
 * thread's. */
#pragma once

#include "analysis/query/query.h"

/* Of a group's tasks, the share that must wait for one object for the group to be said to. */
#define TASK_NEARLY_ALL 0.9

/* Means and shares are of `watched_ns`. */
typedef struct {
    const Process *process;
    const char *language;
    const Stack *stack;
    const Stack *creator; /* NULL if unknown */
    const Wait *wait;     /* the longest of its waits, which may differ in a bare address and the holder */
    const char *resource; /* the one that nearly all of them wait for; else empty */
    Role role;
    const char *rule; /* that gave the role */

    uint64_t ns; /* summed over tasks */
    double mean_count;
    uint64_t most_count;
    bool is_estimate;    /* some look read only a part of the tasks */
    double share;        /* in which there was any */
    uint64_t watched_ns; /* the time in the query's range for which the process was looked at */

    bool is_growing; /* throughout, and hardly any leave */
    uint64_t first_count;
    uint64_t last_count;
} TaskGroup;

/* Of TaskGroup: those that are active or growing, then the other roles in their order; within each, the
 * longest first. */
GArray *task_groups_of(const Query *query);

/* Whether it waits for work or a timer, and is no leak. */
bool task_group_is_idle(const TaskGroup *group);

/* Whether that process's tasks could be read at any time. */
bool profile_has_tasks_of(const Profile *profile, const Process *process);
