#include "sampler/cause/net/socket_cache.h"

#include "base/cache.h"
#include "base/clock.h"
#include "proc/process.h"

#define UNSETTLED_LIFE_NS (5 * NS_PER_MS)
#define ROUGH_LIFE_NS NS_PER_S
#define MISSING_LIFE_NS NS_PER_S
#define UDP_LIFE_NS NS_PER_S /* such a socket can connect again */
#define TOO_LARGE_PAUSE_NS NS_PER_S
#define SUCCESSORS_PAUSE_NS (100 * NS_PER_MS)

enum {
    MOST_SNAPSHOTS = 64,
    MOST_MISSING = 4096,
    MANY_SOCKETS = 500,
    SUCCESSORS = 64,
};

typedef struct {
    SocketTable *table; /* NULL until one could be taken */
    uint64_t taken_ns;
    uint64_t too_large_until_ns;
} Snapshot;

typedef struct {
    Snapshot whole;
    Snapshot busy; /* only of the busy ports */
} Snapshots;

typedef struct {
    SocketCache *cache;
    pid_t tid;
    const SocketId *socket;
    const char *destination;
    uint64_t unsettled_life_ns;
} SocketSearch;

struct SocketCache {
    Budget budget;
    uint64_t longest_ns;
    BusyPorts *busy;
    SocketRoutes *routes;
    Budget route_budget; /* apart, so that neither way starves the other */
    Cache snapshots;     /* by namespace and family */
    Cache missing;       /* inode -> when a new snapshot lacked it: it is unbound, or of another namespace */
};

static void snapshots_free(void *data)
{
    Snapshots *snapshots = data;
    g_clear_pointer(&snapshots->whole.table, socket_table_free);
    g_clear_pointer(&snapshots->busy.table, socket_table_free);
    g_free(snapshots);
}

SocketCache *socket_cache_new(Budget budget, uint64_t longest_ns, BusyPorts *busy, SocketRoutes *routes)
{
    SocketCache *cache = g_new(SocketCache, 1);
    *cache = (SocketCache){
        .budget = budget,
        .longest_ns = longest_ns,
        .busy = busy,
        .routes = routes,
        .route_budget = budget_new(4, 20 * NS_PER_MS),
        .snapshots = cache_new(MOST_SNAPSHOTS, snapshots_free),
        .missing = cache_new(MOST_MISSING, NULL),
    };
    return cache;
}

void socket_cache_free(SocketCache *cache)
{
    cache_free(cache->snapshots);
    cache_free(cache->missing);
    g_free(cache);
}

SocketId socket_id_of(pid_t tid, const Descriptor *socket)
{
    SocketId id = {.number = socket->number, .inode = socket->inode};
    descriptor_protocol(tid, socket->number, id.protocol, sizeof id.protocol);
    for (char *letter = id.protocol; *letter; letter++)
        *letter = g_ascii_tolower(*letter);
    /* An MPTCP socket's subflows are TCP sockets, which the kernel lists under its inode. */
    const char *carrier = g_str_has_prefix(id.protocol, "mptcp") ? "tcp" : id.protocol;
    while (id.family < SOCKET_FAMILY_COUNT && !g_str_has_prefix(carrier, socket_family_name(id.family)))
        id.family++;
    if (id.family < SOCKET_FAMILY_COUNT)
        g_strlcpy(id.protocol, socket_family_name(id.family), sizeof id.protocol);
    return id;
}

static Snapshots *snapshots_for(SocketCache *cache, uint64_t namespace, SocketFamily family)
{
    uint64_t key = namespace * SOCKET_FAMILY_COUNT + family;
    return cache_get(cache->snapshots, key) ?: cache_put(cache->snapshots, key, g_new0(Snapshots, 1));
}

static void note_busy(BusyPorts *busy, uint16_t port)
{
    for (size_t i = 0; i < SOCKET_PORTS; i++)
        if (busy->ports[i] == port)
            return;
    if (port)
        busy->ports[busy->next++ % SOCKET_PORTS] = port;
}

static bool retake(const SocketSearch *search, Snapshot *snapshot, const uint16_t *ports)
{
    SocketCache *cache = search->cache;
    g_auto(Spending) spending = budget_spend(&cache->budget);
    if (clock_now_ns() < snapshot->too_large_until_ns || !spending_allowed(&spending))
        return false;
    SocketTable *table = socket_dump(search->tid, search->socket->family, ports, cache->longest_ns);
    if (!table) {
        snapshot->too_large_until_ns = clock_now_ns() + TOO_LARGE_PAUSE_NS;
        return false;
    }
    g_clear_pointer(&snapshot->table, socket_table_free);
    *snapshot = (Snapshot){.table = table, .taken_ns = clock_now_ns()};
    return true;
}

static bool describe(const SocketSearch *search, const Snapshot *snapshot, Connection *connection)
{
    Connection found;
    if (!snapshot->table ||
        !socket_table_describe(snapshot->table, search->socket->inode, search->destination, &found))
        return false;
    connection_clear(connection);
    *connection = found;
    return true;
}

static bool recent(const SocketSearch *search, const Snapshot *snapshot, Connection *connection)
{
    if (!describe(search, snapshot, connection))
        return false;
    uint64_t age_ns = clock_now_ns() - snapshot->taken_ns;
    if (!connection->settled)
        return age_ns < search->unsettled_life_ns;
    return search->socket->family != SOCKET_UDP || age_ns < UDP_LIFE_NS;
}

static bool is_known_missing(const SocketSearch *search)
{
    void *missed_ns = cache_get(search->cache->missing, search->socket->inode);
    return missed_ns && clock_now_ns() - GPOINTER_TO_SIZE(missed_ns) < MISSING_LIFE_NS;
}

static bool find_on_busy_ports(const SocketSearch *search, Snapshots *snapshots, Connection *connection)
{
    const Snapshot *whole = &snapshots->whole;
    bool is_large =
        whole->too_large_until_ns || (whole->table && socket_table_size(whole->table) > MANY_SOCKETS);
    uint16_t ports[SOCKET_PORTS];
    for (size_t i = 0; i < SOCKET_PORTS; i++)
        ports[i] = search->cache->busy->ports[i] ?: search->cache->busy->ports[0];
    return search->socket->family == SOCKET_TCP && is_large && ports[0] &&
           retake(search, &snapshots->busy, ports) && describe(search, &snapshots->busy, connection);
}

static bool find_on_routes(const SocketSearch *search, uint64_t namespace, Connection *connection)
{
    if (search->socket->family != SOCKET_TCP)
        return false;
    g_auto(Spending) spending = budget_spend(&search->cache->route_budget);
    return spending_allowed(&spending) && socket_routes_find(search->cache->routes, namespace, search->tid,
                                                             search->socket->inode, connection);
}

static bool is_open(const SocketSearch *search)
{
    g_auto(Descriptor) socket = descriptor_of_socket(search->socket->inode);
    return descriptor_is_same(&socket, search->tid, search->socket->number);
}

static void learn_from(const SocketSearch *search, uint64_t namespace, const Connection *connection)
{
    if (search->socket->family != SOCKET_TCP)
        return;
    note_busy(search->cache->busy, connection->server.port);
    socket_routes_learn(search->cache->routes, namespace, connection);
}

/* A dump can take longer than a connection lasts. The socket that has taken over its descriptor, and those
 * made about then, which have nearly the same inode, show where to look for later ones. */
static void learn_from_successors(const SocketSearch *search, uint64_t namespace, const SocketTable *table)
{
    g_auto(Descriptor) latest = descriptor_identify(search->tid, search->socket->number);
    for (uint64_t step = 0; step < SUCCESSORS; step++) {
        g_auto(Connection) connection = {0};
        if (socket_table_describe(table, latest.inode - step, NULL, &connection) ||
            socket_table_describe(table, search->socket->inode + step, NULL, &connection)) {
            learn_from(search, namespace, &connection);
            return;
        }
    }
}

/* A socket may well close during one search, and then is seldom worth the next. */
static bool is_worth_a_dump(const SocketSearch *search, const Snapshot *whole)
{
    return is_open(search) ||
           (search->socket->family == SOCKET_TCP && clock_now_ns() - whole->taken_ns > SUCCESSORS_PAUSE_NS);
}

static bool look_up(const SocketSearch *search, uint64_t namespace, Connection *connection)
{
    Snapshots *snapshots = snapshots_for(search->cache, namespace, search->socket->family);
    Snapshot *whole = &snapshots->whole;
    if (recent(search, whole, connection) || recent(search, &snapshots->busy, connection) ||
        is_known_missing(search) || (is_open(search) && find_on_routes(search, namespace, connection)))
        return true;
    if (is_open(search) && find_on_busy_ports(search, snapshots, connection)) {
        learn_from(search, namespace, connection);
        return true;
    }
    if (!is_worth_a_dump(search, whole))
        return true;
    if (!retake(search, whole, NULL))
        return false;
    if (describe(search, whole, connection)) {
        learn_from(search, namespace, connection);
    } else {
        cache_put(search->cache->missing, search->socket->inode, GSIZE_TO_POINTER(clock_now_ns()));
        learn_from_successors(search, namespace, whole->table);
    }
    return true;
}

static bool search_for(const SocketSearch *search, Connection *connection)
{
    const SocketId *socket = search->socket;
    *connection = (Connection){0};
    uint64_t namespace = socket->family == SOCKET_FAMILY_COUNT ? 0 : process_namespace(search->tid, "net");
    bool looked = !namespace || look_up(search, namespace, connection);
    connection->namespace = namespace;
    if (!connection->text)
        *connection = (Connection){
            .text = g_strdup_printf("%s%ssocket", socket->protocol, socket->protocol[0] ? " " : ""),
            .is_unknown = socket->family != SOCKET_FAMILY_COUNT,
            .settled = looked,
        };
    return looked;
}

bool socket_cache_describe(SocketCache *cache, pid_t tid, const SocketId *socket, const char *destination,
                           Connection *connection)
{
    return search_for(&(SocketSearch){cache, tid, socket, destination, UNSETTLED_LIFE_NS}, connection);
}

bool socket_cache_describe_roughly(SocketCache *cache, pid_t tid, const SocketId *socket,
                                   Connection *connection)
{
    return search_for(&(SocketSearch){cache, tid, socket, NULL, ROUGH_LIFE_NS}, connection);
}
