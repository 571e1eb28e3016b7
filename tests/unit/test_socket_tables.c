#include "sampler/cause/net/socket_dump.h"
#include "sampler/cause/net/socket_threads.h"
#include "tests/unit/scene.h"

#include <sched.h>
#include <sys/socket.h>

TEST(a_socket_is_served_by_the_one_thread_that_waits_on_it_now)
{
    SocketThreads *threads = socket_threads_new();
    socket_threads_begin(threads, 7);
    socket_threads_add(threads, 7, 7, 100);
    socket_threads_add(threads, 7, 7, 101);
    assert_int_equal(socket_threads_find(threads, 7, 100), 7);
    assert_int_equal(socket_threads_find(threads, 9, 100), 0);

    socket_threads_begin(threads, 8);
    socket_threads_add(threads, 7, 8, 101);
    socket_threads_begin(threads, 7);
    socket_threads_add(threads, 7, 7, 101);
    assert_int_equal(socket_threads_find(threads, 7, 100), 0);
    assert_int_equal(socket_threads_find(threads, 7, 101), 0);
    socket_threads_free(threads);
}

/* Leaves the size of the table in `step`, or -1 for none. From a user namespace of its own not even root may
 * enter the holder's network, so /proc is read. */
static void dump_with_no_time(Board *board)
{
    MUST(unshare(CLONE_NEWUSER) == 0);
    g_autoptr(SocketTable) table = socket_dump(board->holder, SOCKET_TCP, NULL, 0);
    board->step = table ? (int)socket_table_size(table) : -1;
    board->ready = true;
    sleep_forever();
}

/* On as many ports as `variant` says. */
static void listen_in_own_network(Board *board)
{
    board->step = unshare(CLONE_NEWUSER | CLONE_NEWNET) == 0;
    for (int i = 0; board->step && i < board->variant; i++)
        MUST(listen(socket(AF_INET, SOCK_STREAM, 0), 1) == 0);
    board->ready = true;
    sleep_forever();
}

static int size_of_late_dump(Scene *scene, Board *board, int sockets)
{
    board->variant = sockets;
    board->holder = scene_start(scene, listen_in_own_network);
    if (!board->step)
        skip();
    scene_start(scene, dump_with_no_time);
    return board->step;
}

SCENE_TEST(a_table_from_proc_that_comes_late_is_kept_only_if_it_is_small)
{
    assert_int_equal(size_of_late_dump(scene, board, 3), 3);
    assert_int_equal(size_of_late_dump(scene, board, 100), -1);
}

static void assert_described(const SocketTable *table, uint64_t inode, const char *text, uint64_t peer)
{
    g_auto(Connection) connection = {0};
    assert_true(socket_table_describe(table, inode, NULL, &connection));
    assert_string_equal(connection.text, text);
    assert_int_equal(connection.peer, peer);
}

TEST(the_proc_files_describe_the_same_connections)
{
    g_autoptr(SocketTable) tcp = socket_table_new(SOCKET_TCP);
    socket_table_add_line(tcp, "  sl  local_address rem_address   st tx_queue rx_queue tr tm->when\n");
    socket_table_add_line(tcp, " 0: 00000000000000000000000000000000:0050 "
                               "00000000000000000000000000000000:0000 0A 0:0 0:0 0 0 0 11 1\n");
    socket_table_add_line(tcp, " 1: 0000000000000000FFFF00000100007F:0050 "
                               "0000000000000000FFFF00000100007F:9000 01 0:0 0:0 0 0 0 12 1\n");
    socket_table_add_line(tcp, " 2: 0100007F:9000 0100007F:0050 01 0:0 0:0 0 0 0 13 1\n");
    socket_table_add_line(tcp, " 3: 0200000A:9001 0300000A:0050 01 0:0 0:0 0 0 0 14 1\n");
    assert_described(tcp, 11, "tcp [::]:80", 0);
    assert_described(tcp, 12, "tcp 127.0.0.1:80 <- 127.0.0.1", 13);
    assert_described(tcp, 13, "tcp 127.0.0.1 -> 127.0.0.1:80", 12);

    /* Our own listener on that port has nothing to do with another machine's. */
    g_auto(Connection) remote = {0};
    assert_true(socket_table_describe(tcp, 14, NULL, &remote));
    assert_string_equal(remote.text, "tcp 10.0.0.2 -> 10.0.0.3:80");
    assert_int_equal(remote.listener, 0);

    g_autoptr(SocketTable) local = socket_table_new(SOCKET_UNIX);
    socket_table_add_line(local, "0000000000000000: 00000002 00000000 00010000 0001 01 21 /run/a b\n");
    socket_table_add_line(local, "0000000000000000: 00000003 00000000 00000000 0001 03 22\n");
    assert_described(local, 21, "unix /run/a b", 0);
    assert_described(local, 22, "unix socket", 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_socket_is_served_by_the_one_thread_that_waits_on_it_now),
        scene_test(a_table_from_proc_that_comes_late_is_kept_only_if_it_is_small),
        cmocka_unit_test(the_proc_files_describe_the_same_connections),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
