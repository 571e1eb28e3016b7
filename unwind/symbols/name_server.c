#include "unwind/symbols/name_server.h"

#include "base/error.h"
#include "base/helper_process.h"
#include "base/sandbox.h"
#include "unwind/symbols/module_names.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

struct NameServer {
    Fd orders;
    pid_t session;
};

typedef enum {
    SLOT_SOCKET,
    SLOT_OWN,
    SLOT_DEBUG,
    SLOT_SHARED,
    SLOT_COUNT,
} OrderSlot;

/* Asks for a parser. The packet has a copy, which tells what slots its SCM_RIGHTS fill. */
typedef struct {
    Fd fds[SLOT_COUNT];
} Order;

typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(Order))];
} Rights;

static bool send_order(Fd socket, Order *order)
{
    Rights rights = {.header = {.cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    size_t size = 0;
    for (OrderSlot slot = 0; slot < SLOT_COUNT; slot++)
        if (order->fds[slot] >= 0) {
            memcpy(rights.bytes + CMSG_LEN(size), &order->fds[slot], sizeof(Fd));
            size += sizeof(Fd);
        }
    rights.header.cmsg_len = CMSG_LEN(size);
    struct msghdr message = {.msg_iov = &(struct iovec){order, sizeof *order},
                             .msg_iovlen = 1,
                             .msg_control = &rights,
                             .msg_controllen = CMSG_SPACE(size)};
    return sendmsg(socket, &message, MSG_NOSIGNAL) >= 0;
}

static bool receive_order(Fd socket, Order *order)
{
    Rights rights = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){order, sizeof *order},
                             .msg_iovlen = 1,
                             .msg_control = &rights,
                             .msg_controllen = sizeof rights};
    if (recvmsg(socket, &message, 0) != sizeof *order)
        return false;
    size_t size = 0;
    for (OrderSlot slot = 0; slot < SLOT_COUNT; slot++) {
        bool was_sent = order->fds[slot] >= 0;
        order->fds[slot] = -1;
        if (was_sent && CMSG_LEN(size) < rights.header.cmsg_len) {
            memcpy(&order->fds[slot], rights.bytes + CMSG_LEN(size), sizeof(Fd));
            size += sizeof(Fd);
        }
    }
    return true;
}

static GVariant *answer(ModuleNames *names, NameQuestion question)
{
    CodeRange function = {0};
    if (question.topic == ASK_FUNCTION && !module_names_function_at(names, question.address, &function))
        function = (CodeRange){0};
    g_autofree char *variable =
        question.topic == ASK_VARIABLE ? module_names_variable(names, question.address) : NULL;
    g_autoptr(GArray) lines =
        question.topic == ASK_LINES ? module_names_lines(names, question.address) : source_lines_new();
    GVariantBuilder list;
    g_variant_builder_init(&list, G_VARIANT_TYPE("a(ayayu)"));
    for (guint i = 0; i < lines->len; i++) {
        const SourceLine *line = &g_array_index(lines, SourceLine, i);
        g_variant_builder_add(&list, "(^ay^ayu)", line->function ?: "", line->file ?: "", line->line);
    }
    return g_variant_ref_sink(
        g_variant_new("(tt^aya(ayayu))", function.start, function.end, variable ?: "", &list));
}

/* SIGALRM ends a parser that a file has sent round in circles. 0 turns it off. */
static void set_time_limit(time_t seconds)
{
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_sec = seconds}, NULL);
}

static void run_parser(Order *order)
{
    NameFiles files = {
        .own = elf_file_open(order->fds[SLOT_OWN]),
        .debug = elf_file_open(order->fds[SLOT_DEBUG]),
        .shared = elf_file_open(order->fds[SLOT_SHARED]),
    };
    for (OrderSlot slot = SLOT_OWN; slot < SLOT_COUNT; slot++)
        fd_close(&order->fds[slot]);
    if (!files.own)
        return;
    ModuleNames *names = module_names_new(files);
    Fd socket = order->fds[SLOT_SOCKET];
    for (NameQuestion question; read(socket, &question, sizeof question) == sizeof question;) {
        set_time_limit(MAX_NAME_ANSWER_S);
        g_autoptr(GVariant) reply = answer(names, question);
        set_time_limit(0);
        /* Any bytes make a GVariant, and these an empty one. */
        bool fits = g_variant_get_size(reply) <= MAX_NAME_ANSWER_SIZE;
        if (write(socket, fits ? g_variant_get_data(reply) : "", fits ? g_variant_get_size(reply) : 1) < 0)
            return;
    }
}

static void fork_parsers(Fd orders, G_GNUC_UNUSED const void *data)
{
    prctl(PR_SET_NAME, "wallprof-names");
    signal(SIGCHLD, SIG_IGN);
    signal(SIGALRM, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    /* systemd and pkill send these to us too, and the watch's last samples still need names. */
    signal(SIGTERM, SIG_IGN);
    signal(SIGINT, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    g_auto(Fd) null = open("/dev/null", O_RDWR);
    for (Fd stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        dup2(null, stream);
    elf_file_set_up();
    for (Order order; receive_order(orders, &order);) {
        if (fork() == 0) {
            fd_close(&orders);
            if (sandbox_enter())
                run_parser(&order);
            _exit(EXIT_SUCCESS);
        }
        for (OrderSlot slot = 0; slot < SLOT_COUNT; slot++)
            fd_close(&order.fds[slot]);
    }
}

NameServer *name_server_start(GError **error)
{
    pid_t session;
    Fd orders = helper_process_start(fork_parsers, NULL, &session);
    if (orders < 0) {
        error_fail(error,
                   "cannot start the process that parses symbols: %s; check `ulimit -u` and `ulimit -n`",
                   g_strerror(errno));
        return NULL;
    }
    NameServer *server = g_new(NameServer, 1);
    *server = (NameServer){.orders = orders, .session = session};
    return server;
}

void name_server_free(NameServer *server)
{
    fd_close(&server->orders);
    g_free(server);
}

pid_t name_server_session(const NameServer *server)
{
    return server->session;
}

Fd name_server_connect(NameServer *server, Fd own, Fd debug, Fd shared)
{
    Fd ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    g_auto(Fd) ours = ends[0];
    g_auto(Fd) theirs = ends[1];
    const struct timeval patience = {.tv_sec = MAX_NAME_ANSWER_S};
    setsockopt(ours, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    return send_order(server->orders, &(Order){{theirs, own, debug, shared}}) ? fd_steal(&ours) : -1;
}
