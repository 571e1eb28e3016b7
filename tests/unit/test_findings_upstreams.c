/* Findings about the services that a program waits for. */
#include "tests/unit/shop.h"

TEST(a_unix_upstream_is_blamed_unless_the_clients_are_seen_not_to_wait)
{
    const struct {
        ResourceType clients;
        bool is_watched;
        BacklogType pending;
        uint32_t flags;
        const char *kind;
    } cases[] = {
        {RESOURCE_TCP, true, BACKLOG_NONE, 0, "none"},
        {RESOURCE_TCP, true, BACKLOG_UNANSWERED, 0, "poll"},
        {RESOURCE_TCP, false, BACKLOG_NONE, 0, "poll"},
        {RESOURCE_OTHER, true, BACKLOG_NONE, WAIT_INBOUND, "poll"},
        {RESOURCE_OTHER, true, BACKLOG_NONE, 0, "none"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Script) script = script_new();
        script_block(script, script_thread(script, 1, 1, "proxy"), 1000, "main;loop",
                     (WaitSpec){WAIT_POLL, "epoll_wait", "unix /run/app, listener",
                                .flags = WAIT_LISTENING | WAIT_OUTBOUND | cases[i].flags,
                                .resource_type = cases[i].clients});
        if (cases[i].is_watched)
            leave_pending(script, cases[i].pending, cases[i].pending != BACKLOG_NONE, 100);
        script_end(script, 1000);
        assert_string_equal(findings(script, "kind"), cases[i].kind);
    }
}

TEST(now_and_then_a_fresh_request_is_no_sign_of_a_slow_upstream)
{
    for (uint64_t age_ms = 2; age_ms <= 200; age_ms *= 100) {
        g_autoptr(Script) script = script_new();
        script_block(script, script_thread(script, 1, 1, "proxy"), 1000, "main;loop",
                     (WaitSpec){WAIT_POLL, "epoll_wait", "unix /run/app, tcp 0.0.0.0:80",
                                .flags = WAIT_LISTENING | WAIT_OUTBOUND, .resource_type = RESOURCE_TCP});
        script_send(script, (Event){EVENT_BACKLOG,
                                    .backlog = {1, BACKLOG_UNANSWERED, .count = 1, .oldest_ns = age_ms * MS,
                                                .time_ns = 400 * MS, .length_ns = 400 * MS}});
        script_send(script, (Event){EVENT_BACKLOG, .backlog = {1, BACKLOG_NONE, .time_ns = 1000 * MS,
                                                               .length_ns = 600 * MS}});
        script_end(script, 1000);
        assert_string_equal(findings(script, "kind"), age_ms == 2 ? "none" : "poll");
    }
}

TEST(an_upstream_is_named_once_whatever_else_is_polled_with_it)
{
    g_autoptr(Script) script = script_new();
    const char *const sets[] = {"tcp -> db:1", "tcp -> db:1, pipe", "tcp -> db:12"};
    for (uint32_t i = 0; i < G_N_ELEMENTS(sets); i++) {
        g_autofree char *frames = g_strdup_printf("loop@loop.c:%u", i + 1);
        script_block(script, script_thread(script, 1, i + 1, "proxy"), 1000 - 100 * i, frames,
                     (WaitSpec){WAIT_POLL, "epoll_wait", sets[i], .flags = WAIT_OUTBOUND});
    }
    script_end(script, 1000);
    assert_string_equal(findings(script, "resource"), "tcp -> db:1, tcp -> db:12");
}

static ThreadId outside_backend(Script *script, uint32_t pid)
{
    return script_process(script, (ProcessEvent){.pid = pid, .name = "postgres", .flags = PROCESS_OUTSIDE});
}

TEST(a_chain_goes_on_through_holders_that_tell_what_they_wait_for)
{
    g_autoptr(Script) script = script_new();
    ThreadId shop = script_thread(script, 1, 1, "shop");
    WaitSpec resting = {.kind = WAIT_POLL, .flags = WAIT_IN_TRANSACTION, .event = "Client:ClientRead"};
    WaitSpec locked = {.kind = WAIT_LOCK,
                       .resource = "Lock:tuple",
                       .event = "Lock:tuple",
                       .holder = outside_backend(script, 8),
                       .holder_wait = script_wait(script, resting)};
    WaitSpec asking = {.kind = WAIT_NETWORK,
                       .syscall = "poll",
                       .resource = "db",
                       .flags = WAIT_OUTBOUND,
                       .holder = outside_backend(script, 7),
                       .holder_state = "running"};
    script_block(script, shop, 250, "main;order", asking);
    asking.holder_state = "sleeping in epoll_wait";
    asking.holder_wait = script_wait(script, locked);
    script_block(script, shop, 750, "main;order", asking);
    script_end(script, 1000);
    assert_non_null(strstr(findings(script, "text"),
                           "The other end spends 75% of that time waiting for the lock Lock:tuple. "
                           "That is held by postgres (pid 8), which is idle in transaction."));
}

TEST(a_transaction_that_has_ended_is_named_as_it_was_during_the_wait)
{
    g_autoptr(Script) script = script_new();
    ProcessEvent backend = {.pid = 1, .name = "postgres", .title = "postgres: shop idle in transaction"};
    ThreadId holder = script_process(script, backend), waiter = script_thread(script, 2, 2, "postgres");
    WaitSpec reading = {.kind = WAIT_POLL, .syscall = "epoll_wait", .event = "Client:ClientRead"},
             holding = reading;
    holding.flags = WAIT_IN_TRANSACTION;
    script_block(script, holder, 400, "main;secure_read", holding);
    script_block(
        script, waiter, 400, "main;ProcSleep",
        (WaitSpec){.kind = WAIT_LOCK, .resource = "Lock:tuple", .event = "Lock:tuple", .holder = holder});
    backend = (ProcessEvent){.id = 1, .pid = 1, .name = "postgres", .title = "postgres: shop INSERT"};
    script_send(script, (Event){.type = EVENT_PROCESS, .process = backend});
    script_block(script, holder, 600, "main;secure_read", reading);
    script_block(script, waiter, 600, "main;secure_read", reading);
    script_end(script, 1000);
    assert_non_null(strstr(findings(script, "text"), "It is held by postgres: shop (pid 1)."));
    assert_non_null(
        strstr(findings(script, "text"), "Its holder spends 100% of that time idle in transaction."));
}

TEST(a_sleep_after_a_failed_connect_is_named_as_a_possible_retry)
{
    g_autoptr(Script) script = server_with_a_timer();
    script_block(script, script_thread(script, 1, 3, "feed"), 1000, START "dial@feed.c:7",
                 (WaitSpec){WAIT_SLEEP, "clock_nanosleep", "after ECONNREFUSED", .flags = WAIT_TIMED});
    script_end(script, 1000);
    assert_string_equal(findings(script, "kind text"),
                        "none Nothing is seen to hold it up, but feed (tid 3) sleeps at dial feed.c:7; its "
                        "last failed call was a connect, so it may be retrying.");
}

TEST(a_long_list_of_polled_sockets_is_cut_between_names)
{
    g_autoptr(Script) script = script_new();
    script_block(script, script_thread(script, 1, 1, "proxy"), 1000, "main;loop",
                 (WaitSpec){WAIT_POLL, "epoll_wait",
                            "tcp 10.0.0.2 -> 10.0.0.3:5432, unix /run/proxy/clients.sock, eventfd",
                            .flags = WAIT_LISTENING | WAIT_OUTBOUND});
    script_end(script, 1000);
    assert_contains(findings(script, "text"), "waits for tcp 10.0.0.2 -> 10.0.0.3:5432 and others at loop");
}

TEST(a_servers_helper_on_an_upstream_is_held_up_only_if_a_reply_is_owed)
{
    const struct {
        WaitKind kind;
        uint32_t flags;
        const char *text;
    } cases[] = {
        {WAIT_POLL, WAIT_KEPT_ALIVE, "Nothing holds it up"},
        {WAIT_POLL, WAIT_AWAITS_REPLY, "feed (tid 2) waits for tcp -> db:1"},
        {WAIT_NETWORK, 0, "but feed (tid 2) is parked for tcp -> db:1"},
        {WAIT_NETWORK, WAIT_AWAITS_REPLY, "feed (tid 2) waits for tcp -> db:1"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Script) script = tcp_server_with(BACKLOG_NONE);
        script_block(script, script_thread(script, 1, 2, "feed"), 1000, START "follow",
                     (WaitSpec){cases[i].kind, .resource = "tcp -> db:1",
                                .flags = WAIT_OUTBOUND | cases[i].flags, .resource_type = RESOURCE_TCP});
        script_end(script, 1000);
        assert_contains(findings(script, "text"), cases[i].text);
    }
}

static const WaitSpec polling_upstream = {WAIT_POLL, "epoll_wait", "db",
                                          .flags = WAIT_OUTBOUND | WAIT_AWAITS_REPLY};

static void await_replies(Script *script, uint64_t count, ThreadId holder)
{
    script_send(script, (Event){EVENT_BACKLOG,
                                .backlog = {1, BACKLOG_REPLIES, script_string(script, "db"), holder,
                                            .count = count, .time_ns = 1000 * MS, .length_ns = 1000 * MS}});
}

static WaitSpec polling_backend(Script *script, const char *state)
{
    WaitSpec wait = polling_upstream;
    wait.holder = outside_backend(script, 70);
    wait.holder_state = state;
    return wait;
}

static WaitSpec behind_row_lock(Script *script, WaitSpec wait)
{
    wait.holder = outside_backend(script, 70);
    wait.holder_wait =
        script_wait(script, (WaitSpec){WAIT_LOCK, .resource = "Lock:tuple", .event = "Lock:tuple"});
    return wait;
}

TEST(a_loop_with_many_connections_is_told_what_its_upstream_waits_for)
{
    g_autoptr(Script) script = script_new();
    ThreadId loop = script_thread(script, 1, 1, "shop");
    script_block(script, loop, 1000, "main;loop", behind_row_lock(script, polling_upstream));
    await_replies(script, 4, 0);
    script_end(script, 1000);
    assert_string_equal(findings(script, "kind"), "network, lock");
}

TEST(a_drained_pool_is_followed_to_what_its_connections_wait_for)
{
    g_autoptr(Script) script = server_with_a_timer();
    add_requests(script, START "handle;acquire" COND_WAIT, condition);
    WaitSpec asking =
        behind_row_lock(script, (WaitSpec){WAIT_NETWORK, "recvfrom", "db", .flags = polling_upstream.flags});
    for (uint32_t tid = 7; tid < 9; tid++)
        script_block(script, script_thread(script, 1, tid, "request"), 1000, START "handle;ask", asking);
    await_replies(script, 2, 0);
    script_profile(script)->has_schedstat = true;
    script_end(script, 1000);
    assert_string_equal(findings(script, "kind"), "condition, network, lock");
}

TEST(a_loops_upstream_is_said_to_be_stopped_only_if_it_was_throughout)
{
    for (int resumes = 0; resumes < 2; resumes++) {
        g_autoptr(Script) script = script_new();
        ThreadId loop = script_thread(script, 1, 1, "proxy");
        WaitSpec wait = polling_backend(script, "stopped");
        script_block(script, loop, 500, "main;loop", wait);
        wait.holder_state = resumes ? "running" : "stopped";
        script_block(script, loop, 500, "main;loop", wait);
        await_replies(script, 4, wait.holder);
        script_end(script, 1000);
        assert_int_equal(strstr(findings(script, "text"), "(pid 70). That process is stopped.") != NULL,
                         !resumes);
    }
}

TEST(a_task_queue_at_rest_is_parked_unless_its_broker_is_stopped)
{
    for (int is_stopped = 0; is_stopped < 2; is_stopped++) {
        g_autoptr(Script) script = script_new();
        ThreadId parent = script_thread(script, 1, 1, "jobs");
        WaitSpec asking = polling_backend(script, is_stopped ? "stopped" : "sleeping in epoll_wait");
        script_block(script, parent, 1000, PACKAGE("fetch"), asking);
        for (uint32_t pid = 10; pid < 12; pid++)
            script_block(script, child(script, pid, "jobs"), 1000, PACKAGE("receive"),
                         (WaitSpec){WAIT_PIPE, "read", .resource = "pipe from jobs"});
        script_end(script, 1000);
        assert_string_equal(findings(script, "function"), "fetch");
        assert_contains(findings(script, "text"),
                        is_stopped ? "(pid 70), stopped" : "cannot tell idle from stuck");
    }
}

TEST(a_loop_between_unix_clients_and_a_quiet_upstream_is_not_given_the_all_clear)
{
    const char *const clear = "none Nothing holds it up: its threads wait for work.";
    const struct {
        ResourceType clients;
        uint32_t flags;
        const char *text;
    } cases[] = {
        {RESOURCE_OTHER, WAIT_INBOUND | WAIT_OUTBOUND | WAIT_KEPT_ALIVE,
         "none Nothing is seen to hold it up, but a Unix socket does not show whether its clients await an "
         "answer. If they do, a quiet upstream may have stalled in mid-reply."},
        {RESOURCE_OTHER, WAIT_OUTBOUND | WAIT_KEPT_ALIVE, clear},
        {RESOURCE_OTHER, WAIT_INBOUND, clear},
        {RESOURCE_TCP, WAIT_INBOUND | WAIT_OUTBOUND | WAIT_KEPT_ALIVE, clear},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Script) script = script_new();
        script_block(script, script_thread(script, 1, 1, "proxy"), 1000, "main;loop",
                     (WaitSpec){WAIT_POLL, "epoll_wait", "listener, eventfd", WAIT_LISTENING | cases[i].flags,
                                .resource_type = cases[i].clients});
        leave_pending(script, BACKLOG_NONE, 0, 0);
        script_end(script, 1000);
        assert_string_equal(findings(script, "kind text"), cases[i].text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_unix_upstream_is_blamed_unless_the_clients_are_seen_not_to_wait),
        cmocka_unit_test(now_and_then_a_fresh_request_is_no_sign_of_a_slow_upstream),
        cmocka_unit_test(an_upstream_is_named_once_whatever_else_is_polled_with_it),
        cmocka_unit_test(a_chain_goes_on_through_holders_that_tell_what_they_wait_for),
        cmocka_unit_test(a_transaction_that_has_ended_is_named_as_it_was_during_the_wait),
        cmocka_unit_test(a_sleep_after_a_failed_connect_is_named_as_a_possible_retry),
        cmocka_unit_test(a_long_list_of_polled_sockets_is_cut_between_names),
        cmocka_unit_test(a_servers_helper_on_an_upstream_is_held_up_only_if_a_reply_is_owed),
        cmocka_unit_test(a_loop_with_many_connections_is_told_what_its_upstream_waits_for),
        cmocka_unit_test(a_drained_pool_is_followed_to_what_its_connections_wait_for),
        cmocka_unit_test(a_loops_upstream_is_said_to_be_stopped_only_if_it_was_throughout),
        cmocka_unit_test(a_task_queue_at_rest_is_parked_unless_its_broker_is_stopped),
        cmocka_unit_test(a_loop_between_unix_clients_and_a_quiet_upstream_is_not_given_the_all_clear),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
