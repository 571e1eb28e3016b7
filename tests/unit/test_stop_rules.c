/* The rules are asked about this process's own descriptors. */
#include "base/clock.h"
#include "base/fd.h"
#include "sampler/stop/rules.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SP = 0x7000,
    LARGE = 1 << 20,
    NOW_NS = 1000
};

static Observation asleep_in(long number, WaitKind kind, uint32_t flags)
{
    return (Observation){.tid = gettid(),
                         .sample.time_ns = NOW_NS,
                         .state = 'S',
                         .has_call = true,
                         .call = {.number = number, .sp = SP},
                         .cause = {.kind = kind, .flags = flags}};
}

static bool allows(StopMode mode, Observation wait)
{
    return stop_rules_allow_sleeping(&(StopHistory){0}, &wait, mode);
}

static bool allows_running(StopHistory *history, uint64_t now_ns)
{
    return stop_rules_allow_running(history, TRANSFERS_SMALL, STOP_AUTO, now_ns);
}

/* Whether a stop that finds a running thread returning from the call counts as a disturbance. */
static bool disturbs(StopHistory *history, ProcSyscall call, int64_t result)
{
    Stop stop = {.tid = gettid(), .expected.running = true, .state = {.call = call, .result = result}};
    stop.restarted = result == -EINTR && stop_rules_can_restart(call.number);
    return stop_rules_note_stop(history, &stop, NOW_NS);
}

TEST(by_default_a_sleeper_is_stopped_only_in_a_call_that_survives)
{
    assert_true(allows(STOP_AUTO, asleep_in(SYS_futex, WAIT_LOCK, 0)));
    assert_true(allows(STOP_AUTO, asleep_in(SYS_read, WAIT_PIPE, 0)));
    assert_false(allows(STOP_AUTO, asleep_in(SYS_read, WAIT_NETWORK, 0)));
    assert_false(allows(STOP_AUTO, asleep_in(SYS_epoll_pwait, WAIT_POLL, 0)));
    assert_false(allows(STOP_NEVER, asleep_in(SYS_futex, WAIT_LOCK, 0)));
}

TEST(stop_always_spares_what_it_could_not_repair)
{
    assert_true(allows(STOP_ALWAYS, asleep_in(SYS_epoll_pwait, WAIT_POLL, 0)));
    assert_false(allows(STOP_ALWAYS, asleep_in(SYS_epoll_pwait, WAIT_POLL, WAIT_TIMED)));
    assert_false(allows(STOP_ALWAYS, asleep_in(SYS_write, WAIT_PIPE, WAIT_WRITING)));
    assert_false(allows(STOP_ALWAYS, asleep_in(SYS_read, WAIT_TERMINAL, 0)));
    assert_false(allows(STOP_ALWAYS, asleep_in(SYS_connect, WAIT_NETWORK, 0)));
}

TEST(only_an_interruptible_sleep_is_ever_stopped)
{
    Observation wait = asleep_in(SYS_futex, WAIT_LOCK, 0);
    for (const char *letter = "DTt"; *letter; letter++) {
        wait.state = *letter;
        assert_false(allows(STOP_ALWAYS, wait));
    }
}

TEST(a_call_site_is_not_stopped_twice_for_its_stack)
{
    Observation wait = asleep_in(SYS_futex, WAIT_LOCK, 0);
    StopHistory history = {0};
    assert_false(
        stop_rules_note_stop(&history, &(Stop){.expected = wait.call, .state.call = wait.call}, NOW_NS));
    assert_false(stop_rules_allow_sleeping(&history, &wait, STOP_AUTO));
}

TEST(a_write_cut_short_is_counted_and_ends_all_stops_of_its_thread)
{
    Fd ends[2];
    assert_int_equal(pipe(ends), 0);
    g_auto(Fd) reader = ends[0];
    g_auto(Fd) writer = ends[1];
    ProcSyscall call = {.number = SYS_write, .arguments = {writer, 0, LARGE}};
    StopHistory history = {0};
    Observation nap = asleep_in(SYS_nanosleep, WAIT_SLEEP, WAIT_TIMED);
    assert_true(allows_running(&history, NOW_NS) && stop_rules_allow_sleeping(&history, &nap, STOP_ALWAYS));
    assert_true(disturbs(&history, call, 65536));
    assert_false(allows_running(&history, NOW_NS + 3600 * NS_PER_S));
    assert_false(stop_rules_allow_sleeping(&history, &nap, STOP_ALWAYS));

    /* A program that does not block expects short writes. */
    fcntl(writer, F_SETFL, O_NONBLOCK);
    history = (StopHistory){0};
    assert_false(disturbs(&history, call, 65536));
    assert_true(allows_running(&history, NOW_NS));
}

TEST(a_short_read_is_ordinary_unless_all_was_asked_for)
{
    g_auto(Fd) stream = socket(AF_UNIX, SOCK_STREAM, 0);
    ProcSyscall call = {.number = SYS_recvfrom, .arguments = {stream, 0, LARGE}};
    assert_false(disturbs(&(StopHistory){0}, call, 10));
    call.arguments[3] = MSG_WAITALL;
    assert_true(disturbs(&(StopHistory){0}, call, 10));
}

TEST(connect_and_close_are_never_restarted)
{
    assert_false(disturbs(&(StopHistory){0}, (ProcSyscall){.number = SYS_epoll_pwait}, -EINTR));
    assert_true(disturbs(&(StopHistory){0}, (ProcSyscall){.number = SYS_connect}, -EINTR));
    assert_true(disturbs(&(StopHistory){0}, (ProcSyscall){.number = SYS_close}, -EINTR));
}

TEST(a_thread_seen_connecting_is_left_alone_for_a_while)
{
    StopHistory history = {0};
    Observation wait = asleep_in(SYS_connect, WAIT_NETWORK, 0);
    stop_rules_note_wait(&history, &wait);
    assert_false(allows_running(&history, NOW_NS + NS_PER_S));
    assert_true(allows_running(&history, NOW_NS + 3 * NS_PER_S));
}

TEST(in_doubt_only_a_server_is_stopped_unless_the_user_insists)
{
    StopHistory history = {0};
    assert_false(stop_rules_allow_running(&history, TRANSFERS_UNKNOWN, STOP_AUTO, NOW_NS));
    assert_true(stop_rules_allow_running(&history, TRANSFERS_UNKNOWN, STOP_ALWAYS, NOW_NS));
    Observation wait = asleep_in(SYS_accept4, WAIT_NETWORK, WAIT_LISTENING);
    stop_rules_note_wait(&history, &wait);
    assert_true(stop_rules_allow_running(&history, TRANSFERS_UNKNOWN, STOP_AUTO, NOW_NS));
    assert_false(stop_rules_allow_running(&history, TRANSFERS_LARGE, STOP_ALWAYS, NOW_NS));
    assert_false(allows_running(&history, NOW_NS + NS_PER_S));
}

static TransferSize size_after(ThreadUsage usage, bool has_device)
{
    TransferRisk risk = {.has_device = has_device};
    transfer_risk_update(&risk, &usage);
    return transfer_risk_size(&risk);
}

TEST(the_counters_foretell_large_transfers)
{
    assert_int_equal(size_after((ThreadUsage){0}, false), TRANSFERS_UNKNOWN);
    assert_int_equal(size_after((ThreadUsage){.user_ns = 10 * NS_PER_MS}, false), TRANSFERS_SMALL);
    assert_int_equal(size_after((ThreadUsage){.system_ns = 10 * NS_PER_MS}, false), TRANSFERS_UNKNOWN);

    ThreadUsage half_in_kernel = {.user_ns = NS_PER_S, .system_ns = NS_PER_S};
    assert_int_equal(size_after(half_in_kernel, false), TRANSFERS_UNKNOWN);
    half_in_kernel.reads = half_in_kernel.read_bytes = 100000;
    assert_int_equal(size_after(half_in_kernel, true), TRANSFERS_SMALL);

    ThreadUsage reader = {.user_ns = NS_PER_S, .reads = 1, .read_bytes = LARGE};
    assert_int_equal(size_after(reader, false), TRANSFERS_SMALL);
    assert_int_equal(size_after(reader, true), TRANSFERS_LARGE);
    assert_int_equal(
        size_after((ThreadUsage){.user_ns = NS_PER_S, .writes = 1, .stream_bytes = LARGE}, false),
        TRANSFERS_LARGE);
}

TEST(with_its_call_unknown_a_sleeper_is_stopped_only_where_every_call_survives)
{
    Observation wait = {.state = 'S', .wchan = "futex_wait_queue"};
    assert_true(allows(STOP_AUTO, wait));
    const char *others[] = {NULL, "ep_poll", "do_epoll_wait", "pipe_write", "sk_wait_data", "do_wait_intr"};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        wait.wchan = (char *)others[i];
        assert_false(allows(STOP_ALWAYS, wait));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(by_default_a_sleeper_is_stopped_only_in_a_call_that_survives),
        cmocka_unit_test(stop_always_spares_what_it_could_not_repair),
        cmocka_unit_test(only_an_interruptible_sleep_is_ever_stopped),
        cmocka_unit_test(a_call_site_is_not_stopped_twice_for_its_stack),
        cmocka_unit_test(a_write_cut_short_is_counted_and_ends_all_stops_of_its_thread),
        cmocka_unit_test(a_short_read_is_ordinary_unless_all_was_asked_for),
        cmocka_unit_test(connect_and_close_are_never_restarted),
        cmocka_unit_test(a_thread_seen_connecting_is_left_alone_for_a_while),
        cmocka_unit_test(in_doubt_only_a_server_is_stopped_unless_the_user_insists),
        cmocka_unit_test(the_counters_foretell_large_transfers),
        cmocka_unit_test(with_its_call_unknown_a_sleeper_is_stopped_only_where_every_call_survives),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
