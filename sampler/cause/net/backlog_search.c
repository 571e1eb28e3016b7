#include "sampler/cause/net/backlog_search.h"

#include "proc/process.h"
#include "sampler/cause/common/holder.h"
#include "sampler/cause/net/network.h"
#include "sampler/cause/net/traffic_reader.h"

enum {
    MOST_DESCRIPTORS = 64 * 1024,
    MOST_BACKLOGS = 64, /* of one look: a crawler awaits as many upstreams as it has connections */
    MOST_PEERS = 16,
    DELAYED_ACK_MS = 200, /* TCP_DELACK_MAX */
};

typedef struct {
    FoundBacklog found;
    SocketId socket; /* the first, and its other end */
    uint64_t peer;
    uint64_t listener;
} BacklogTally;

typedef struct {
    const SocketId *socket;
    const Connection *connection;
    GArray *tallies;
} SocketReading;

static BacklogTally *tally_of(const SocketReading *reading, BacklogType type)
{
    const Connection *connection = reading->connection;
    const char *resource = connection->service ?: connection->text;
    GArray *tallies = reading->tallies;
    for (guint i = 0; i < tallies->len; i++) {
        BacklogTally *tally = &g_array_index(tallies, BacklogTally, i);
        if (tally->found.event.type == type && g_str_equal(tally->found.cause.resource, resource))
            return tally;
    }
    if (tallies->len == MOST_BACKLOGS)
        return NULL;
    BacklogTally new = {
        .found = {.event.type = type, .cause.resource = g_strdup(resource)},
        .socket = *reading->socket,
        .peer = connection->peer,
        .listener = connection->listener,
    };
    g_array_append_val(tallies, new);
    return &g_array_index(tallies, BacklogTally, tallies->len - 1);
}

static void count_connection(const SocketReading *reading, BacklogType type, uint32_t age_ms)
{
    BacklogTally *tally = tally_of(reading, type);
    if (!tally)
        return;
    tally->found.event.count++;
    tally->found.event.oldest_ns = MAX(tally->found.event.oldest_ns, age_ms * NS_PER_MS);
}

/* Of several listeners on one address, as with SO_REUSEPORT, the longest queue counts. */
static void count_queue(const SocketReading *reading, const Traffic *traffic)
{
    BacklogTally *tally = traffic->unread ? tally_of(reading, BACKLOG_ACCEPTS) : NULL;
    if (tally && traffic->unread > tally->found.event.count) {
        tally->found.event.count = traffic->unread;
        tally->found.event.limit = traffic->limit;
    }
}

static void count_traffic(const SocketReading *reading, const Traffic *traffic)
{
    if (reading->connection->flags & WAIT_LISTENING) {
        count_queue(reading, traffic);
        return;
    }
    if (!traffic->is_client && traffic->unread)
        count_connection(reading, BACKLOG_UNREAD, traffic->received_ago_ms);
    else if (!traffic->is_client && traffic->turn == TURN_SERVER && !traffic->has_fin)
        count_connection(reading, BACKLOG_UNANSWERED, traffic->received_ago_ms);
    else if (traffic->is_client && traffic->turn == TURN_SERVER)
        count_connection(reading, BACKLOG_REPLIES, traffic->sent_ago_ms);

    /* The kernel does not say when the data was written, which may be long after the last was sent. */
    if (traffic->is_retransmitting)
        count_connection(reading, BACKLOG_RETRANSMITS, 0);
    else if (traffic->is_window_full)
        count_connection(reading, BACKLOG_WINDOW, 0);
    else if (traffic->is_held_back)
        count_connection(reading, BACKLOG_UNSENT, 0);
}

/* Of SocketId. They are listed before any is looked up, so that one dump has all that are new. */
static GArray *list_sockets(pid_t tid)
{
    g_autoptr(DIR) descriptors = process_open_folder(tid, "fd");
    if (!descriptors)
        return NULL;
    g_autoptr(GArray) sockets = g_array_new(FALSE, FALSE, sizeof(SocketId));
    g_autoptr(GHashTable) inodes = g_hash_table_new(NULL, NULL);
    unsigned count = 0, hidden = 0;
    for (int number; (number = process_next_number(descriptors)) >= 0;) {
        if (++count > MOST_DESCRIPTORS)
            return NULL;
        g_auto(Descriptor) socket = descriptor_identify_socket(tid, number);
        hidden += !socket.link;
        if (socket.type != DESCRIPTOR_SOCKET || !g_hash_table_add(inodes, GSIZE_TO_POINTER(socket.inode)))
            continue;
        SocketId id = socket_id_of(tid, &socket);
        if (id.family == SOCKET_TCP || id.family == SOCKET_UNIX)
            g_array_append_val(sockets, id);
    }
    return hidden < count ? g_steal_pointer(&sockets) : NULL;
}

/* False if some socket went unseen for another reason than that it closed. */
static bool read_sockets(const Completion *completion, const GArray *sockets, GArray *tallies)
{
    g_auto(TrafficLook) look = {.reader = completion->finder->later.traffic, .tid = completion->tid};
    for (guint i = 0, peers = 0; i < sockets->len; i++) {
        const SocketId *socket = &g_array_index(sockets, SocketId, i);
        g_auto(Connection) connection = {0};
        Traffic traffic;
        if (!socket_cache_describe_roughly(completion->finder->later.sockets, completion->tid, socket,
                                           &connection))
            return false;
        if (!traffic_read(&look, socket, &connection, &traffic))
            continue;
        /* Data that the peer holds back waits for this end's delayed ACK, so some has just arrived. */
        if (socket->family == SOCKET_TCP && traffic.received.data &&
            traffic.received_ago_ms <= DELAYED_ACK_MS && !traffic.is_held_back && peers++ < MOST_PEERS)
            traffic.is_held_back = traffic_peer_holds_back(&look, &connection);
        count_traffic(&(SocketReading){socket, &connection, tallies}, &traffic);
    }
    return !look.has_failed;
}

/* Finding a client takes a search of all processes, which only a client that does not read is worth. */
static void find_holder(const Completion *completion, BacklogTally *tally)
{
    const BacklogEvent *event = &tally->found.event;
    if (!tally->listener && !(tally->peer && event->type == BACKLOG_WINDOW && event->count == 1))
        return;
    Connection connection = {.peer = tally->peer, .listener = tally->listener};
    pid_t holder = network_find_other_end(completion, &tally->socket, &connection, event->count > 1);
    cause_set_holder(&tally->found.cause, holder, 0, false);
    if (holder)
        holder_describe(&tally->found.cause, NULL);
}

static bool tally_sockets(const Completion *completion, Budget *budget, GArray *tallies)
{
    g_auto(Spending) spending = budget_spend(budget);
    g_autoptr(GArray) sockets = spending_allowed(&spending) ? list_sockets(completion->tid) : NULL;
    return sockets && read_sockets(completion, sockets, tallies);
}

static void found_clear(void *found)
{
    cause_clear(&((FoundBacklog *)found)->cause);
}

GArray *backlog_search(CauseFinder *finder, Budget *budget, pid_t pid, pid_t tid)
{
    Completion completion = {.finder = finder, .pid = pid, .tid = tid};
    g_autoptr(GArray) tallies = g_array_new(FALSE, FALSE, sizeof(BacklogTally));
    bool is_whole = tally_sockets(&completion, budget, tallies);

    g_autoptr(GArray) backlogs = g_array_new(FALSE, FALSE, sizeof(FoundBacklog));
    g_array_set_clear_func(backlogs, found_clear);
    for (guint i = 0; i < tallies->len; i++) {
        BacklogTally *tally = &g_array_index(tallies, BacklogTally, i);
        if (is_whole)
            find_holder(&completion, tally); /* it has budgets of its own */
        g_array_append_val(backlogs, tally->found);
    }
    return is_whole ? g_steal_pointer(&backlogs) : NULL;
}
