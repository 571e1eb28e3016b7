/* A snapshot of one network namespace's sockets of one family, and what it says about a connection. It
 * touches nothing but the data that it is given. */
#pragma once

#include <glib.h>
#include <netinet/in.h>
#include <stdbool.h>

typedef enum {
    SOCKET_TCP,
    SOCKET_UDP,
    SOCKET_UNIX,
    SOCKET_FAMILY_COUNT,
} SocketFamily;

/* "tcp", "udp" or "unix": also the name of its file in /proc/net. */
const char *socket_family_name(SocketFamily family);

typedef struct {
    struct in6_addr host; /* an IPv4 address is mapped, so that both ends of a dual-stack connection agree */
    uint32_t port;
} Endpoint;

/* `host` is 4 or 16 bytes in network order. */
Endpoint endpoint_of(const void *host, size_t size, unsigned port);

typedef struct {
    uint64_t inode; /* 0 for a connection that has not been accepted */
    bool listening;
    Endpoint local;
    Endpoint remote;
    /* Of a unix socket: */
    const char *path;
    uint64_t peer;
} SocketEntry;

typedef struct SocketTable SocketTable;
SocketTable *socket_table_new(SocketFamily family);
void socket_table_free(SocketTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SocketTable, socket_table_free)

void socket_table_add(SocketTable *table, const SocketEntry *entry);

unsigned socket_table_size(const SocketTable *table);

/* Notes that a unix socket has connected to `listener`, which has yet to accept. */
void socket_table_add_waiting(SocketTable *table, uint64_t client, uint64_t listener);

/* Adds one line of the family's /proc/net file. A heading or a damaged line adds nothing. */
void socket_table_add_line(SocketTable *table, const char *line);

typedef struct {
    /* "tcp 10.0.0.1 -> 10.0.0.2:80". A client's own port is left out, since every connection has another. */
    char *text;
    char *service;      /* of an inbound connection: the text of its listener */
    uint32_t flags;     /* WAIT_LISTENING, WAIT_INBOUND or WAIT_OUTBOUND */
    uint64_t peer;      /* the inode of the other end, if that is in this namespace and accepted */
    uint64_t listener;  /* the inode of the one local listener that an outbound connection leads to */
    Endpoint client;    /* of a TCP or UDP connection */
    Endpoint server;    /* also of a listener */
    uint64_t namespace; /* set by socket_cache_describe */
    bool is_unknown;    /* the socket was not found, and `text` is only its protocol */
    bool is_from_proc;  /* sock_diag could not be used */
    bool settled;       /* a later snapshot will say the same */
} Connection;

void connection_clear(Connection *connection);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Connection, connection_clear)

/* False if the table lacks the socket. `destination` is the path that a unix socket is connecting to, or
 * NULL. */
bool socket_table_describe(const SocketTable *table, uint64_t inode, const char *destination,
                           Connection *connection);

/* A unix socket's address as text; an abstract one starts with "@". */
char *socket_path_text(const char *bytes, size_t size);
