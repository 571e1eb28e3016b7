/* Waits on a socket, and the local process at its other end. */
#pragma once

#include "proc/descriptor.h"
#include "sampler/cause/common/inquiry.h"
#include "sampler/cause/net/socket_cache.h"

void network_wait(const Inquiry *inquiry, const Descriptor *socket);

void network_connect(const Inquiry *inquiry);

/* The process at the other end of the waiter's `socket`, or 0. If `one_of_several` connections to
 * that listener is meant, it must be known to serve them all. */
pid_t network_find_other_end(const Completion *completion, const SocketId *socket,
                             const Connection *connection, bool one_of_several);

/* Makes the process at the other end the holder, by the thread that serves the connection if that is known.
 */
void network_set_holder(const Completion *completion, pid_t pid, const Connection *connection);
