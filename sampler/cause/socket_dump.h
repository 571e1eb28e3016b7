/* Asks the kernel for the sockets in a thread's network namespace. */
#pragma once

#include "sampler/cause/socket_table.h"

/* Uses sock_diag where it can. Another namespace needs root for that, and is otherwise read from /proc, which
 * is slower and does not know the peers of unix sockets. NULL if it takes more than `longest_ns` of CPU time.
 */
SocketTable *socket_dump(pid_t tid, SocketFamily family, uint64_t longest_ns);
