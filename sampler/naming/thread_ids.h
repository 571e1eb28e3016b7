/* Gives processes and threads their ids, including outsiders that are known only as holders. */
#pragma once

#include "sampler/cause/common/cause.h"
#include "sampler/naming/intern.h"

typedef struct Cast Cast;

Cast *cast_new(Catalog *catalog);
void cast_free(Cast *cast);

/* Unless `is_new`, these rename the one that has the PID or TID now. They ignore the ids that they are given.
 */
void cast_process(Cast *cast, ProcessEvent process, bool is_new);
void cast_thread(Cast *cast, pid_t pid, ThreadEvent thread, bool is_new);

/* Forgets the thread, since its TID may be reused. */
void cast_thread_ended(Cast *cast, pid_t tid);

ThreadId cast_thread_id(const Cast *cast, pid_t tid);

/* The title of the living process that has the PID, or empty. Valid until the next change. */
const char *cast_title(const Cast *cast, pid_t pid);

/* For a process or a thread that will have no samples, and is not looked up here. An `id` of 0 defines a new
 * one, and another renames it. Forgetting voids the id that they return. */
ProcessId cast_unsampled_process(Cast *cast, ProcessEvent process);
ThreadId cast_unsampled_thread(Cast *cast, ThreadEvent thread);

/* 0 if the cause has no holder. */
ThreadId cast_holder(Cast *cast, const Cause *cause, bool *is_outside);

/* Keeps only the living threads and their processes, and returns the ThreadIds. */
GArray *cast_forget(Cast *cast);
