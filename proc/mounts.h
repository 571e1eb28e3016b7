/* Tells the file systems that depend on a server or a daemon, and so can stop answering. It asks them
 * nothing. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

typedef enum {
    MOUNT_UNLISTED = 1, /* as a memfd is; another mount namespace may list it */
    MOUNT_LOCAL,
    MOUNT_REMOTE,
} MountKind;

/* By the thread's mounts or else ours. */
MountKind mounts_kind_of(pid_t tid, uint64_t device);
