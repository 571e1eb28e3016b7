#include "sampler/cause/net/socket_table.h"

#include "recording/event.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>

enum {
    FIRST_AUTOMATIC_PORT = 32768,
    UNIX_ACCEPTS_CONNECTIONS = 0x10000, /* a flag in /proc/net/unix */
};

struct SocketTable {
    SocketFamily family;
    bool is_from_proc;
    GPtrArray *entries;
    GStringChunk *paths;
    GHashTable *by_inode;
    GHashTable *by_address; /* connections by both endpoints, and listeners by their own or their path */
    GHashTable *waiting;    /* client inode -> listener inode */
};

const char *socket_family_name(SocketFamily family)
{
    static const char *const names[] = {[SOCKET_TCP] = "tcp", [SOCKET_UDP] = "udp", [SOCKET_UNIX] = "unix"};
    return names[family];
}

Endpoint endpoint_of(const void *host, size_t size, unsigned port)
{
    Endpoint endpoint = {.host.s6_addr = {[10] = 0xff, [11] = 0xff}, .port = port};
    memcpy(endpoint.host.s6_addr + sizeof endpoint.host - size, host, size);
    return endpoint;
}

static unsigned address_hash(const void *key)
{
    const SocketEntry *entry = key;
    if (entry->path)
        return g_str_hash(entry->path);
    return (entry->local.port << 16 | entry->remote.port) + entry->local.host.s6_addr32[3] * 31 +
           entry->remote.host.s6_addr32[3];
}

static gboolean address_equal(const void *left, const void *right)
{
    const SocketEntry *a = left, *b = right;
    return g_strcmp0(a->path, b->path) == 0 && memcmp(&a->local, &b->local, sizeof a->local) == 0 &&
           memcmp(&a->remote, &b->remote, sizeof a->remote) == 0;
}

SocketTable *socket_table_new(SocketFamily family)
{
    SocketTable *table = g_new(SocketTable, 1);
    *table = (SocketTable){
        .family = family,
        .entries = g_ptr_array_new_with_free_func(g_free),
        .paths = g_string_chunk_new(1024),
        .by_inode = g_hash_table_new(NULL, NULL),
        .by_address = g_hash_table_new(address_hash, address_equal),
        .waiting = g_hash_table_new(NULL, NULL),
    };
    return table;
}

void socket_table_free(SocketTable *table)
{
    g_hash_table_unref(table->waiting);
    g_hash_table_unref(table->by_address);
    g_hash_table_unref(table->by_inode);
    g_string_chunk_free(table->paths);
    g_ptr_array_unref(table->entries);
    g_free(table);
}

void socket_table_add(SocketTable *table, const SocketEntry *entry)
{
    SocketEntry *kept = g_memdup2(entry, sizeof *entry);
    kept->path = entry->path ? g_string_chunk_insert_const(table->paths, entry->path) : NULL;
    if (kept->listening)
        kept->remote = (Endpoint){0};
    g_ptr_array_add(table->entries, kept);
    if (kept->inode)
        g_hash_table_insert(table->by_inode, GSIZE_TO_POINTER(kept->inode), kept);
    if (table->family == SOCKET_UNIX && !kept->listening)
        return;
    /* Of several listeners on one address, none is the one. */
    const SocketEntry *rival = g_hash_table_lookup(table->by_address, kept);
    if (rival && rival->inode != kept->inode) {
        kept = g_memdup2(kept, sizeof *kept);
        kept->inode = 0;
        g_ptr_array_add(table->entries, kept);
    }
    g_hash_table_add(table->by_address, kept);
}

unsigned socket_table_size(const SocketTable *table)
{
    return table->entries->len;
}

void socket_table_add_waiting(SocketTable *table, uint64_t client, uint64_t listener)
{
    g_hash_table_insert(table->waiting, GSIZE_TO_POINTER(client), GSIZE_TO_POINTER(listener));
}

/* The kernel prints an address as 32-bit words in its own byte order. */
static bool parse_endpoint(const char *digits, unsigned port, Endpoint *endpoint)
{
    uint32_t words[4];
    int count = sscanf(digits, "%8x%8x%8x%8x", &words[0], &words[1], &words[2], &words[3]);
    if (count != 1 && count != 4)
        return false;
    *endpoint = endpoint_of(words, count * sizeof *words, port);
    return true;
}

static void add_inet_line(SocketTable *table, const char *line)
{
    char local[33], remote[33];
    unsigned local_port, remote_port, state;
    SocketEntry entry = {0};
    if (sscanf(line, "%*u: %32[0-9A-F]:%4x %32[0-9A-F]:%4x %2x %*s %*s %*s %*s %*s %" SCNu64, local,
               &local_port, remote, &remote_port, &state, &entry.inode) != 6 ||
        state == TCP_TIME_WAIT || !parse_endpoint(local, local_port, &entry.local) ||
        !parse_endpoint(remote, remote_port, &entry.remote))
        return;
    entry.listening = remote_port == 0;
    socket_table_add(table, &entry);
}

static void add_unix_line(SocketTable *table, const char *line)
{
    unsigned flags, type;
    int end = 0;
    SocketEntry entry = {0};
    if (sscanf(line, "%*x: %*x %*x %8x %4x %*x %" SCNu64 "%n", &flags, &type, &entry.inode, &end) != 3)
        return;
    g_autofree char *path =
        line[end] == ' ' ? g_strndup(line + end + 1, strcspn(line + end + 1, "\n")) : NULL;
    entry.path = path;
    entry.listening = (flags & UNIX_ACCEPTS_CONNECTIONS) || (type == SOCK_DGRAM && path);
    socket_table_add(table, &entry);
}

void socket_table_add_line(SocketTable *table, const char *line)
{
    table->is_from_proc = true;
    if (table->family == SOCKET_UNIX)
        add_unix_line(table, line);
    else
        add_inet_line(table, line);
}

char *socket_path_text(const char *bytes, size_t size)
{
    if (size == 0 || bytes[0])
        return g_strndup(bytes, size);
    char *text = g_malloc0(size + 1);
    for (size_t i = 0; i < size; i++)
        text[i] = bytes[i] ? bytes[i] : '@';
    return text;
}

void connection_clear(Connection *connection)
{
    g_free(connection->text);
    g_free(connection->service);
    *connection = (Connection){0};
}

typedef struct {
    char text[INET6_ADDRSTRLEN + sizeof "[]:4294967295"];
} EndpointText;

static EndpointText endpoint_text(const Endpoint *endpoint, bool with_port)
{
    bool v4 = IN6_IS_ADDR_V4MAPPED(&endpoint->host);
    char host[INET6_ADDRSTRLEN];
    inet_ntop(v4 ? AF_INET : AF_INET6, endpoint->host.s6_addr + (v4 ? 12 : 0), host, sizeof host);
    EndpointText result;
    int length = snprintf(result.text, sizeof result.text, v4 ? "%s" : "[%s]", host);
    if (with_port)
        snprintf(result.text + length, sizeof result.text - length, ":%u", endpoint->port);
    return result;
}

static const SocketEntry *listener_on(const SocketTable *table, const Endpoint *endpoint)
{
    const Endpoint candidates[] = {
        *endpoint,
        IN6_IS_ADDR_V4MAPPED(&endpoint->host) ? endpoint_of(&in6addr_any, 4, endpoint->port) : *endpoint,
        {.port = endpoint->port},
    };
    const SocketEntry *found = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(candidates) && !found; i++)
        found = g_hash_table_lookup(table->by_address, &(SocketEntry){.local = candidates[i]});
    return found;
}

static bool stays_on_this_machine(const SocketEntry *entry)
{
    const struct in6_addr *host = &entry->remote.host;
    return IN6_ARE_ADDR_EQUAL(host, &entry->local.host) ||
           (IN6_IS_ADDR_V4MAPPED(host) && host->s6_addr[12] == IN_LOOPBACKNET);
}

static Connection describe_inet(const SocketTable *table, const SocketEntry *entry)
{
    const char *protocol = socket_family_name(table->family);
    bool is_tcp = table->family == SOCKET_TCP;
    if (entry->listening)
        return (Connection){
            .text = g_strdup_printf("%s %s", protocol, endpoint_text(&entry->local, true).text),
            /* A UDP client that awaits an answer need not connect. */
            .flags = is_tcp || entry->local.port < FIRST_AUTOMATIC_PORT ? WAIT_LISTENING : 0,
            .server = entry->local,
            .settled = true,
        };

    const SocketEntry *peer = g_hash_table_lookup(
        table->by_address, &(SocketEntry){.local = entry->remote, .remote = entry->local});
    bool is_local = peer || stays_on_this_machine(entry);
    const SocketEntry *ours = listener_on(table, &entry->local);
    const SocketEntry *theirs = is_local && !ours ? listener_on(table, &entry->remote) : NULL;
    bool outbound = !ours && (theirs || !peer);
    Connection connection = {
        .text = g_strdup_printf("%s %s %s %s", protocol, endpoint_text(&entry->local, !outbound).text,
                                ours ? "<-" : (outbound ? "->" : "<->"),
                                endpoint_text(&entry->remote, !ours).text),
        .service = ours ? g_strdup_printf("%s %s", protocol, endpoint_text(&ours->local, true).text) : NULL,
        .flags = ours ? WAIT_INBOUND : (outbound ? WAIT_OUTBOUND : 0),
        .client = ours ? entry->remote : entry->local,
        .server = ours ? entry->local : entry->remote,
        .peer = peer ? peer->inode : 0,
        .listener = theirs ? theirs->inode : 0,
    };
    connection.settled = !theirs || connection.peer || !is_tcp;
    return connection;
}

static const SocketEntry *listener_at(const SocketTable *table, const char *path)
{
    return path ? g_hash_table_lookup(table->by_address, &(SocketEntry){.path = path}) : NULL;
}

static Connection describe_unix(const SocketTable *table, const SocketEntry *entry, const char *destination)
{
    const SocketEntry *peer = g_hash_table_lookup(table->by_inode, GSIZE_TO_POINTER(entry->peer));
    const SocketEntry *listener = g_hash_table_lookup(
        table->by_inode, g_hash_table_lookup(table->waiting, GSIZE_TO_POINTER(entry->inode)));
    const char *remote = listener ? listener->path : (peer ? peer->path : destination);

    Connection connection = {.peer = entry->peer, .settled = entry->peer || entry->listening};
    const char *path = entry->path;
    if (entry->listening && !remote) {
        connection.flags = WAIT_LISTENING;
    } else if (remote && (entry->listening || !listener_at(table, entry->path))) {
        path = remote;
        connection.flags = WAIT_OUTBOUND;
        listener = listener ? listener : listener_at(table, remote);
        connection.listener = listener ? listener->inode : 0;
    } else if (entry->path) {
        connection.flags = WAIT_INBOUND;
    }
    connection.text = g_strdup_printf("unix %s", path ? path : (peer ? "socket pair" : "socket"));
    return connection;
}

bool socket_table_describe(const SocketTable *table, uint64_t inode, const char *destination,
                           Connection *connection)
{
    const SocketEntry *entry = g_hash_table_lookup(table->by_inode, GSIZE_TO_POINTER(inode));
    if (!entry)
        return false;
    *connection =
        table->family == SOCKET_UNIX ? describe_unix(table, entry, destination) : describe_inet(table, entry);
    connection->is_from_proc = table->is_from_proc;
    return true;
}
