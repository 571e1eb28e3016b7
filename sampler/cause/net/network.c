#include "sampler/cause/net/network.h"

#include "sampler/cause/common/owners.h"
#include "sampler/cause/net/socket_threads.h"
#include "sampler/cause/net/traffic_reader.h"

#include <sys/un.h>

typedef struct {
    Descriptor socket;
    SocketId id;
    char *destination; /* the path in a connect */
    bool described;    /* on the tick, which a short connection needs */
    uint64_t peer;
    uint64_t listener;
    bool settled;
} SocketWait;

static void apply(Cause *cause, SocketWait *wait, Connection *connection)
{
    cause_set_resource(cause, g_steal_pointer(&connection->text));
    if (connection->is_unknown)
        cause->resource_type = RESOURCE_UNKNOWN_SOCKET;
    else if (wait->id.family == SOCKET_TCP || wait->id.family == SOCKET_UNIX)
        cause->resource_type = wait->id.family == SOCKET_TCP ? RESOURCE_TCP : RESOURCE_UNIX;
    if (!(cause->flags & WAIT_WRITING))
        cause->flags |= connection->flags;
    wait->peer = connection->peer;
    wait->listener = connection->listener;
    wait->settled = connection->settled;
}

/* NULL if the search is unfinished. */
static PidList *owners_of(const Completion *completion, uint64_t inode)
{
    g_auto(Descriptor) socket = descriptor_of_socket(inode);
    g_autoptr(GArray) openings =
        owners_find(completion->finder->later.owners, &(OwnerQuery){.descriptor = &socket});
    return openings ? owners_at_work(openings) : NULL;
}

static pid_t only_one(const PidList *pids)
{
    return pids && pids->len == 1 ? pid_list_at(pids, 0) : 0;
}

/* A connection is served by a process that listens, or by a child of it, most likely a new one. */
static pid_t find_among_likely(const Completion *completion, uint64_t peer, const PidList *listeners)
{
    Owners *owners = completion->finder->later.owners;
    g_auto(Descriptor) socket = descriptor_of_socket(peer);
    pid_t found = owners_find_quickly(owners, &socket, listeners);
    if (found)
        return found;

    g_autoptr(PidList) likely =
        listeners && listeners->len ? process_children(pid_list_at(listeners, 0)) : NULL;
    g_autoptr(PidList) newest_first = pid_list_new();
    g_array_append_val(newest_first, completion->finder->later.last_peer);
    for (unsigned i = likely ? likely->len : 0; i-- > 0;)
        g_array_append_vals(newest_first, &g_array_index(likely, pid_t, i), 1);
    return owners_find_quickly(owners, &socket, newest_first);
}

static pid_t find_peer(const Completion *completion, const SocketWait *wait, const PidList *listeners)
{
    pid_t found = find_among_likely(completion, wait->peer, listeners);
    bool is_hidden = listeners && listeners->len == 0;
    if (found || is_hidden || !descriptor_is_same(&wait->socket, completion->tid, wait->socket.number))
        return found;
    g_autoptr(PidList) owners = owners_of(completion, wait->peer);
    return only_one(owners);
}

static pid_t find_other_end(const Completion *completion, const SocketWait *wait)
{
    g_autoptr(PidList) listeners = wait->listener ? owners_of(completion, wait->listener) : NULL;
    if (!wait->peer)
        return only_one(listeners);

    GHashTable *delegating = completion->finder->later.delegating_listeners;
    pid_t found = find_peer(completion, wait, listeners);
    if (!found) /* the connection may have closed by now */
        return g_hash_table_contains(delegating, GSIZE_TO_POINTER(wait->listener)) ? 0 : only_one(listeners);
    if (only_one(listeners) && only_one(listeners) != found)
        g_hash_table_add(delegating, GSIZE_TO_POINTER(wait->listener));
    completion->finder->later.last_peer = found;
    return found;
}

pid_t network_find_other_end(const Completion *completion, const SocketId *socket,
                             const Connection *connection, bool one_of_several)
{
    g_auto(Descriptor) own = descriptor_of_socket(socket->inode);
    own.number = socket->number;
    SocketWait wait = {.socket = own, .peer = connection->peer, .listener = connection->listener};
    if (!wait.peer) { /* it may have been accepted since */
        g_auto(Connection) latest = {0};
        socket_cache_describe(completion->finder->later.sockets, completion->tid, socket, NULL, &latest);
        wait.peer = latest.peer;
    }
    pid_t server = find_other_end(completion, &wait);
    if (!server || server == completion->pid)
        return 0;
    if (!one_of_several)
        return server;
    g_autoptr(PidList) listeners = wait.listener ? owners_of(completion, wait.listener) : NULL;
    bool delegates = g_hash_table_contains(completion->finder->later.delegating_listeners,
                                           GSIZE_TO_POINTER(wait.listener));
    return server == only_one(listeners) && !delegates ? server : 0;
}

void network_set_holder(const Completion *completion, pid_t pid, const Connection *connection)
{
    Cause *cause = completion->cause;
    const SocketThreads *threads = completion->finder->later.socket_threads;
    cause_set_holder(cause, pid, 0, false);
    pid_t tid = socket_threads_find(threads, pid, connection->peer)
                    ?: socket_threads_find(threads, pid, connection->listener);
    if (tid) {
        cause->holder_tid = tid;
        cause->flags |= WAIT_HOLDER_SERVES;
    }
}

/* A thread that blocks on one connection wants its data, whoever spoke last. So it is never kept alive. */
static void note_turn(Cause *cause, TrafficReader *reader, pid_t tid, const SocketId *socket,
                      const Connection *connection)
{
    g_auto(TrafficLook) look = {.reader = reader, .tid = tid};
    uint32_t waited_ms;
    cause->flags &= ~WAIT_AWAITS_REPLY;
    cause->flags |= traffic_wait_flag(&look, socket, connection, &waited_ms) & WAIT_AWAITS_REPLY;
}

static bool complete(const Completion *completion, const void *subject)
{
    SocketWait wait = *(const SocketWait *)subject;
    if (!wait.described) {
        g_auto(Connection) connection = {0};
        socket_cache_describe(completion->finder->later.sockets, completion->tid, &wait.id, wait.destination,
                              &connection);
        apply(completion->cause, &wait, &connection);
        note_turn(completion->cause, completion->finder->later.traffic, completion->tid, &wait.id,
                  &connection);
    }
    if (completion->cause->flags & WAIT_INBOUND) {
        socket_threads_begin(completion->finder->later.socket_threads, completion->tid);
        socket_threads_add(completion->finder->later.socket_threads, completion->pid, completion->tid,
                           wait.id.inode);
    }
    pid_t other_end = find_other_end(completion, &wait);
    /* Which thread of the waiter's own process would answer is not known. */
    if (other_end == completion->pid)
        return false;
    network_set_holder(completion, other_end, &(Connection){.peer = wait.peer, .listener = wait.listener});
    return !wait.settled || wait.peer || wait.listener;
}

static void clear(void *subject)
{
    SocketWait *wait = subject;
    descriptor_clear(&wait->socket);
    g_free(wait->destination);
}

static void look(const Inquiry *inquiry, const void *subject);

static const FollowUp follow_up = {
    .subject_size = sizeof(SocketWait),
    .clear = clear,
    .look = look,
    .longest_pause_ns = 5 * NS_PER_S,
    .complete = complete,
};

static void look(const Inquiry *inquiry, const void *subject)
{
    const SocketWait *earlier = subject;
    SocketWait wait = {
        .socket = descriptor_copy(&earlier->socket),
        .id = earlier->id,
        .destination = g_strdup(earlier->destination),
    };
    g_auto(Connection) connection = {0};
    wait.described = socket_cache_describe(inquiry->finder->tick.sockets, inquiry->waiter->tid, &wait.id,
                                           wait.destination, &connection);
    inquiry->cause->kind = WAIT_NETWORK;
    apply(inquiry->cause, &wait, &connection);
    note_turn(inquiry->cause, inquiry->finder->tick.traffic, inquiry->waiter->tid, &wait.id, &connection);
    inquiry_follow_up(inquiry, &follow_up, &wait);
}

static void wait_on(const Inquiry *inquiry, const Descriptor *socket, char *destination)
{
    look(inquiry, &(SocketWait){.socket = *socket,
                                .id = socket_id_of(inquiry->waiter->tid, socket),
                                .destination = destination});
}

void network_wait(const Inquiry *inquiry, const Descriptor *socket)
{
    wait_on(inquiry, socket, NULL);
}

void network_connect(const Inquiry *inquiry)
{
    g_auto(Descriptor) socket = descriptor_identify(inquiry->waiter->tid, (int)inquiry_argument(inquiry, 0));
    if (socket.type != DESCRIPTOR_SOCKET)
        return;
    struct sockaddr_un address;
    size_t size = MIN((socklen_t)inquiry_argument(inquiry, 2), sizeof address);
    bool is_unix = size > sizeof address.sun_family &&
                   inquiry_read(inquiry, inquiry_argument(inquiry, 1), &address, size) &&
                   address.sun_family == AF_UNIX;
    g_autofree char *path =
        is_unix ? socket_path_text(address.sun_path, size - sizeof address.sun_family) : NULL;
    wait_on(inquiry, &socket, path);
}
