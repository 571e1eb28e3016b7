#include "sampler/cause/net/task_sockets.h"

#include "sampler/cause/common/holder.h"
#include "sampler/cause/net/network.h"
#include "sampler/cause/net/traffic_reader.h"

void task_waiters_identify(TaskWaiters *waiters, pid_t tid, int descriptor)
{
    g_auto(Descriptor) found = descriptor_identify(tid, descriptor);
    if (found.type == DESCRIPTOR_SOCKET) {
        waiters->socket = socket_id_of(tid, &found);
    } else if (found.type != DESCRIPTOR_CLOSED) {
        waiters->cause.kind = found.type == DESCRIPTOR_PIPE       ? WAIT_PIPE
                              : found.type == DESCRIPTOR_TERMINAL ? WAIT_TERMINAL
                                                                  : WAIT_POLL;
        cause_set_resource(&waiters->cause, descriptor_name(&found));
    }
}

static void describe(CauseFinder *finder, TrafficLook *look, TaskWaiters *waiters, Connection *connection)
{
    const SocketId *socket = &waiters->socket;
    Cause *cause = &waiters->cause;
    if (!socket->inode ||
        !socket_cache_describe_roughly(finder->later.sockets, look->tid, socket, connection) ||
        connection->is_unknown)
        return;
    cause_set_resource(cause, g_strdup(connection->service ?: connection->text));
    if (socket->family == SOCKET_TCP || socket->family == SOCKET_UNIX)
        cause->resource_type = socket->family == SOCKET_TCP ? RESOURCE_TCP : RESOURCE_UNIX;
    uint32_t waited_ms;
    cause->flags |= connection->flags | traffic_wait_flag(look, socket, connection, &waited_ms);
}

/* Among the first `count`; else `count`. */
static guint find_like(const GArray *all, guint count, const Cause *cause)
{
    guint i = 0;
    for (; i < count; i++) {
        const Cause *other = &g_array_index(all, TaskWaiters, i).cause;
        if (other->kind == cause->kind && other->flags == cause->flags &&
            g_strcmp0(other->resource, cause->resource) == 0)
            break;
    }
    return i;
}

static void find_holder(const Completion *completion, TaskWaiters *waiters, const Connection *connection)
{
    /* The search is not worth it for a connection that holds nobody up. */
    if (!connection->listener || waiters->cause.flags & WAIT_KEPT_ALIVE)
        return;
    pid_t holder = network_find_other_end(completion, &waiters->socket, connection, waiters->seen > 1);
    cause_set_holder(&waiters->cause, holder, 0, false);
    if (holder)
        holder_describe(&waiters->cause, NULL);
}

/* Returns the two ends of the first socket of each that is left. */
static GArray *merge_sockets(CauseFinder *finder, pid_t tid, GArray *all)
{
    GArray *ends = g_array_new(false, false, sizeof(Connection));
    g_auto(TrafficLook) look = {.reader = finder->later.traffic, .tid = tid};
    while (ends->len < all->len) {
        TaskWaiters *waiters = &g_array_index(all, TaskWaiters, ends->len);
        g_auto(Connection) connection = {0};
        describe(finder, &look, waiters, &connection);
        TaskWaiters *like = &g_array_index(all, TaskWaiters, find_like(all, ends->len, &waiters->cause));
        if (like == waiters) {
            g_array_append_vals(ends,
                                (&(Connection){.peer = connection.peer, .listener = connection.listener}), 1);
            continue;
        }
        like->seen += waiters->seen;
        like->newcomers += waiters->newcomers;
        g_array_remove_index_fast(all, ends->len);
    }
    return ends;
}

void task_waiters_complete(CauseFinder *finder, pid_t pid, pid_t tid, GArray *all)
{
    g_autoptr(GArray) ends = merge_sockets(finder, tid, all);
    for (guint i = 0; i < all->len; i++)
        find_holder(&(Completion){.finder = finder, .pid = pid, .tid = tid},
                    &g_array_index(all, TaskWaiters, i), &g_array_index(ends, Connection, i));
}
