/* What the kernel's counters say about one socket at one moment, and whose turn it is to speak. No payload is
 * read. It touches nothing but the data that it is given. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    TURN_UNKNOWN,
    TURN_CLIENT, /* the connection is at rest */
    TURN_SERVER, /* a request has had no answer */
} Turn;

/* TCP segments in one direction, since the handshake. They wrap. */
typedef struct {
    uint32_t data;
    uint32_t bare_acks;
} SegmentCounts;

typedef struct {
    bool is_client;
    bool is_connecting;
    bool has_fin; /* the peer has closed its side */
    bool is_retransmitting;
    bool is_window_full;  /* data waits for the peer to read */
    uint32_t unread;      /* bytes; for a listener, connections */
    uint32_t limit;       /* of a listener's queue */
    uint32_t undelivered; /* bytes that are unsent or unacknowledged; on a Unix socket, unread by the peer */

    /* Only TCP has these. */
    bool is_held_back; /* less than a segment is unsent, though the window has room */
    SegmentCounts sent;
    SegmentCounts received;
    uint64_t bytes_acked;
    uint32_t sent_ago_ms; /* all three in steps of a jiffy, which is 1 to 10 ms */
    uint32_t received_ago_ms;
    uint32_t acked_ago_ms;

    Turn turn;
} Traffic;

/* What is remembered of a TCP connection from one reading to the next. All zero at first. */
typedef struct {
    Traffic latest;
    SegmentCounts sent_before; /* at the last reading after which data moved */
    SegmentCounts received_before;
} TrafficHistory;

/* Sets `traffic->turn`, and adds the reading to the history. */
void traffic_judge(Traffic *traffic, TrafficHistory *history);
