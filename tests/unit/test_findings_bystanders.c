/* Waits that go on beside a server's requests, and are not why those are slow. */
#include "tests/unit/shop.h"

static const WaitSpec syncing = {WAIT_DISK, .syscall = "fsync"};

/* One request at a time is in fsync for 600 ms of the second; or with an age of 0, all are quick. */
static Script *server_with_requests_aged(uint64_t age_ms)
{
    Script *script = script_new();
    ThreadId shop = script_thread(script, 1, 1, "shop");
    for (int client = 0; client < 10; client++) {
        script_run(script, shop, 1, "main;serve");
        script_block(script, shop, 99, "main;serve",
                     (WaitSpec){WAIT_NETWORK, "accept", "tcp 0.0.0.0:80", .flags = WAIT_LISTENING,
                                .resource_type = RESOURCE_TCP});
    }
    leave_pending(script, age_ms ? BACKLOG_UNANSWERED : BACKLOG_NONE, age_ms > 0, age_ms);
    if (age_ms) {
        ThreadId request = script_thread(script, 1, 3, "request");
        script_block(script, request, 600, START "handle;save", syncing);
        script_skip(script, request, 400);
    }
    return script;
}

static void add_feed(Script *script, uint32_t flags, int messages)
{
    ThreadId feed = script_thread(script, 1, 2, "feed");
    for (int i = 0; i < messages; i++) {
        script_block(script, feed, 1000 / messages - 1, START "follow",
                     (WaitSpec){WAIT_NETWORK, "recvfrom", "tcp -> db:1", .flags = WAIT_OUTBOUND | flags,
                                .resource_type = RESOURCE_TCP});
        script_run(script, feed, 1, START "follow;apply");
    }
}

TEST(a_feed_comes_first_only_if_requests_may_be_waiting_for_it)
{
    const struct {
        uint64_t age_ms;
        uint32_t flags;
        int messages;
        const char *functions;
    } cases[] = {
        {150, 0, 2, "save"},
        {400, 0, 2, "follow, save"},
        {150, 0, 20, "follow, save"},
        {150, WAIT_AWAITS_REPLY, 1, "save"},
        {900, WAIT_AWAITS_REPLY, 1, "follow, save"},
        {30, WAIT_AWAITS_REPLY, 1, "follow, save"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Script) script = server_with_requests_aged(cases[i].age_ms);
        add_feed(script, cases[i].flags, cases[i].messages);
        script_end(script, 1000);
        assert_string_equal(findings(script, "function"), cases[i].functions);
    }
}

TEST(a_feed_is_no_bystander_to_requests_that_may_give_up_on_it)
{
    g_autoptr(Script) script = server_with_requests_aged(150);
    add_feed(script, WAIT_AWAITS_REPLY, 1);
    ThreadId waiter = script_thread(script, 1, 4, "request");
    for (int i = 0; i < 10; i++) {
        script_run(script, waiter, 20, START "handle");
        script_block(script, waiter, 80, START "handle;await_future" COND_WAIT, condition);
    }
    script_end(script, 1000);
    assert_contains(script_digest(script, "summary", (Filter){0}, "threads:name role"), "feed active");
}

/* A shell of the server's, in its `sleep`. */
static ThreadId add_script(Script *script, const char *name, uint64_t life_ms)
{
    ThreadId shell = child(script, 10, name);
    ThreadId sleeper = script_process(script, (ProcessEvent){.pid = 11, .parent_pid = 10, .name = "sleep"});
    script_block(script, shell, life_ms, "main", (WaitSpec){WAIT_CHILD, "wait4", .holder = sleeper});
    script_block(script, sleeper, life_ms, "main;nap", napping);
    script_skip(script, shell, 1000 - life_ms);
    script_skip(script, sleeper, 1000 - life_ms);
    return shell;
}

TEST(a_sidecar_is_background_unless_it_may_have_a_request_in_hand)
{
    const struct {
        uint64_t age_ms;
        const char *name;
        uint64_t life_ms;
        bool is_awaited;
        bool is_blamed;
    } cases[] = {
        {0, "sh", 1000, false, false},  {150, "sh", 1000, false, false}, {900, "sh", 1000, false, true},
        {0, "shop", 1000, false, true}, {0, "sh", 500, false, true},     {150, "sh", 1000, true, true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Script) script = server_with_requests_aged(cases[i].age_ms);
        ThreadId shell = add_script(script, cases[i].name, cases[i].life_ms);
        if (cases[i].is_awaited)
            script_block(script, script_thread(script, 1, 4, "logger"), 1000, START "emit",
                         (WaitSpec){WAIT_PIPE, "write", .flags = WAIT_WRITING, .holder = shell});
        script_end(script, 1000);
        assert_int_equal(strstr(findings(script, "function"), "nap") != NULL, cases[i].is_blamed);
        assert_int_equal(strstr(script_json(script, "summary", (Filter){0}), "\"sidecar\"") == NULL,
                         cases[i].is_blamed);
    }
}

TEST(a_sidecar_whose_exit_is_awaited_gives_way_only_to_slow_requests)
{
    for (uint64_t age_ms = 0; age_ms <= 150; age_ms += 150) {
        g_autoptr(Script) script = server_with_requests_aged(age_ms);
        ThreadId shell = add_script(script, "sh", 1000);
        script_block(script, script_thread(script, 1, 4, "backup"), 1000, START "run",
                     (WaitSpec){WAIT_CHILD, "wait4", .holder = shell});
        script_end(script, 1000);
        assert_string_equal(findings(script, "function"), age_ms ? "save" : "nap");
    }
}

TEST(a_child_that_wakes_for_each_request_is_no_sidecar_whatever_its_other_threads_do)
{
    g_autoptr(Script) script = server_with_requests_aged(150);
    script_block(script, child(script, 10, "render"), 1000, "main",
                 (WaitSpec){WAIT_SLEEP, .syscall = "pause"});
    ThreadId worker = script_thread(script, 10, 20, "render");
    for (int job = 0; job < 5; job++) {
        script_block(script, worker, 199, "main;draw;tile;fetch;pace", napping);
        script_run(script, worker, 1, "main");
    }
    for (uint32_t tid = 11; tid < 15; tid++)
        script_block(script, script_thread(script, 10, tid, "poller"), 1000, START "watch",
                     (WaitSpec){WAIT_POLL, .syscall = "epoll_wait"});
    script_end(script, 1000);
    assert_contains(findings(script, "function"), "pace");
}

TEST(the_child_of_a_supervisor_with_a_silent_port_is_no_sidecar)
{
    g_autoptr(Script) script = tcp_server_with(BACKLOG_NONE);
    add_script(script, "sh", 1000);
    script_end(script, 1000);
    assert_string_equal(findings(script, "function"), "nap");
}

TEST(a_poll_of_an_unknown_socket_is_not_background)
{
    const struct {
        WaitKind kind;
        ResourceType type;
        const char *resource;
        uint32_t flags;
        const char *role;
    } cases[] = {
        {WAIT_POLL, RESOURCE_OTHER, "eventfd, timerfd", 0, "background"},
        {WAIT_SLEEP, RESOURCE_UNTYPED, NULL, 0, "background"},
        {WAIT_POLL, RESOURCE_UNTYPED, NULL, 0, "background"}, /* asyncio's, with only its own socket */
        {WAIT_POLL, RESOURCE_OTHER, "eventfd, unix socket", WAIT_PARTLY_UNKNOWN, "parked"},
        {WAIT_NETWORK, RESOURCE_UNKNOWN_SOCKET, "tcp socket", 0, "active"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Script) script = script_new();
        ThreadId first = script_thread(script, 1, 1, "shop");
        script_block(script, first, 1000, "main;ask",
                     (WaitSpec){cases[i].kind, "poll", cases[i].resource, WAIT_TIMED | cases[i].flags,
                                .resource_type = cases[i].type});
        script_run(script, script_thread(script, 1, 2, "worker"), 1000, START "work");
        script_end(script, 1000);
        const GPtrArray *rows = script_query(script, (Filter){0})->rows;
        const Row *row = rows->pdata[((const Row *)rows->pdata[0])->wait ? 0 : 1];
        assert_string_equal(role_name(row->role), cases[i].role);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_feed_comes_first_only_if_requests_may_be_waiting_for_it),
        cmocka_unit_test(a_feed_is_no_bystander_to_requests_that_may_give_up_on_it),
        cmocka_unit_test(a_sidecar_is_background_unless_it_may_have_a_request_in_hand),
        cmocka_unit_test(a_sidecar_whose_exit_is_awaited_gives_way_only_to_slow_requests),
        cmocka_unit_test(a_child_that_wakes_for_each_request_is_no_sidecar_whatever_its_other_threads_do),
        cmocka_unit_test(the_child_of_a_supervisor_with_a_silent_port_is_no_sidecar),
        cmocka_unit_test(a_poll_of_an_unknown_socket_is_not_background),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
