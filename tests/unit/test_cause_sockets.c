#include "sampler/cause/net/socket_dump.h"
#include "tests/unit/scene.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/un.h>

typedef enum {
    TCP4,
    UNIX,
    TCP6,
    DUAL_STACK, /* an IPv4 client of an IPv6 socket */
    UDP4,
} Variant;

enum {
    PORT,
    SERVING,
    CALLING,
};

typedef enum {
    NEVER_ACCEPT,
    ACCEPT,
    ACCEPT_IN_CHILD,
    ACCEPT_WHEN_TOLD,
    ACCEPT_AND_READ,
    ACCEPT_AND_WATCH,
    ACCEPT_AND_FLOOD,
} Serving;

typedef enum {
    READ,
    POLL,
    WRITE,
    CONNECT_MORE,
    WATCH,
    WATCH_TWO,
    ASK,
    ASK_AMONG_MANY,
    IGNORE,
} Calling;

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_un local;
} Address;

static int open_socket(const Board *board, bool serving, Address *address)
{
    in_port_t port = serving ? 0 : htons(board->numbers[PORT]);
    *address = (Address){.v4 = {AF_INET, port, {htonl(INADDR_LOOPBACK)}, {0}}};
    if (board->variant == TCP6 || (board->variant == DUAL_STACK && serving)) {
        address->v6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = port};
        inet_pton(AF_INET6, board->variant == TCP6 ? "::1" : "::ffff:127.0.0.1", &address->v6.sin6_addr);
    } else if (board->variant == UNIX) {
        address->local = (struct sockaddr_un){.sun_family = AF_UNIX};
        g_strlcpy(address->local.sun_path, board->path, sizeof address->local.sun_path);
    }
    return socket(address->any.sa_family, board->variant == UDP4 ? SOCK_DGRAM : SOCK_STREAM, 0);
}

static int listen_locally(Board *board)
{
    Address address;
    int fd = open_socket(board, true, &address);
    unlink(board->path);
    MUST(bind(fd, &address.any, sizeof address.local) == 0);
    listen(fd, board->numbers[CALLING] == WATCH_TWO ? 2 : 0);
    getsockname(fd, &address.any, &(socklen_t){sizeof address});
    board->numbers[PORT] = ntohs(address.v4.sin_port);
    return fd;
}

static void watch_all(Board *board, int listener, int connection)
{
    int epoll = epoll_create1(0), fds[] = {eventfd(0, 0), connection, listener};
    for (size_t i = 0; i < G_N_ELEMENTS(fds); i++)
        epoll_ctl(epoll, EPOLL_CTL_ADD, fds[i], &(struct epoll_event){.events = EPOLLIN});
    board->holder = getpid();
    epoll_wait(epoll, &(struct epoll_event){0}, 1, -1);
}

static void flood(Board *board, int listener, int connection)
{
    static char bytes[1 << 16];
    board->holder = getpid();
    for (;;)
        if (send(connection, bytes, sizeof bytes, MSG_DONTWAIT) < 0)
            poll((struct pollfd[]){{listener, POLLIN, 0}, {connection, POLLOUT, 0}}, 2, -1);
}

static void serve(Board *board)
{
    int listener = listen_locally(board);
    Serving serving = board->numbers[SERVING];
    board->holder = 0;
    board->ready = true;
    if (serving == ACCEPT_WHEN_TOLD)
        await_change(&board->step, 0);
    if (serving == NEVER_ACCEPT ||
        ((serving == ACCEPT_IN_CHILD || serving == ACCEPT_WHEN_TOLD) && fork() != 0))
        sleep_forever();
    int connection = accept(listener, NULL, NULL);
    if (serving == ACCEPT_AND_FLOOD)
        flood(board, listener, connection);
    if (serving == ACCEPT_AND_WATCH)
        watch_all(board, listener, connection);
    if (serving == ACCEPT_IN_CHILD || serving == ACCEPT_WHEN_TOLD)
        close(listener);
    board->holder = getpid();
    if (serving == ACCEPT_AND_READ)
        recv(connection, &(char){0}, 1, 0);
    sleep_forever();
}

static int connect_locally(const Board *board)
{
    Address address;
    int fd = open_socket(board, false, &address);
    MUST(connect(fd, &address.any, sizeof address.local) == 0);
    return fd;
}

static void watch_calls(const Board *board, int connection)
{
    int second = board->numbers[CALLING] == WATCH_TWO ? connect_locally(board) : -1;
    poll((struct pollfd[]){{connection, POLLIN, 0}, {second, POLLIN, 0}, {eventfd(0, 0), POLLIN, 0}}, 3, -1);
}

/* The request goes out on a descriptor above many others. */
static void ask_among_many(int connection)
{
    struct pollfd entries[100];
    for (size_t i = 0; i < G_N_ELEMENTS(entries) - 1; i++)
        entries[i] = (struct pollfd){eventfd(0, 0), POLLIN, 0};
    entries[G_N_ELEMENTS(entries) - 1] = (struct pollfd){dup(connection), POLLIN, 0};
    MUST(write(connection, "?", 1) == 1);
    poll(entries, G_N_ELEMENTS(entries), -1);
}

static void call(Board *board)
{
    static char bytes[1 << 16];
    int fd = connect_locally(board);
    board->ready = true;
    switch (board->numbers[CALLING]) {
    case READ:
        MUST(read(fd, bytes, 1) < 0);
        break;
    case POLL:
        poll(&(struct pollfd){fd, POLLIN, 0}, 1, 1000 * 1000);
        break;
    case WATCH:
    case WATCH_TWO:
        watch_calls(board, fd);
        break;
    case ASK:
        MUST(write(fd, "?", 1) == 1 && read(fd, bytes, 1) < 0);
        break;
    case ASK_AMONG_MANY:
        ask_among_many(fd);
        break;
    case IGNORE:
        sleep_forever();
    case WRITE:
        while (send(fd, bytes, sizeof bytes, 0) > 0) {
        }
        break;
    default:
        connect_locally(board);
    }
}

static const char *text_for(const Board *board, const char *inet_format)
{
    static char text[512];
    const char *host = board->variant == TCP6 ? "[::1]" : "127.0.0.1";
    if (board->variant == UNIX)
        snprintf(text, sizeof text, "unix %s", board->path);
    else
        snprintf(text, sizeof text, inet_format, board->variant == UDP4 ? "udp" : "tcp", host,
                 board->numbers[PORT]);
    return text;
}

#define OUTBOUND_TEXT "%1$s %2$s -> %2$s:%3$d"
#define INBOUND_TEXT "%1$s %2$s:%3$d <- %2$s"
#define LISTENER_TEXT "%1$s %2$s:%3$d"

/* The variants that have connections come first. IPv6 is left out where the machine has none. */
static int stream_count(void)
{
    g_autofree char *addresses = NULL;
    g_file_get_contents("/proc/net/if_inet6", &addresses, NULL, NULL);
    return addresses && strstr(addresses, " lo\n") ? UDP4 : TCP6;
}

/* Returns the client, once it is served. */
static pid_t start_both(Scene *scene, Board *board, Serving serving, Calling calling)
{
    board->numbers[SERVING] = serving;
    board->numbers[CALLING] = calling;
    board->next_holder = scene_start(scene, serve);
    pid_t client = scene_start(scene, call);
    if (serving != NEVER_ACCEPT && serving != ACCEPT_WHEN_TOLD) {
        await_change(&board->holder, 0);
        await_blocked(board->holder);
    }
    return client;
}

SCENE_TEST(a_client_names_the_address_and_the_server)
{
    for (; board->variant < stream_count(); board->variant++) {
        const Cause *cause = scene_look(scene, start_both(scene, board, ACCEPT, READ));
        assert_cause(cause, WAIT_NETWORK, text_for(board, OUTBOUND_TEXT), board->holder);
        assert_int_equal(cause->flags, WAIT_OUTBOUND | WAIT_HOLDER_IS_PROCESS);
        assert_string_equal(cause->holder_state, "sleeping in rt_sigsuspend");
    }
}

SCENE_TEST(a_poll_on_one_socket_is_a_wait_for_the_child_that_serves_it)
{
    for (; board->variant < stream_count(); board->variant++) {
        const Cause *cause = scene_look(scene, start_both(scene, board, ACCEPT_IN_CHILD, POLL));
        assert_cause(cause, WAIT_NETWORK, text_for(board, OUTBOUND_TEXT), board->holder);
        assert_int_not_equal(board->holder, board->next_holder);
    }
}

SCENE_TEST(the_listener_holds_a_connection_until_it_is_accepted)
{
    for (; board->variant < stream_count(); board->variant++) {
        board->step = 0;
        const Cause *cause = scene_look(scene, start_both(scene, board, ACCEPT_WHEN_TOLD, READ));
        assert_cause(cause, WAIT_NETWORK, text_for(board, OUTBOUND_TEXT), board->next_holder);
        board->step = 1;
        await_change(&board->holder, 0);
        scene_expect_in_time(scene, text_for(board, OUTBOUND_TEXT), board->holder);
    }
}

SCENE_TEST(a_connect_to_a_full_queue_names_the_listener)
{
    for (; board->variant < stream_count(); board->variant++) {
        const Cause *cause = scene_look(scene, start_both(scene, board, NEVER_ACCEPT, CONNECT_MORE));
        assert_cause(cause, WAIT_NETWORK, text_for(board, OUTBOUND_TEXT), board->next_holder);
    }
}

SCENE_TEST(a_full_socket_is_marked_as_written_to)
{
    board->variant = UNIX;
    const Cause *cause = scene_look(scene, start_both(scene, board, ACCEPT, WRITE));
    assert_cause(cause, WAIT_NETWORK, text_for(board, ""), board->holder);
    assert_int_equal(cause->flags, WAIT_WRITING | WAIT_HOLDER_IS_PROCESS);
}

SCENE_TEST(a_udp_client_names_the_server)
{
    board->variant = UDP4;
    const Cause *cause = scene_look(scene, start_both(scene, board, NEVER_ACCEPT, READ));
    assert_cause(cause, WAIT_NETWORK, text_for(board, OUTBOUND_TEXT), board->next_holder);
}

SCENE_TEST(a_server_names_its_listener_and_then_its_client)
{
    board->numbers[SERVING] = ACCEPT_AND_READ;
    for (; board->variant < stream_count(); board->variant++) {
        pid_t server = scene_start(scene, serve);
        const Cause *cause = scene_look(scene, server);
        assert_cause(cause, WAIT_NETWORK, text_for(board, LISTENER_TEXT), 0);
        assert_int_equal(cause->flags, WAIT_LISTENING);

        pid_t client = scene_start(scene, call);
        await_change(&board->holder, 0);
        cause = scene_look(scene, server);
        assert_cause(cause, WAIT_NETWORK, text_for(board, INBOUND_TEXT), client);
        assert_int_equal(cause->flags, WAIT_INBOUND | WAIT_HOLDER_IS_PROCESS);
    }
}

SCENE_TEST(an_event_loop_names_its_clients_by_their_listener)
{
    for (; board->variant < stream_count(); board->variant++) {
        start_both(scene, board, ACCEPT_AND_WATCH, READ);
        const Cause *cause = scene_look(scene, board->holder);
        g_autofree char *text = g_strconcat(text_for(board, LISTENER_TEXT), ", eventfd", NULL);
        assert_cause(cause, WAIT_POLL, text, 0);
        assert_int_equal(cause->flags, WAIT_LISTENING | WAIT_INBOUND);
    }
}

static const char *loop_text_for(const Board *board)
{
    static char text[600];
    snprintf(text, sizeof text, "%s, eventfd", text_for(board, OUTBOUND_TEXT));
    return text;
}

SCENE_TEST(an_event_loop_with_one_call_names_who_serves_it)
{
    for (; board->variant < stream_count(); board->variant++) {
        board->step = 0;
        const Cause *cause = scene_look(scene, start_both(scene, board, ACCEPT_WHEN_TOLD, WATCH));
        assert_cause(cause, WAIT_POLL, loop_text_for(board), board->next_holder);
        board->step = 1;
        await_change(&board->holder, 0);
        scene_expect_in_time(scene, loop_text_for(board), board->holder);
    }
}

SCENE_TEST(an_event_loop_with_several_calls_names_a_server_that_takes_them_itself)
{
    const Cause *cause = scene_look(scene, start_both(scene, board, ACCEPT, WATCH_TWO));
    assert_cause(cause, WAIT_POLL, loop_text_for(board), board->holder);
    cause = scene_look(scene, start_both(scene, board, ACCEPT_IN_CHILD, WATCH_TWO));
    assert_cause(cause, WAIT_POLL, loop_text_for(board), 0);
}

SCENE_TEST(an_event_loop_names_the_client_that_does_not_read)
{
    board->variant = UNIX;
    pid_t client = start_both(scene, board, ACCEPT_AND_FLOOD, IGNORE);
    g_autofree char *text = g_strdup_printf("unix %s (full), unix %s", board->path, board->path);
    assert_cause(scene_look(scene, board->holder), WAIT_POLL, text, client);
}

SCENE_TEST(a_client_that_has_asked_awaits_a_reply)
{
    const Cause *cause = scene_look(scene, start_both(scene, board, ACCEPT, ASK));
    assert_cause(cause, WAIT_NETWORK, text_for(board, OUTBOUND_TEXT), board->holder);
    assert_int_equal(cause->flags, WAIT_OUTBOUND | WAIT_AWAITS_REPLY | WAIT_HOLDER_IS_PROCESS);
}

SCENE_TEST(a_large_set_is_named_by_the_one_reply_that_it_awaits)
{
    const Cause *cause = scene_look(scene, start_both(scene, board, ACCEPT, ASK_AMONG_MANY));
    assert_cause(cause, WAIT_POLL, text_for(board, OUTBOUND_TEXT), board->holder);
    assert_int_equal(cause->flags, WAIT_OUTBOUND | WAIT_AWAITS_REPLY | WAIT_HOLDER_IS_PROCESS);
}

SCENE_TEST(an_event_loop_that_has_asked_nothing_only_keeps_its_connection_alive)
{
    const Cause *cause = scene_look(scene, start_both(scene, board, ACCEPT, WATCH));
    assert_int_equal(cause->flags & (WAIT_AWAITS_REPLY | WAIT_KEPT_ALIVE), WAIT_KEPT_ALIVE);
}

SCENE_TEST(a_thread_that_was_seen_watching_the_other_end_serves_it)
{
    pid_t client = start_both(scene, board, ACCEPT_AND_WATCH, READ);
    assert_false(scene_look(scene, client)->flags & WAIT_HOLDER_SERVES);
    scene_look(scene, board->holder);
    assert_true(scene_look(scene, client)->flags & WAIT_HOLDER_SERVES);
}

static void call_in_own_network(Board *board)
{
    board->step = unshare(CLONE_NEWUSER | CLONE_NEWNET) == 0;
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    MUST(!board->step || ioctl(socket(AF_INET, SOCK_DGRAM, 0), SIOCSIFFLAGS, &loopback) == 0);
    int listener = listen_locally(board);
    pid_t server = fork();
    if (server == 0)
        sleep_forever();
    close(listener);
    board->holder = server;
    call(board);
}

SCENE_TEST(a_target_in_another_network_namespace_gets_its_own_sockets)
{
    const Cause *cause = scene_play(scene, call_in_own_network);
    if (!board->step)
        skip();
    assert_cause(cause, WAIT_NETWORK, text_for(board, OUTBOUND_TEXT), board->holder);
}

SCENE_TEST(a_dump_of_some_ports_has_both_ends_of_those_and_no_others)
{
    start_both(scene, board, ACCEPT, READ);
    uint16_t port = board->numbers[PORT];
    start_both(scene, board, ACCEPT, READ);
    for (size_t i = 0; i < SOCKET_PORTS; i++) {
        uint16_t ports[SOCKET_PORTS] = {1, 1, 1, 1};
        ports[i] = port;
        g_autoptr(SocketTable) table = socket_dump(getpid(), SOCKET_TCP, ports, UINT32_MAX);
        assert_int_equal(socket_table_size(table), 3);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scene_test(a_client_names_the_address_and_the_server),
        scene_test(a_poll_on_one_socket_is_a_wait_for_the_child_that_serves_it),
        scene_test(the_listener_holds_a_connection_until_it_is_accepted),
        scene_test(a_connect_to_a_full_queue_names_the_listener),
        scene_test(a_full_socket_is_marked_as_written_to),
        scene_test(a_udp_client_names_the_server),
        scene_test(a_server_names_its_listener_and_then_its_client),
        scene_test(an_event_loop_names_its_clients_by_their_listener),
        scene_test(an_event_loop_with_one_call_names_who_serves_it),
        scene_test(an_event_loop_with_several_calls_names_a_server_that_takes_them_itself),
        scene_test(an_event_loop_names_the_client_that_does_not_read),
        scene_test(a_client_that_has_asked_awaits_a_reply),
        scene_test(a_large_set_is_named_by_the_one_reply_that_it_awaits),
        scene_test(an_event_loop_that_has_asked_nothing_only_keeps_its_connection_alive),
        scene_test(a_thread_that_was_seen_watching_the_other_end_serves_it),
        scene_test(a_target_in_another_network_namespace_gets_its_own_sockets),
        scene_test(a_dump_of_some_ports_has_both_ends_of_those_and_no_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
