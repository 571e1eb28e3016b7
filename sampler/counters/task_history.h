/* Who the counted threads are and what code they have mapped, as of the latest record. So a sample gets the
 * right names even if its process has called exec or exited long before. */
#pragma once

#include "sampler/counters/records.h"
#include "sampler/naming/namer.h"
#include "unwind/target/address_space.h"

typedef struct TaskHistory TaskHistory;

/* One thread of one program. */
typedef struct Task Task;

/* See module_cache_keep_descriptors. */
TaskHistory *task_history_new(bool keeps_descriptors);

/* Every task must have been released. Stacks that were walked in its address spaces are then void. */
void task_history_free(TaskHistory *history);

/* Frees the modules that no task needs any more, with the names that `namer` has for them. */
void task_history_evict_modules(TaskHistory *history, Namer *namer);

/* Ignores samples and readings. */
void task_history_follow(TaskHistory *history, const KernelRecord *record);

/* Asks /proc about a thread that is new to it. The caller releases the task. */
Task *task_history_task(TaskHistory *history, pid_t pid, pid_t tid);

/* The code of the thread's process, or NULL. Valid until the next record is followed. */
AddressSpace *task_history_space(TaskHistory *history, pid_t pid, pid_t tid);

/* Stands for whichever threads of the task's process, or of any process if that is NULL. */
Task *task_new_unknown(const Task *sibling);

void task_release(Task *task);

/* Defines it if it is new or renamed, or has not been defined in this `epoch`, which counts from 1. */
ThreadId task_id(Task *task, ThreadIds *thread_ids, unsigned epoch);
