#include "sampler/cause/net/socket_dump.h"

#include "base/clock.h"
#include "proc/process.h"

#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>

#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>

enum {
    FEW_LINES = 64
};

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

static void add_inet(const struct nlmsghdr *header, void *table)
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

static void add_unix(const struct nlmsghdr *header, void *table)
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
    return socket_diag_ask(netlink,
                           &(DiagRequest){type, request, size, true, dump->deadline_ns,
                                          dump->family == SOCKET_UNIX ? add_unix : add_inet, dump->table});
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

/* Listing even an empty namespace's TCP sockets takes milliseconds. */
static bool has_none(const Dump *dump, pid_t tid, const char *suffix)
{
    g_autofree char *counts =
        dump->family == SOCKET_TCP ? process_read_all(tid, "net/sockstat%s", suffix) : NULL;
    g_autofree char *none = g_strdup_printf("TCP%s: inuse 0", suffix);
    return counts && strstr(counts, none);
}

/* False if time ran out. The kernel walks its whole hash table for a few lines, so those are never wasted. */
static bool read_proc_file(const Dump *dump, pid_t tid, const char *suffix)
{
    if (has_none(dump, tid, suffix))
        return true;
    g_autoptr(FILE) file =
        fopen(process_path(tid, "net/%s%s", socket_family_name(dump->family), suffix).text, "re");
    char line[512];
    for (unsigned count = 0; file && fgets(line, sizeof line, file); count++) {
        if (count >= FEW_LINES && !has_time(dump))
            return false;
        socket_table_add_line(dump->table, line);
    }
    return true;
}

SocketTable *socket_dump(pid_t tid, SocketFamily family, const uint16_t *ports, uint64_t longest_ns)
{
    g_autoptr(SocketTable) table = socket_table_new(family);
    Dump dump = {table, family, ports, clock_thread_cpu_ns() + longest_ns};
    g_auto(Fd) netlink = socket_diag_open(tid);
    if (netlink >= 0 && ask_netlink(&dump, netlink))
        return g_steal_pointer(&table);

    bool is_whole = (netlink < 0 || has_time(&dump)) && read_proc_file(&dump, tid, "") &&
                    (family == SOCKET_UNIX || read_proc_file(&dump, tid, "6"));
    return is_whole ? g_steal_pointer(&table) : NULL;
}
