/* Asks the kernel for the sockets in a thread's network namespace. */
#pragma once

#include "sampler/cause/net/socket_diag.h"

enum {
    SOCKET_PORTS = 4
};

/* Uses sock_diag where it can. Another namespace needs root for that, and is otherwise read from /proc, which
 * is slower and does not know the peers of unix sockets. NULL if it takes more than `longest_ns` of CPU time.
 * With `ports`, TCP sockets that have none of these SOCKET_PORTS at either end may be left out. */
SocketTable *socket_dump(pid_t tid, SocketFamily family, const uint16_t *ports, uint64_t longest_ns);
