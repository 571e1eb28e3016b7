/* Waits for flock, POSIX and open-file-description locks, and a process that holds one in the way. */
#pragma once

#include "proc/descriptor.h"
#include "proc/lock_list.h"
#include "sampler/cause/common/inquiry.h"

void file_locks_flock(const Inquiry *inquiry);
void file_locks_fcntl(const Inquiry *inquiry);

typedef struct {
    Descriptor file; /* the waiter's */
    FileLock wanted;
    uint64_t runs; /* of the waiter, when it was seen */
} FileLockWait;

/* Who stands in the way, among those lately seen at the file. That is cheap. It has no PID if none does. */
Opening file_locks_recent_holder(CauseFinder *finder, const FileLockWait *wait);

/* The same, given the conflicts in /proc/locks. It counts as lately seen from then on. */
Opening file_locks_listed_holder(const Completion *completion, const FileLockWait *wait, const GArray *locks);
