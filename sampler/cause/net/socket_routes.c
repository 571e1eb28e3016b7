#include "sampler/cause/net/socket_routes.h"

#include "base/clock.h"
#include "recording/event.h"
#include "sampler/cause/net/socket_diag.h"

#include <string.h>

#define QUIET_NS NS_PER_S       /* a route without a new connection for so long is not tried */
#define LIFE_NS (10 * NS_PER_S) /* after that, a dump has to show who listens now */

enum {
    MOST_ROUTES = 4,
    PORT_STEP = 2, /* __inet_hash_connect() keeps to one parity, and moves on by 1 to 8 such steps */
    TRIES = 96,
    TEXT_SIZE = 128,
};

/* The connections from one host to one port of another. They differ only in the client's port. */
typedef struct {
    uint64_t namespace;
    Endpoint client; /* of the latest */
    Endpoint server;
    uint64_t listener;
    char text[TEXT_SIZE];
    char service[TEXT_SIZE];
    uint32_t flags;
    bool is_predictable; /* a client on another machine may pick its ports in any way */
    uint64_t dumped_ns;
    uint64_t used_ns;
} Route;

struct SocketRoutes {
    GMutex lock;
    Route routes[MOST_ROUTES];
};

SocketRoutes *socket_routes_new(void)
{
    SocketRoutes *routes = g_new0(SocketRoutes, 1);
    g_mutex_init(&routes->lock);
    return routes;
}

void socket_routes_free(SocketRoutes *routes)
{
    g_mutex_clear(&routes->lock);
    g_free(routes);
}

static bool is_same_route(const Route *a, const Route *b)
{
    return a->namespace == b->namespace && a->flags == b->flags &&
           IN6_ARE_ADDR_EQUAL(&a->client.host, &b->client.host) &&
           memcmp(&a->server, &b->server, sizeof a->server) == 0;
}

/* It replaces the same route, or else the one that has been quiet for longest. */
static void remember(SocketRoutes *routes, Route route)
{
    g_mutex_lock(&routes->lock);
    Route *slot = routes->routes;
    for (Route *other = slot; other < routes->routes + MOST_ROUTES && !is_same_route(slot, &route); other++)
        if (is_same_route(other, &route) || other->used_ns < slot->used_ns)
            slot = other;
    bool is_near = is_same_route(slot, &route) &&
                   abs((int)route.client.port - (int)slot->client.port) < TRIES * PORT_STEP;
    route.is_predictable = is_near || route.flags & WAIT_OUTBOUND;
    route.used_ns = clock_now_ns();
    *slot = route;
    g_mutex_unlock(&routes->lock);
}

void socket_routes_learn(SocketRoutes *routes, uint64_t namespace, const Connection *connection)
{
    if (!(connection->flags & (WAIT_INBOUND | WAIT_OUTBOUND)))
        return;
    Route route = {
        .namespace = namespace,
        .client = connection->client,
        .server = connection->server,
        .flags = connection->flags,
        .listener = connection->listener,
        .dumped_ns = clock_now_ns(),
    };
    g_strlcpy(route.text, connection->text, sizeof route.text);
    g_strlcpy(route.service, connection->service ?: "", sizeof route.service);
    remember(routes, route);
}

static size_t copy_promising(SocketRoutes *routes, uint64_t namespace, Route copies[MOST_ROUTES])
{
    size_t count = 0;
    g_mutex_lock(&routes->lock);
    uint64_t now_ns = clock_now_ns();
    for (const Route *route = routes->routes; route < routes->routes + MOST_ROUTES; route++)
        if (route->namespace == namespace && route->is_predictable && now_ns - route->used_ns < QUIET_NS &&
            now_ns - route->dumped_ns < LIFE_NS)
            copies[count++] = *route;
    g_mutex_unlock(&routes->lock);
    return count;
}

/* 0, 1, 2, -1, 3, 4, 5, -2 and so on: another thread's connection may be a little older than the latest. */
static int steps_of_try(int try)
{
    return try % 4 == 3 ? -(try / 4 + 1) : try - try / 4;
}

static uint64_t inode_at_end(Fd netlink, const Route *route, bool of_client)
{
    return of_client ? socket_diag_inode(netlink, &route->client, &route->server)
                     : socket_diag_inode(netlink, &route->server, &route->client);
}

static Connection describe(Fd netlink, const Route *route)
{
    uint64_t peer = inode_at_end(netlink, route, route->flags & WAIT_INBOUND);
    return (Connection){
        .text = g_strdup(route->text),
        .service = *route->service ? g_strdup(route->service) : NULL,
        .flags = route->flags,
        .peer = peer,
        .listener = route->listener,
        .client = route->client,
        .server = route->server,
        .settled = peer || !route->listener,
    };
}

bool socket_routes_find(SocketRoutes *routes, uint64_t namespace, pid_t tid, uint64_t inode,
                        Connection *connection)
{
    Route promising[MOST_ROUTES];
    size_t count = copy_promising(routes, namespace, promising);
    g_auto(Fd) netlink = count ? socket_diag_open(tid) : -1;
    for (int try = 0; netlink >= 0 && try < TRIES; try++)
        for (size_t i = 0; i < count; i++) {
            Route route = promising[i];
            route.client.port = (uint16_t)((int)route.client.port + PORT_STEP * steps_of_try(try));
            if (inode_at_end(netlink, &route, route.flags & WAIT_OUTBOUND) != inode)
                continue;
            if (steps_of_try(try) > 0)
                remember(routes, route);
            connection_clear(connection);
            *connection = describe(netlink, &route);
            return true;
        }
    return false;
}
