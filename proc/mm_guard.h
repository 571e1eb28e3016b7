/* Reads the files that take a process's mmap lock: mem, maps, pagemap and cmdline. The kernel has no way to
 * try that lock, and a thread for every read would cost more than the read. So reads are direct until one has
 * slept, and then go through a worker for fifty times as long as it did. */
#pragma once

#include "base/budget.h"
#include "base/fd.h"
#include "proc/worker.h"

/* A read that was given up, and goes on. */
typedef struct {
    Worker *worker; /* NULL if there is none */
    struct MmRead *job;
} LateRead;

/* For one process, on one thread. It may start zeroed. */
typedef struct {
    Budget *patience;          /* for waiting on workers; if NULL, each read gets a tenth of a second */
    bool is_on_trial;          /* the next read goes through a worker, as the lock may be held already */
    uint64_t guarded_until_ns; /* and so does every read until then */
    unsigned refusals;         /* reads that were given up, or not tried */
    LateRead stuck;            /* no other read is tried until it is done, but for the maps */
    LateRead maps; /* its result is still of use: where the lock is seldom free, there is no other */
    long sleeps;   /* of the calling thread, at `sleeps_read_ns` */
    uint64_t sleeps_read_ns;
} MmGuard;

void mm_guard_clear(MmGuard *guard);

/* For when something shows that the lock is in demand. */
void mm_guard_tighten(MmGuard *guard, uint64_t duration_ns);

/* Whether reads go through a worker now, and whether one has yet to come back. */
bool mm_guard_is_tight(const MmGuard *guard);
bool mm_guard_is_stuck(MmGuard *guard);

/* As pread, and as fd_read_file for at most `limit` bytes. A refusal fails with EAGAIN. For a file, `guard`
 * may be NULL where a process is seldom read. */
ssize_t mm_guard_pread(MmGuard *guard, Fd fd, void *bytes, size_t size, uint64_t offset);
char *mm_guard_read_file(MmGuard *guard, ShortPath path, size_t limit, size_t *size);

/* As process_read of "cmdline". `guard` may be NULL. */
ssize_t mm_guard_read_arguments(MmGuard *guard, pid_t tid, char *text, size_t size);

/* The text of its maps, or NULL. `guard` may be NULL. */
char *mm_guard_read_maps(MmGuard *guard, pid_t pid, pid_t tid);
