#include "sampler/cause/net/socket_diag.h"

#include "base/clock.h"
#include "proc/process.h"

#include <sched.h>
#include <string.h>
#include <unistd.h>

#include <linux/sock_diag.h>

static Fd open_netlink(void)
{
    return socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
}

/* A socket stays in the namespace where it was made, so this thread enters that for a moment. Entering its
 * own first shows that it will be allowed back. */
Fd socket_diag_open(pid_t tid)
{
    if (process_namespace(tid, "net") == process_namespace(gettid(), "net"))
        return open_netlink();
    g_auto(Fd) ours = process_open(PROC_SELF, "ns/net");
    g_auto(Fd) theirs = process_open(tid, "ns/net");
    if (setns(ours, CLONE_NEWNET) != 0 || setns(theirs, CLONE_NEWNET) != 0)
        return -1;
    g_auto(Fd) netlink = open_netlink();
    return setns(ours, CLONE_NEWNET) == 0 ? fd_steal(&netlink) : -1;
}

static bool has_time(const DiagRequest *request)
{
    return !request->deadline_ns || clock_thread_cpu_ns() < request->deadline_ns;
}

bool socket_diag_ask(Fd netlink, const DiagRequest *request)
{
    union {
        struct nlmsghdr header;
        char bytes[32 * 1024];
    } buffer;
    int flags = NLM_F_REQUEST | (request->is_dump ? NLM_F_DUMP : 0);
    buffer.header = (struct nlmsghdr){NLMSG_LENGTH(request->size), request->type, flags, 0, 0};
    memcpy(buffer.bytes + NLMSG_HDRLEN, request->bytes, request->size);
    if (send(netlink, &buffer, buffer.header.nlmsg_len, 0) < 0)
        return false;

    for (ssize_t left;
         has_time(request) && (left = recv(netlink, &buffer, sizeof buffer, MSG_DONTWAIT)) > 0;) {
        for (struct nlmsghdr *header = &buffer.header; NLMSG_OK(header, left);
             header = NLMSG_NEXT(header, left)) {
            /* Either carries an error number. */
            if (header->nlmsg_type == NLMSG_DONE || header->nlmsg_type == NLMSG_ERROR)
                return *(const int *)NLMSG_DATA(header) == 0;
            request->take(header, request->context);
        }
        if (!request->is_dump)
            return true;
    }
    return false;
}

struct inet_diag_req_v2 socket_diag_one_tcp(const Endpoint *local, const Endpoint *remote)
{
    bool v4 = IN6_IS_ADDR_V4MAPPED(&local->host);
    struct inet_diag_req_v2 request = {v4 ? AF_INET : AF_INET6, IPPROTO_TCP,
                                       .id = {htons(local->port), htons(remote->port),
                                              .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}};
    size_t size = v4 ? sizeof(struct in_addr) : sizeof(struct in6_addr), skipped = sizeof local->host - size;
    memcpy(request.id.idiag_src, local->host.s6_addr + skipped, size);
    memcpy(request.id.idiag_dst, remote->host.s6_addr + skipped, size);
    return request;
}

static void take_inode(const struct nlmsghdr *header, void *inode)
{
    const struct inet_diag_msg *message = NLMSG_DATA(header);
    if (header->nlmsg_len >= NLMSG_LENGTH(sizeof *message) && message->id.idiag_dport)
        *(uint64_t *)inode = message->idiag_inode;
}

uint64_t socket_diag_inode(Fd netlink, const Endpoint *local, const Endpoint *remote)
{
    struct inet_diag_req_v2 request = socket_diag_one_tcp(local, remote);
    uint64_t inode = 0;
    socket_diag_ask(netlink, &(DiagRequest){SOCK_DIAG_BY_FAMILY, &request, sizeof request, .take = take_inode,
                                            .context = &inode});
    return inode;
}
