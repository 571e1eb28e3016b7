/* What one of another process's descriptors is, right now. It is never opened, and no file system is asked
 * for fresh attributes, so a hung NFS or FUSE server cannot hang us too. */
#pragma once

#include "recording/event.h"

#include <limits.h>
#include <sys/types.h>

typedef enum {
    DESCRIPTOR_FILE,
    DESCRIPTOR_PIPE, /* or FIFO */
    DESCRIPTOR_SOCKET,
    DESCRIPTOR_TERMINAL,
    DESCRIPTOR_DEVICE,
    DESCRIPTOR_ANONYMOUS, /* named for its type: "eventfd", "timerfd", "inotify" */
} DescriptorType;

typedef struct {
    DescriptorType type;
    uint64_t inode; /* of a pipe or socket */
    char name[PATH_MAX];
} Descriptor;

/* Descriptors are looked up by TID, since the first thread of a process may have exited. */
bool descriptor_identify(pid_t tid, int number, Descriptor *descriptor);

/* Cheaper, for a descriptor that is known to be a file. NULL if it is not open. */
char *descriptor_path(pid_t tid, int number);

/* The kind of a wait to read or write it. */
WaitKind descriptor_wait_kind(const Descriptor *descriptor);
