/* The lines of /proc/locks, which a descriptor's fdinfo repeats for its own locks. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef enum {
    FILE_LOCK_FLOCK,
    FILE_LOCK_POSIX,
    FILE_LOCK_OFD,
} FileLockType;

typedef struct {
    FileLockType type;
    bool exclusive;
    pid_t pid; /* that took it; not positive if there is none */
    dev_t device;
    uint64_t inode;
    uint64_t first; /* byte */
    uint64_t last;
} FileLock;

/* An array of the granted locks in `text` that stand in the way of `wanted`. Devices are not compared: some
 * file systems give another to stat than they do here. */
GArray *lock_list_conflicts(const char *text, const FileLock *wanted);

/* The text of /proc/locks, or empty. Reading it waits for every CPU to pass a quiet point, which can take
 * tens of milliseconds. */
char *lock_list_read(void);
