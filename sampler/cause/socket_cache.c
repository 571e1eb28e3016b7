#include "sampler/cause/socket_cache.h"

#include "base/clock.h"
#include "sampler/cause/process.h"
#include "sampler/cause/socket_dump.h"

#include <string.h>

#define UNSETTLED_LIFE_NS (5 * NS_PER_MS)
#define MISSING_LIFE_NS NS_PER_S
#define UDP_LIFE_NS NS_PER_S /* such a socket can connect again */
#define TOO_LARGE_PAUSE_NS (10 * NS_PER_S)

enum {
    MOST_SNAPSHOTS = 64,
    MOST_MISSING = 4096,
};

typedef struct {
    SocketTable *table; /* NULL until one could be taken */
    uint64_t taken_ns;
    uint64_t too_large_until_ns;
} Snapshot;

struct SocketCache {
    Budget budget;
    uint64_t longest_ns;
    GHashTable *snapshots; /* by namespace and family */
    GHashTable *missing; /* inode -> when a new snapshot lacked it: it is unbound, or of another namespace */
};

static void snapshot_free(void *data)
{
    Snapshot *snapshot = data;
    g_clear_pointer(&snapshot->table, socket_table_free);
    g_free(snapshot);
}

SocketCache *socket_cache_new(Budget budget, uint64_t longest_ns)
{
    SocketCache *cache = g_new(SocketCache, 1);
    *cache = (SocketCache){
        .budget = budget,
        .longest_ns = longest_ns,
        .snapshots = g_hash_table_new_full(NULL, NULL, NULL, snapshot_free),
        .missing = g_hash_table_new(NULL, NULL),
    };
    return cache;
}

void socket_cache_free(SocketCache *cache)
{
    g_hash_table_unref(cache->snapshots);
    g_hash_table_unref(cache->missing);
    g_free(cache);
}

SocketId socket_id_of(pid_t tid, const Descriptor *socket)
{
    SocketId id = {.inode = socket->inode};
    descriptor_protocol(tid, socket->number, id.protocol, sizeof id.protocol);
    for (char *letter = id.protocol; *letter; letter++)
        *letter = g_ascii_tolower(*letter);
    while (id.family < SOCKET_FAMILY_COUNT && !g_str_has_prefix(id.protocol, socket_family_name(id.family)))
        id.family++;
    if (id.family < SOCKET_FAMILY_COUNT)
        g_strlcpy(id.protocol, socket_family_name(id.family), sizeof id.protocol);
    return id;
}

static Snapshot *snapshot_for(SocketCache *cache, uint64_t namespace, SocketFamily family)
{
    void *key = GSIZE_TO_POINTER(namespace * SOCKET_FAMILY_COUNT + family);
    Snapshot *snapshot = g_hash_table_lookup(cache->snapshots, key);
    if (!snapshot) {
        if (g_hash_table_size(cache->snapshots) >= MOST_SNAPSHOTS)
            g_hash_table_remove_all(cache->snapshots);
        snapshot = g_new0(Snapshot, 1);
        g_hash_table_insert(cache->snapshots, key, snapshot);
    }
    return snapshot;
}

static bool retake(SocketCache *cache, Snapshot *snapshot, pid_t tid, SocketFamily family)
{
    g_auto(Spending) spending = budget_spend(&cache->budget);
    if (clock_now_ns() < snapshot->too_large_until_ns || !spending_allowed(&spending))
        return false;
    SocketTable *table = socket_dump(tid, family, cache->longest_ns);
    if (!table) {
        snapshot->too_large_until_ns = clock_now_ns() + TOO_LARGE_PAUSE_NS;
        return false;
    }
    g_clear_pointer(&snapshot->table, socket_table_free);
    *snapshot = (Snapshot){.table = table, .taken_ns = clock_now_ns()};
    return true;
}

static bool is_current(const SocketCache *cache, const Snapshot *snapshot, const SocketId *socket,
                       const Connection *connection)
{
    uint64_t now_ns = clock_now_ns();
    if (!connection->text) {
        void *missed_ns = g_hash_table_lookup(cache->missing, GSIZE_TO_POINTER(socket->inode));
        return missed_ns && now_ns - GPOINTER_TO_SIZE(missed_ns) < MISSING_LIFE_NS;
    }
    uint64_t age_ns = now_ns - snapshot->taken_ns;
    if (!connection->settled)
        return age_ns < UNSETTLED_LIFE_NS;
    return socket->family != SOCKET_UDP || age_ns < UDP_LIFE_NS;
}

static bool look_up(SocketCache *cache, pid_t tid, const SocketId *socket, const char *destination,
                    Connection *connection)
{
    uint64_t namespace = process_namespace(tid, "net");
    if (!namespace)
        return true;
    Snapshot *snapshot = snapshot_for(cache, namespace, socket->family);
    if (snapshot->table)
        socket_table_describe(snapshot->table, socket->inode, destination, connection);
    if (is_current(cache, snapshot, socket, connection))
        return true;
    if (!retake(cache, snapshot, tid, socket->family))
        return false;

    connection_clear(connection);
    if (!socket_table_describe(snapshot->table, socket->inode, destination, connection)) {
        if (g_hash_table_size(cache->missing) >= MOST_MISSING)
            g_hash_table_remove_all(cache->missing);
        g_hash_table_insert(cache->missing, GSIZE_TO_POINTER(socket->inode),
                            GSIZE_TO_POINTER(snapshot->taken_ns));
    }
    return true;
}

bool socket_cache_describe(SocketCache *cache, pid_t tid, const SocketId *socket, const char *destination,
                           Connection *connection)
{
    *connection = (Connection){0};
    bool looked =
        socket->family == SOCKET_FAMILY_COUNT || look_up(cache, tid, socket, destination, connection);
    if (!connection->text)
        *connection = (Connection){
            .text = g_strdup_printf("%s%ssocket", socket->protocol, socket->protocol[0] ? " " : ""),
            .settled = looked,
        };
    return looked;
}
