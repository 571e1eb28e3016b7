#include "sampler/cause/net/traffic.h"

enum {
    LONGEST_DELAYED_ACK_MS = 900, /* one that comes later answers a keepalive probe */
    HABIT_REQUESTS = 4,           /* a new connection's first segments are all acknowledged at once */
    ONE_WAY_SEGMENTS = 8,
    ONE_WAY_SEGMENT_BYTES = 1000, /* fuller segments may be one long request */
};

/* From the client's side. */
typedef struct {
    SegmentCounts requests;
    SegmentCounts replies;
} Exchange;

static SegmentCounts counts_since(SegmentCounts now, SegmentCounts before)
{
    return (SegmentCounts){now.data - before.data, now.bare_acks - before.bare_acks};
}

static Exchange exchange_of(const Traffic *traffic, SegmentCounts sent, SegmentCounts received)
{
    return traffic->is_client ? (Exchange){sent, received} : (Exchange){received, sent};
}

static Turn turn_after(const Traffic *traffic, bool we_spoke)
{
    return we_spoke == traffic->is_client ? TURN_SERVER : TURN_CLIENT;
}

/* Logs or metrics: many small messages, and never an answer. */
static bool is_one_way(const Traffic *traffic)
{
    Exchange all = exchange_of(traffic, traffic->sent, traffic->received);
    return all.replies.data == 0 && all.requests.data >= ONE_WAY_SEGMENTS &&
           (!traffic->is_client || traffic->bytes_acked / all.requests.data < ONE_WAY_SEGMENT_BYTES);
}

static bool has_keepalive_ack(const Traffic *traffic)
{
    return (int64_t)traffic->received_ago_ms - traffic->acked_ago_ms > LONGEST_DELAYED_ACK_MS;
}

/* Data acknowledges all that came before it. So if ours is not acknowledged, or was by a later segment, ours
 * came last; and if the peer has sent nothing but data, theirs did. */
static Turn proven_turn(const Traffic *traffic, SegmentCounts sent, SegmentCounts received)
{
    if (traffic->undelivered)
        return turn_after(traffic, true);
    if (!sent.data || !received.data)
        return turn_after(traffic, sent.data);
    if (traffic->sent_ago_ms != traffic->received_ago_ms)
        return turn_after(traffic, traffic->sent_ago_ms < traffic->received_ago_ms);
    if (traffic->unread || !received.bare_acks)
        return turn_after(traffic, false);
    if (traffic->acked_ago_ms < traffic->received_ago_ms && !has_keepalive_ack(traffic))
        return turn_after(traffic, true);
    return TURN_UNKNOWN;
}

static bool is_most(uint32_t part, uint32_t whole)
{
    return (uint64_t)part * 4 >= (uint64_t)whole * 3;
}

/* Both sides spoke within one jiffy: a quick answer, or the next request right after a slow one. A side that
 * answers quickly lets its data carry the acknowledgement, so the side that sends bare ones is the slow one.
 */
static Turn likely_turn(const Traffic *traffic, Exchange lately)
{
    Exchange all = exchange_of(traffic, traffic->sent, traffic->received);
    if (has_keepalive_ack(traffic))
        return all.requests.data <= all.replies.data ? TURN_CLIENT : TURN_UNKNOWN;
    if (!is_most(lately.replies.bare_acks, lately.requests.data))
        return TURN_CLIENT;
    if (all.requests.data < HABIT_REQUESTS)
        return all.requests.data <= all.replies.data ? TURN_CLIENT : TURN_UNKNOWN;
    if (!is_most(lately.requests.bare_acks, lately.requests.data))
        return TURN_SERVER;
    return all.requests.data == all.replies.data ? TURN_CLIENT : TURN_UNKNOWN;
}

static Turn turn_of(const Traffic *traffic, const TrafficHistory *history, bool has_moved)
{
    if (traffic->is_connecting)
        return TURN_SERVER;
    if ((traffic->has_fin && traffic->is_client) || is_one_way(traffic))
        return TURN_CLIENT;
    if (!traffic->sent.data && !traffic->received.data && !traffic->undelivered)
        return TURN_CLIENT;
    SegmentCounts sent = counts_since(traffic->sent, history->sent_before);
    SegmentCounts received = counts_since(traffic->received, history->received_before);
    Turn turn = proven_turn(traffic, sent, received);
    if (!turn && !has_moved)
        turn = history->latest.turn;
    return turn ?: likely_turn(traffic, exchange_of(traffic, sent, received));
}

void traffic_judge(Traffic *traffic, TrafficHistory *history)
{
    const Traffic *latest = &history->latest;
    bool has_moved =
        traffic->sent.data != latest->sent.data || traffic->received.data != latest->received.data;
    if (has_moved) {
        history->sent_before = latest->sent;
        history->received_before = latest->received;
    }
    traffic->turn = turn_of(traffic, history, has_moved);
    history->latest = *traffic;
}
