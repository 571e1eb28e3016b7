/* Finds a new TCP connection without a dump, which walks the kernel's whole hash table however few sockets
 * there are. connect() gives each connection to a server a port a little above the one before, so the next
 * ports on recent routes are looked up one by one. Only a socket with the right inode counts as found. */
#pragma once

#include "sampler/cause/net/socket_table.h"

/* Several threads may share it. */
typedef struct SocketRoutes SocketRoutes;
SocketRoutes *socket_routes_new(void);
void socket_routes_free(SocketRoutes *routes);

/* Tells of a TCP connection that a dump has just shown in this network namespace. */
void socket_routes_learn(SocketRoutes *routes, uint64_t namespace, const Connection *connection);

/* Replaces `*connection` if it finds the socket. `tid` is any thread in the namespace. */
bool socket_routes_find(SocketRoutes *routes, uint64_t namespace, pid_t tid, uint64_t inode,
                        Connection *connection);
