/* Asks sock_diag for one socket's queues and counters. That takes a few microseconds and needs no root, but
 * for a socket in another network namespace. */
#pragma once

#include "sampler/cause/net/socket_cache.h"
#include "sampler/cause/net/traffic.h"

typedef struct TrafficReader TrafficReader;
TrafficReader *traffic_reader_new(Budget budget);
void traffic_reader_free(TrafficReader *reader);

/* Some readings of the sockets of `tid`: `g_auto(TrafficLook) look = {reader, tid}`. */
typedef struct {
    TrafficReader *reader;
    pid_t tid;
    Spending spending; /* from the first reading on */
    bool has_budget;   /* asked only then, since that takes a system call too */
    bool has_failed;   /* some reading was refused, or was past the budget */
} TrafficLook;

void traffic_look_end(TrafficLook *look);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TrafficLook, traffic_look_end)

/* False if the socket has closed, is neither TCP nor a Unix stream, or cannot be asked for. Past the budget
 * it gives the previous reading, if there was one. */
bool traffic_read(TrafficLook *look, const SocketId *socket, const Connection *connection, Traffic *traffic);

/* After traffic_read: whether the other end of a TCP connection, if it is in this namespace, holds data back.
 */
bool traffic_peer_holds_back(TrafficLook *look, const Connection *connection);

/* WAIT_AWAITS_REPLY, WAIT_KEPT_ALIVE or 0. `waited_ms` is set with the first. */
uint32_t traffic_wait_flag(TrafficLook *look, const SocketId *socket, const Connection *connection,
                           uint32_t *waited_ms);
