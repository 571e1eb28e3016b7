/* Gives processes and threads their ids, including outsiders that are known only as holders. */
#pragma once

#include "sampler/cause/common/cause.h"
#include "sampler/naming/intern.h"

typedef struct ThreadIds ThreadIds;

ThreadIds *thread_ids_new(Interner *interner);
void thread_ids_free(ThreadIds *thread_ids);

/* Unless `is_new`, these rename the one that has the PID or TID now. They ignore the ids that they are given.
 */
void thread_ids_process(ThreadIds *thread_ids, ProcessEvent process, bool is_new);
void thread_ids_thread(ThreadIds *thread_ids, pid_t pid, ThreadEvent thread, bool is_new);

/* Forgets the thread, since its TID may be reused. */
void thread_ids_thread_ended(ThreadIds *thread_ids, pid_t tid);
void thread_ids_process_ended(ThreadIds *thread_ids, pid_t pid);

ThreadId thread_ids_find(const ThreadIds *thread_ids, pid_t tid);
ProcessId thread_ids_find_process(const ThreadIds *thread_ids, pid_t pid);

typedef struct {
    ProcessId id;
    pid_t pid;
    pid_t tid; /* of one of its living threads */
} LivingProcess;

/* Of LivingProcess, by PID: the profiled ones, without kernel threads. */
GArray *thread_ids_living_processes(const ThreadIds *thread_ids);

/* The title of the living process that has the PID, or empty. Valid until the next change. */
const char *thread_ids_title(const ThreadIds *thread_ids, pid_t pid);

/* For a process or a thread that will have no samples, and is not looked up here. An `id` of 0 defines a new
 * one, and another renames it. The id that they return ends with the segment. */
ProcessId thread_ids_unsampled_process(ThreadIds *thread_ids, ProcessEvent process);
ThreadId thread_ids_unsampled_thread(ThreadIds *thread_ids, ThreadEvent thread);

/* 0 if the cause has no holder. */
ThreadId thread_ids_holder(ThreadIds *thread_ids, const Cause *cause, bool *is_outside);

/* Begins again at id 1, and sends the living threads and their processes with their new ids. */
void thread_ids_restart(ThreadIds *thread_ids);
