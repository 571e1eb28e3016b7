#include "sampler/cause/net/socket_dump.h"

#include "base/clock.h"
#include "proc/process.h"

#include <netinet/tcp.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>

typedef struct {
    SocketTable *table;
    SocketFamily family;
    const uint16_t *ports;
    uint64_t deadline_ns; /* in the thread's CPU time */
} Dump;

static bool has_time(const Dump *dump)
{
    return clock_thread_cpu_ns() < dump->deadline_ns;
}

static void add_inet(SocketTable *table, const struct nlmsghdr *header)
{
    const struct inet_diag_msg *message = NLMSG_DATA(header);
    if (header->nlmsg_len < NLMSG_LENGTH(sizeof *message))
        return;
    size_t size = message->idiag_family == AF_INET ? sizeof(struct in_addr) : sizeof(struct in6_addr);
    SocketEntry entry = {
        .inode = message->idiag_inode,
        .listening = message->id.idiag_dport == 0,
        .local = endpoint_of(message->id.idiag_src, size, ntohs(message->id.idiag_sport)),
        .remote = endpoint_of(message->id.idiag_dst, size, ntohs(message->id.idiag_dport)),
    };
    socket_table_add(table, &entry);
}

static void add_unix(SocketTable *table, const struct nlmsghdr *header)
{
    const struct unix_diag_msg *message = NLMSG_DATA(header);
    if (header->nlmsg_len < NLMSG_LENGTH(sizeof *message))
        return;
    SocketEntry entry = {.inode = message->udiag_ino};
    g_autofree char *path = NULL;
    int left = (int)(header->nlmsg_len - NLMSG_LENGTH(sizeof *message));
    for (const struct rtattr *field = (const void *)(message + 1); RTA_OK(field, left);
         field = RTA_NEXT(field, left)) {
        const uint32_t *inodes = RTA_DATA(field);
        size_t count = RTA_PAYLOAD(field) / sizeof *inodes;
        if (field->rta_type == UNIX_DIAG_NAME && !path)
            path = socket_path_text(RTA_DATA(field), RTA_PAYLOAD(field));
        else if (field->rta_type == UNIX_DIAG_PEER && count == 1)
            entry.peer = inodes[0];
        for (size_t i = 0; field->rta_type == UNIX_DIAG_ICONS && i < count; i++)
            socket_table_add_waiting(table, inodes[i], entry.inode);
    }
    entry.path = path;
    entry.listening = message->udiag_state == TCP_LISTEN || (message->udiag_type == SOCK_DGRAM && path);
    socket_table_add(table, &entry);
}

static bool ask(const Dump *dump, Fd netlink, int type, const void *request, size_t size)
{
    union {
        struct nlmsghdr header;
        char bytes[32 * 1024];
    } buffer;
    buffer.header = (struct nlmsghdr){NLMSG_LENGTH(size), type, NLM_F_REQUEST | NLM_F_DUMP, 0, 0};
    memcpy(buffer.bytes + NLMSG_HDRLEN, request, size);
    if (send(netlink, &buffer, buffer.header.nlmsg_len, 0) < 0)
        return false;

    for (ssize_t left; has_time(dump) && (left = recv(netlink, &buffer, sizeof buffer, MSG_DONTWAIT)) > 0;) {
        for (struct nlmsghdr *header = &buffer.header; NLMSG_OK(header, left);
             header = NLMSG_NEXT(header, left)) {
            /* Either carries an error number, which says so if the kernel lacks this protocol's module. */
            if (header->nlmsg_type == NLMSG_DONE || header->nlmsg_type == NLMSG_ERROR)
                return *(const int *)NLMSG_DATA(header) == 0;
            (dump->family == SOCKET_UNIX ? add_unix : add_inet)(dump->table, header);
        }
    }
    return false;
}

/* One step of a filter program, which accepts a socket by jumping to its very end and rejects it by jumping
 * past. */
typedef struct {
    struct inet_diag_bc_op compare; /* goes on to `accept`, or else to the next step */
    struct inet_diag_bc_op port;
    struct inet_diag_bc_op accept;
} PortTest;

static void write_port_tests(PortTest *tests, size_t count, const uint16_t *ports)
{
    const uint8_t step = sizeof(struct inet_diag_bc_op);
    for (size_t i = 0; i < count; i++) {
        tests[i] = (PortTest){
            .compare = {i % 2 ? INET_DIAG_BC_S_EQ : INET_DIAG_BC_D_EQ, 2 * step,
                        sizeof *tests + (i == count - 1 ? step : 0)},
            .port = {.no = ports[i / 2]},
            .accept = {INET_DIAG_BC_JMP, step, (count - 1 - i) * sizeof *tests + step},
        };
    }
}

/* The older form of request covers IPv4 and IPv6 in one walk of the kernel's large table. */
static bool ask_tcp(const Dump *dump, Fd netlink)
{
    uint32_t states = ((1 << (TCP_CLOSING + 1)) - 1) & ~(1 << TCP_TIME_WAIT | 1 << TCP_CLOSE);
    struct {
        struct inet_diag_req all;
        struct rtattr filter;
        PortTest tests[2 * SOCKET_PORTS];
    } request = {
        .all.idiag_states = states,
        .filter = {RTA_LENGTH(sizeof request.tests), INET_DIAG_REQ_BYTECODE},
    };
    if (dump->ports)
        write_port_tests(request.tests, G_N_ELEMENTS(request.tests), dump->ports);
    return ask(dump, netlink, TCPDIAG_GETSOCK, &request, dump->ports ? sizeof request : sizeof request.all);
}

static bool ask_netlink(const Dump *dump, Fd netlink)
{
    if (dump->family == SOCKET_UNIX) {
        struct unix_diag_req request = {
            .sdiag_family = AF_UNIX,
            .udiag_states = UINT32_MAX,
            .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER | UDIAG_SHOW_ICONS,
        };
        return ask(dump, netlink, SOCK_DIAG_BY_FAMILY, &request, sizeof request);
    }
    if (dump->family == SOCKET_TCP)
        return ask_tcp(dump, netlink);
    struct inet_diag_req_v2 v4 = {AF_INET, IPPROTO_UDP, .idiag_states = UINT32_MAX}, v6 = v4;
    v6.sdiag_family = AF_INET6;
    return ask(dump, netlink, SOCK_DIAG_BY_FAMILY, &v4, sizeof v4) &&
           ask(dump, netlink, SOCK_DIAG_BY_FAMILY, &v6, sizeof v6);
}

static Fd open_netlink(void)
{
    return socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
}

/* A socket stays in the namespace where it was made, so this thread enters that for a moment. Entering its
 * own first shows that it will be allowed back. */
Fd socket_dump_open(pid_t tid)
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

/* Listing even an empty namespace's TCP sockets takes milliseconds. */
static bool has_none(const Dump *dump, pid_t tid, const char *suffix)
{
    g_autofree char *counts =
        dump->family == SOCKET_TCP ? process_read_all(tid, "net/sockstat%s", suffix) : NULL;
    g_autofree char *none = g_strdup_printf("TCP%s: inuse 0", suffix);
    return counts && strstr(counts, none);
}

static void read_proc_file(const Dump *dump, pid_t tid, const char *suffix)
{
    if (has_none(dump, tid, suffix))
        return;
    g_autoptr(FILE) file =
        fopen(process_path(tid, "net/%s%s", socket_family_name(dump->family), suffix).text, "re");
    for (char line[512]; file && has_time(dump) && fgets(line, sizeof line, file);)
        socket_table_add_line(dump->table, line);
}

SocketTable *socket_dump(pid_t tid, SocketFamily family, const uint16_t *ports, uint64_t longest_ns)
{
    g_autoptr(SocketTable) table = socket_table_new(family);
    Dump dump = {table, family, ports, clock_thread_cpu_ns() + longest_ns};
    g_auto(Fd) netlink = socket_dump_open(tid);
    if (netlink >= 0 && ask_netlink(&dump, netlink))
        return g_steal_pointer(&table);

    read_proc_file(&dump, tid, "");
    if (family != SOCKET_UNIX)
        read_proc_file(&dump, tid, "6");
    return has_time(&dump) ? g_steal_pointer(&table) : NULL;
}

uint64_t socket_dump_inode(Fd netlink, const Endpoint *local, const Endpoint *remote)
{
    bool v4 = IN6_IS_ADDR_V4MAPPED(&local->host);
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 one;
    } request = {
        {.nlmsg_len = sizeof request, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
        {v4 ? AF_INET : AF_INET6, IPPROTO_TCP,
         .id = {htons(local->port), htons(remote->port),
                .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}},
    };
    size_t size = v4 ? sizeof(struct in_addr) : sizeof(struct in6_addr), skipped = sizeof local->host - size;
    memcpy(request.one.id.idiag_src, local->host.s6_addr + skipped, size);
    memcpy(request.one.id.idiag_dst, remote->host.s6_addr + skipped, size);

    struct {
        struct nlmsghdr header;
        struct inet_diag_msg socket;
    } answer;
    bool is_found = send(netlink, &request, sizeof request, 0) > 0 &&
                    recv(netlink, &answer, sizeof answer, MSG_DONTWAIT) == sizeof answer &&
                    answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
    /* For lack of a connection, the kernel answers with the listener that would take it. */
    return is_found && answer.socket.id.idiag_dport ? answer.socket.idiag_inode : 0;
}
