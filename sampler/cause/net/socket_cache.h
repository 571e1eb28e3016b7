/* Describes sockets from snapshots, and takes a new snapshot only when it must and the budget allows. */
#pragma once

#include "base/budget.h"
#include "proc/descriptor.h"
#include "sampler/cause/net/socket_dump.h"
#include "sampler/cause/net/socket_routes.h"

typedef struct SocketCache SocketCache;

/* The server ports of the latest new connections. Among many sockets, the next one is sought there first. The
 * caches of several threads may share it. */
typedef struct BusyPorts {
    _Atomic uint16_t ports[SOCKET_PORTS];
    _Atomic unsigned next;
} BusyPorts;

/* A snapshot that takes more than `longest_ns` is abandoned. */
SocketCache *socket_cache_new(Budget budget, uint64_t longest_ns, BusyPorts *busy, SocketRoutes *routes);
void socket_cache_free(SocketCache *cache);

/* What has to be noted about a socket while it is certain to be open. */
typedef struct {
    int number;
    uint64_t inode;
    SocketFamily family; /* SOCKET_FAMILY_COUNT for any other */
    char protocol[32];   /* "tcp", "netlink" */
} SocketId;

SocketId socket_id_of(pid_t tid, const Descriptor *socket);

/* The text is only the protocol's name if the socket is not found. False if there was no time to look. */
bool socket_cache_describe(SocketCache *cache, pid_t tid, const SocketId *socket, const char *destination,
                           Connection *connection);

/* The same for one of many sockets: it takes no new snapshot only to see whether that has been accepted. */
bool socket_cache_describe_roughly(SocketCache *cache, pid_t tid, const SocketId *socket,
                                   Connection *connection);
