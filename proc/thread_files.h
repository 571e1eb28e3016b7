/* One thread's files in /proc. Reading an open one is several times cheaper than opening it, so one that is
 * read again stays open while descriptors last. A failed read means that the thread has gone, or that we may
 * not look. */
#pragma once

#include "base/fd.h"
#include "proc/parsers.h"

typedef enum {
    FILE_SCHEDSTAT,
    FILE_STAT,
    FILE_SYSCALL, /* only for current_call.c, which knows when that is safe */
    FILE_WCHAN,
    FILE_STACK,
    FILE_STATUS,
    FILE_IO,
    FILE_COUNT,
} ThreadFile;

typedef struct ThreadFiles ThreadFiles;
struct ThreadFiles {
    /* Every read goes through this, so that a test can script a thread. */
    bool (*read)(ThreadFiles *files, ThreadFile file, char *text, size_t size);
    pid_t pid;
    pid_t tid;
    Fd fds[FILE_COUNT];
    bool was_read[FILE_COUNT]; /* an open one holds a page of the kernel's, and most of a sleeper's are read
                                  once */
    long *spare_descriptors;   /* shared by all threads */
};

typedef struct {
    uint64_t voluntary;
    uint64_t involuntary;
} Switches;

ThreadFiles thread_files_init(pid_t pid, pid_t tid, long *spare_descriptors);
void thread_files_close(ThreadFiles *files);

/* Closes all that a sleeping thread does not need. */
void thread_files_trim(ThreadFiles *files);

static inline bool thread_files_read(ThreadFiles *files, ThreadFile file, char *text, size_t size)
{
    return files->read(files, file, text, size);
}

/* All zeros where the kernel has no such file, as from one that keeps no statistics. */
bool thread_files_schedstat(ThreadFiles *files, ProcSchedstat *schedstat);

bool thread_files_stat(ThreadFiles *files, ProcStat *stat);
bool thread_files_switches(ThreadFiles *files, Switches *switches);

/* What it has had fetched from storage, read-ahead included. */
bool thread_files_read_bytes(ThreadFiles *files, uint64_t *bytes);
