/* Looks at each process's suspended tasks a few times a second, or as often as a small share of a CPU allows.
 */
#pragma once

#include "sampler/tasks/task_table.h"

typedef struct {
    double share;       /* of a CPU */
    size_t most_slots;  /* of one look */
    double savings_ns;  /* of CPU time; negative after an overrun, which has to be earned back */
    uint64_t earned_ns; /* when they were last added to */
    uint64_t due_ns;
    uint64_t since_ns;  /* no look stands for earlier time */
    guint next_process; /* where the last round ran out of budget */
} TaskLooks;

/* `max_cpu` is wallprof's limit, as a share of a CPU, or 0. A snapshot has only its last look. */
TaskLooks task_looks_start(double max_cpu, bool is_snapshot, uint64_t now_ns);

/* After every tick. */
void task_looks_advance(TaskLooks *looks, TaskTable *table, uint64_t now_ns);

/* After the last tick. It accounts for the time since each process's last look. */
void task_looks_finish(TaskLooks *looks, TaskTable *table, uint64_t end_ns);
