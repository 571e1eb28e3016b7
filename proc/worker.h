/* A thread for one job that may block in the kernel for ever. No signal but a fatal one ends a wait for an
 * mmap lock or a dead mount, so all that its owner can do is to stop waiting for it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Worker Worker;

/* NULL if no thread can be started. Else `free_job`, which may be NULL, is called once both the work is done
 * and the worker is released. It takes no asynchronous signal. */
Worker *worker_start(const char *name, void (*work)(void *job), void *job, GDestroyNotify free_job);

/* True once the work is done. Only then may the caller look at the job. */
bool worker_wait(Worker *worker, uint64_t timeout_ns);

/* The same for a short job. It waits up to a second longer while the worker lacks nothing but a CPU. */
bool worker_wait_unless_blocked(Worker *worker, uint64_t timeout_ns);

/* Does not wait for work that is not done. */
void worker_release(Worker *worker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Worker, worker_release)

/* Whether so many are still blocked that no more should be abandoned. */
bool workers_are_exhausted(void);
