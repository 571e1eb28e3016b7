/* Which profiled thread was last seen waiting for requests on a socket, and so serves its clients. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

typedef struct SocketThreads SocketThreads;
SocketThreads *socket_threads_new(void);
void socket_threads_free(SocketThreads *threads);

/* Begins a new list of the sockets that the thread waits on, in place of its last. */
void socket_threads_begin(SocketThreads *threads, pid_t tid);
void socket_threads_add(SocketThreads *threads, pid_t pid, pid_t tid, uint64_t inode);

/* The living thread of `pid` that has the socket in its list. 0 if none has, or several have had it. */
pid_t socket_threads_find(const SocketThreads *threads, pid_t pid, uint64_t inode);
