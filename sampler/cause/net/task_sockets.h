/* The sockets that suspended tasks wait on, which no thread's system call shows. */
#pragma once

#include "sampler/cause/common/inquiry.h"
#include "sampler/cause/net/socket_cache.h"

/* Some tasks that wait for the same thing. */
typedef struct {
    Cause cause;
    SocketId socket; /* its inode is 0 unless they wait on one */
    uint64_t seen;
    uint64_t newcomers;
} TaskWaiters;

/* On the tick. Gives the cause the kind of the descriptor, and its name unless it is a socket. */
void task_waiters_identify(TaskWaiters *waiters, pid_t tid, int descriptor);

/* Later, for an array of TaskWaiters. Describes each socket, makes one of those with the same resource and
 * flags, and finds the local process at their other end. */
void task_waiters_complete(CauseFinder *finder, pid_t pid, pid_t tid, GArray *all);
