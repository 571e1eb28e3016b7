#include "sampler/cause/net/traffic_reader.h"

#include "base/cache.h"
#include "base/clock.h"
#include "proc/process.h"
#include "recording/event.h"

#include <string.h>
#include <unistd.h>

#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <linux/unix_diag.h>

#define HISTORY_LIFE_NS (60 * NS_PER_S) /* unread; nothing else tells that a socket has closed */

enum {
    MOST_HISTORIES = 16 * 1024,
    MOST_UNAGED = 256,
    /* netinet/tcp.h has these, but cannot be included with the kernel's newer tcp_info. */
    STATE_SYN_SENT = 2,
    STATE_CLOSE_WAIT = 8,
    STATE_LISTEN = 10,
};

typedef struct {
    CacheMark mark;
    TrafficHistory history;
} KeptHistory;

struct TrafficReader {
    Budget budget;
    Cache histories; /* of KeptHistory, by inode */
    uint64_t aged_ns;
    uint64_t own_namespace;
    uint64_t namespace; /* of `netlink`, which may have failed to open; 0 for none */
    Fd netlink;
};

typedef struct {
    uint64_t inode;
    Traffic *traffic;
    bool is_found;
} TrafficAnswer;

TrafficReader *traffic_reader_new(Budget budget)
{
    TrafficReader *reader = g_new(TrafficReader, 1);
    *reader = (TrafficReader){
        .budget = budget,
        .histories = cache_new(MOST_HISTORIES, g_free),
        .own_namespace = process_namespace(gettid(), "net"),
        .netlink = -1,
    };
    return reader;
}

void traffic_reader_free(TrafficReader *reader)
{
    fd_close(&reader->netlink);
    cache_free(reader->histories);
    g_free(reader);
}

void traffic_look_end(TrafficLook *look)
{
    if (!look->spending.budget)
        return;
    /* An open socket would keep a container's namespace alive. */
    if (look->reader->namespace != look->reader->own_namespace) {
        fd_close(&look->reader->netlink);
        look->reader->namespace = 0;
    }
    spending_end(&look->spending);
}

/* Copies the start of the attribute that follows a message of `message_size`. Returns the attribute's size.
 */
static size_t copy_attribute(const struct nlmsghdr *header, size_t message_size, int type, void *to,
                             size_t size)
{
    int left = (int)(header->nlmsg_len - NLMSG_LENGTH(message_size));
    const struct rtattr *field = (const void *)((const char *)NLMSG_DATA(header) + message_size);
    for (; RTA_OK(field, left); field = RTA_NEXT(field, left))
        if (field->rta_type == type) {
            memcpy(to, RTA_DATA(field), MIN(size, RTA_PAYLOAD(field)));
            return RTA_PAYLOAD(field);
        }
    return 0;
}

static SegmentCounts counts_of(uint32_t segments, uint32_t data, uint32_t handshake)
{
    return (SegmentCounts){data, segments - data - MIN(handshake, segments - data)};
}

static void take_tcp_info(Traffic *traffic, const struct tcp_info *info, bool has_window)
{
    /* The client sends SYN and ACK. The SYN-ACK comes from a request socket, which counts nothing. */
    traffic->sent = counts_of(info->tcpi_segs_out, info->tcpi_data_segs_out, traffic->is_client ? 2 : 0);
    traffic->received = counts_of(info->tcpi_segs_in, info->tcpi_data_segs_in, traffic->is_client ? 1 : 2);
    traffic->bytes_acked = info->tcpi_bytes_acked;
    traffic->is_retransmitting = info->tcpi_retransmits || info->tcpi_retrans;
    if (traffic->is_connecting) /* its times are not set yet */
        return;
    traffic->sent_ago_ms = info->tcpi_last_data_sent;
    traffic->received_ago_ms = info->tcpi_last_data_recv;
    traffic->acked_ago_ms = info->tcpi_last_ack_recv;

    uint32_t unsent = info->tcpi_notsent_bytes,
             in_flight = traffic->undelivered - MIN(unsent, traffic->undelivered);
    uint32_t next_segment = MIN(unsent, info->tcpi_snd_mss);
    bool fits =
        has_window ? (uint64_t)in_flight + next_segment <= info->tcpi_snd_wnd : unsent < info->tcpi_snd_mss;
    traffic->is_window_full = unsent && !fits && !in_flight;
    traffic->is_held_back =
        unsent && fits && unsent < info->tcpi_snd_mss && info->tcpi_unacked < info->tcpi_snd_cwnd;
}

static void take_tcp(const struct nlmsghdr *header, void *context)
{
    TrafficAnswer *answer = context;
    Traffic *traffic = answer->traffic;
    const struct inet_diag_msg *message = NLMSG_DATA(header);
    if (header->nlmsg_len < NLMSG_LENGTH(sizeof *message) || message->idiag_inode != answer->inode)
        return;
    if (message->idiag_state == STATE_LISTEN) {
        *traffic = (Traffic){.unread = message->idiag_rqueue, .limit = message->idiag_wqueue};
        answer->is_found = true;
        return;
    }
    traffic->is_connecting = message->idiag_state == STATE_SYN_SENT;
    traffic->has_fin = message->idiag_state == STATE_CLOSE_WAIT;
    traffic->unread =
        message->idiag_rqueue - MIN(message->idiag_rqueue, traffic->has_fin); /* it counts as a byte */
    traffic->undelivered = message->idiag_wqueue;
    struct tcp_info info = {0};
    size_t size = copy_attribute(header, sizeof *message, INET_DIAG_INFO, &info, sizeof info);
    take_tcp_info(traffic, &info, size > offsetof(struct tcp_info, tcpi_snd_wnd)); /* since Linux 5.4 */
    answer->is_found = size > offsetof(struct tcp_info, tcpi_data_segs_out);
}

static void take_unix(const struct nlmsghdr *header, void *context)
{
    TrafficAnswer *answer = context;
    const struct unix_diag_msg *message = NLMSG_DATA(header);
    if (header->nlmsg_len < NLMSG_LENGTH(sizeof *message) || message->udiag_ino != answer->inode ||
        message->udiag_type == SOCK_DGRAM)
        return;
    struct unix_diag_rqlen queues = {0};
    uint32_t memory[SK_MEMINFO_VARS] = {0};
    answer->is_found = copy_attribute(header, sizeof *message, UNIX_DIAG_RQLEN, &queues, sizeof queues);
    copy_attribute(header, sizeof *message, UNIX_DIAG_MEMINFO, memory, sizeof memory);
    Traffic *traffic = answer->traffic;
    traffic->unread = queues.udiag_rqueue;
    *(message->udiag_state == STATE_LISTEN ? &traffic->limit : &traffic->undelivered) = queues.udiag_wqueue;
    traffic->is_window_full =
        traffic->undelivered && memory[SK_MEMINFO_WMEM_ALLOC] >= memory[SK_MEMINFO_SNDBUF];
    /* The kernel keeps no times for these, so a request shows only until it is read. */
    if (traffic->is_client && traffic->undelivered)
        traffic->turn = TURN_SERVER;
}

static void ask_unix(Fd netlink, TrafficAnswer *answer)
{
    struct unix_diag_req request = {
        .sdiag_family = AF_UNIX,
        .udiag_ino = (uint32_t)answer->inode,
        .udiag_show = UDIAG_SHOW_RQLEN | UDIAG_SHOW_MEMINFO,
        .udiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE},
    };
    socket_diag_ask(netlink, &(DiagRequest){SOCK_DIAG_BY_FAMILY, &request, sizeof request, .take = take_unix,
                                            .context = answer});
}

/* A look-up by address would find any one of an SO_REUSEPORT group. Listeners have a small table of their
 * own. */
static bool ask_listener(Fd netlink, const Connection *listener, TrafficAnswer *answer)
{
    struct inet_diag_req request = {.idiag_states = 1 << STATE_LISTEN,
                                    .id.idiag_sport = htons(listener->server.port)};
    return socket_diag_ask(netlink, &(DiagRequest){TCPDIAG_GETSOCK, &request, sizeof request, .is_dump = true,
                                                   .take = take_tcp, .context = answer});
}

static void ask_connection(Fd netlink, const Connection *connection, TrafficAnswer *answer)
{
    struct inet_diag_req_v2 request = connection->flags & WAIT_INBOUND
                                          ? socket_diag_one_tcp(&connection->server, &connection->client)
                                          : socket_diag_one_tcp(&connection->client, &connection->server);
    request.idiag_ext = 1 << (INET_DIAG_INFO - 1);
    socket_diag_ask(netlink, &(DiagRequest){SOCK_DIAG_BY_FAMILY, &request, sizeof request, .take = take_tcp,
                                            .context = answer});
}

static Fd netlink_for(const TrafficLook *look, uint64_t namespace)
{
    TrafficReader *reader = look->reader;
    if (reader->namespace != namespace || (reader->netlink < 0 && namespace == reader->own_namespace)) {
        fd_close(&reader->netlink);
        reader->netlink = socket_diag_open(look->tid);
        reader->namespace = namespace;
    }
    return reader->netlink;
}

static KeptHistory *find_history(TrafficReader *reader, uint64_t inode)
{
    uint64_t now_ns = clock_now_ns();
    if (g_hash_table_size(reader->histories.entries) > MOST_UNAGED &&
        now_ns > reader->aged_ns + HISTORY_LIFE_NS) {
        reader->aged_ns = now_ns;
        cache_age(reader->histories.entries);
    }
    KeptHistory *kept = cache_get(reader->histories, inode);
    if (kept)
        kept->mark.is_used = true;
    return kept;
}

static KeptHistory *add_history(TrafficReader *reader, uint64_t inode)
{
    return cache_put(reader->histories, inode,
                     g_memdup2(&(KeptHistory){.mark.is_used = true}, sizeof(KeptHistory)));
}

bool traffic_read(TrafficLook *look, const SocketId *socket, const Connection *connection, Traffic *traffic)
{
    look->has_failed |= connection->is_from_proc;
    if (!connection->flags || connection->is_from_proc ||
        (socket->family != SOCKET_TCP && socket->family != SOCKET_UNIX))
        return false;
    TrafficReader *reader = look->reader;
    if (!look->spending.budget) {
        look->spending = budget_spend(&reader->budget);
        look->has_budget = spending_allowed(&look->spending);
    }
    KeptHistory *kept = find_history(reader, socket->inode);
    if (!look->has_budget) {
        look->has_failed = true;
        if (kept)
            *traffic = kept->history.latest;
        return kept;
    }

    *traffic = (Traffic){.is_client = connection->flags & WAIT_OUTBOUND};
    TrafficAnswer answer = {.inode = socket->inode, .traffic = traffic};
    Fd netlink = netlink_for(look, connection->namespace);
    look->has_failed |= netlink < 0;
    if (netlink < 0)
        return false;
    if (socket->family == SOCKET_UNIX) {
        ask_unix(netlink, &answer);
    } else if (connection->flags & WAIT_LISTENING) {
        look->has_failed |= !ask_listener(netlink, connection, &answer);
    } else {
        ask_connection(netlink, connection, &answer);
        if (answer.is_found)
            traffic_judge(traffic, &(kept ?: add_history(reader, socket->inode))->history);
    }
    return answer.is_found;
}

bool traffic_peer_holds_back(TrafficLook *look, const Connection *connection)
{
    if (!connection->peer || !look->has_budget)
        return false;
    Connection reverse = {.flags = connection->flags & WAIT_INBOUND ? WAIT_OUTBOUND : WAIT_INBOUND,
                          .client = connection->client,
                          .server = connection->server};
    Traffic traffic = {0};
    TrafficAnswer answer = {.inode = connection->peer, .traffic = &traffic};
    ask_connection(netlink_for(look, connection->namespace), &reverse, &answer);
    return answer.is_found && traffic.is_held_back;
}

uint32_t traffic_wait_flag(TrafficLook *look, const SocketId *socket, const Connection *connection,
                           uint32_t *waited_ms)
{
    Traffic traffic;
    if (socket->family != SOCKET_TCP || !(connection->flags & WAIT_OUTBOUND) ||
        !traffic_read(look, socket, connection, &traffic))
        return 0;
    *waited_ms = traffic.turn == TURN_SERVER ? traffic.sent_ago_ms : 0;
    if (traffic.turn == TURN_SERVER)
        return WAIT_AWAITS_REPLY;
    /* It may await the greeting of a server that has yet to accept it. */
    bool is_queued =
        !traffic.received.data && !traffic.sent.data && connection->listener && !connection->peer;
    return traffic.turn == TURN_CLIENT && !is_queued ? WAIT_KEPT_ALIVE : 0;
}
