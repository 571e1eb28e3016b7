/* What one of another process's descriptors is, right now. It is never opened, and no file system is asked
 * for fresh attributes, so a hung NFS or FUSE server cannot hang us too. Descriptors are looked up by TID,
 * since the first thread of a process may have exited. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef enum {
    DESCRIPTOR_CLOSED, /* or hidden from this user */
    DESCRIPTOR_FILE,
    DESCRIPTOR_PIPE, /* or FIFO */
    DESCRIPTOR_SOCKET,
    DESCRIPTOR_TERMINAL,
    DESCRIPTOR_DEVICE,
    DESCRIPTOR_PROCESS,   /* a pidfd */
    DESCRIPTOR_ANONYMOUS, /* an eventfd, timerfd, inotify and the like */
} DescriptorType;

typedef struct {
    int number;
    DescriptorType type;
    char *link;     /* a path, "pipe:[123]", "anon_inode:[eventfd]" */
    dev_t device;   /* of a path */
    uint64_t inode; /* of a path, pipe or socket */
    uint64_t size;  /* of a file, as last known */
} Descriptor;

/* One descriptor of one process. */
typedef struct {
    pid_t pid;
    int number;
} Opening;

/* For a hash table with direct keys. */
static inline uint64_t opening_key(Opening opening)
{
    return (uint64_t)opening.pid << 32 | (uint32_t)opening.number;
}

Descriptor descriptor_identify(pid_t tid, int number);
/* Cheaper where only sockets matter. Anything else has its link, and the type of a closed one. */
Descriptor descriptor_identify_socket(pid_t tid, int number);
/* For a socket that is known only by its inode. */
Descriptor descriptor_of_socket(uint64_t inode);
Descriptor descriptor_copy(const Descriptor *descriptor);
void descriptor_clear(Descriptor *descriptor);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Descriptor, descriptor_clear)

/* For an anonymous one, whose link does not have it. 0 if it is closed. */
uint64_t descriptor_inode(pid_t tid, int number);

/* Only the link, which is cheaper. NULL if it is closed. */
char *descriptor_link(pid_t tid, int number);

/* Whether the descriptor `number` of `tid` is open on the same file, pipe or socket as `descriptor`. */
bool descriptor_is_same(const Descriptor *descriptor, pid_t tid, int number);

bool descriptor_is_open_for(pid_t tid, int number, bool writing);

/* The path, or "eventfd" and the like. */
char *descriptor_name(const Descriptor *descriptor);

/* The text of its fdinfo file, or NULL. */
char *descriptor_info(pid_t tid, int number);

/* The kernel's name for a socket's protocol, such as "TCPv6" or "UNIX-STREAM". Empty if it is closed. */
void descriptor_protocol(pid_t tid, int number, char *name, size_t size);
