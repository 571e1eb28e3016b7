/* The kernel's sock_diag interface: one request, and its answers. */
#pragma once

#include "base/fd.h"
#include "sampler/cause/net/socket_table.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>

/* A sock_diag socket in the thread's network namespace, or -1. Another namespace needs root. */
Fd socket_diag_open(pid_t tid);

typedef struct {
    int type;
    const void *bytes;
    size_t size;
    bool is_dump;
    uint64_t
        deadline_ns; /* in the thread's CPU time, or 0. A dump that passes it leaves the socket unusable. */
    void (*take)(const struct nlmsghdr *answer, void *context);
    void *context;
} DiagRequest;

/* False if the kernel refused, lacks the protocol's module, or did not finish in time. */
bool socket_diag_ask(Fd netlink, const DiagRequest *request);

/* Asks for one TCP connection, by one look-up in the kernel's hash table. For lack of it, the kernel answers
 * with the listener that would take it. */
struct inet_diag_req_v2 socket_diag_one_tcp(const Endpoint *local, const Endpoint *remote);

/* The inode of one TCP connection. 0 if there is none, or it has not been accepted. */
uint64_t socket_diag_inode(Fd netlink, const Endpoint *local, const Endpoint *remote);
