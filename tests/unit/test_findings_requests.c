/* A few slow requests, which leave most threads idle. */
#include "tests/unit/shop.h"

TEST(one_slow_request_at_a_time_is_found_in_a_large_pool)
{
    for (uint64_t age_ms = 20; age_ms <= 200; age_ms *= 10) {
        g_autoptr(Script) script = server_with_a_timer();
        for (uint32_t tid = 3; tid < 11; tid++) {
            ThreadId thread = script_thread(script, 1, tid, "worker");
            script_block(script, thread, 900, START "next_job" COND_WAIT, condition);
            script_block(script, thread, 100, START "work;save", (WaitSpec){WAIT_DISK, .syscall = "fsync"});
        }
        leave_pending(script, BACKLOG_UNANSWERED, 1, age_ms);
        script_end(script, 1000);
        assert_string_equal(findings(script, "kind"), age_ms == 20 ? "none" : "disk");
    }
}

TEST(children_of_an_event_loop_come_with_its_unanswered_requests)
{
    g_autoptr(Script) script = script_new();
    script_block(script, script_thread(script, 1, 1, "shop"), 1000, "main;serve", accepting);
    script_run(script, child(script, 10, "convert"), 1000, "main;scale");
    leave_pending(script, BACKLOG_UNANSWERED, 1, 300);
    script_end(script, 1000);
    assert_string_equal(findings(script, "kind"), "computing, network");
    assert_contains(findings(script, "text"), "read but not answered");
}

static Script *resting_loop(void)
{
    Script *script = script_new();
    script_block(script, script_thread(script, 1, 1, "shop"), 1000, "main;loop",
                 (WaitSpec){WAIT_POLL, "epoll_wait", .flags = WAIT_LISTENING});
    return script;
}

/* One look, which stands for the time since `from_ms`. */
static void see_pending(Script *script, ProcessId process, BacklogType type, uint64_t age_ms,
                        uint64_t from_ms, uint64_t to_ms)
{
    script_send(script,
                (Event){EVENT_BACKLOG, .backlog = {process, type, .count = type != BACKLOG_NONE, .limit = 8,
                                                   .oldest_ns = age_ms * MS, .time_ns = to_ms * MS,
                                                   .length_ns = (to_ms - from_ms) * MS}});
}

static void see_sleeping_task(Script *script, const char *frames, uint64_t for_ms)
{
    script_send(script, (Event){EVENT_TASKS, .tasks = {.process = 1,
                                                       .stack = script_stack(script, frames),
                                                       .wait = script_wait(script, napping),
                                                       .count = 1,
                                                       .seen = 1,
                                                       .time_ns = 1000 * MS,
                                                       .length_ns = for_ms * MS}});
}

TEST(the_workers_of_a_forking_server_have_their_slow_requests_summed)
{
    g_autoptr(Script) script = script_new();
    script_block(script, script_thread(script, 1, 1, "shop"), 1000, "main", reaping);
    for (uint32_t i = 0; i < 8; i++) {
        ThreadId worker = child(script, 10 + i, "shop");
        script_block(script, worker, 100, "main;save", (WaitSpec){WAIT_DISK, .syscall = "fsync"});
        script_block(script, worker, 900, "main;serve", accepting);
        see_pending(script, 2 + i, BACKLOG_UNANSWERED, 100, 0, 100);
        see_pending(script, 2 + i, BACKLOG_NONE, 0, 100, 1000);
    }
    script_end(script, 1000);
    assert_string_equal(findings(script, "kind function"), "disk save");
}

TEST(slow_requests_of_a_resting_loop_are_a_finding_and_one_hiccup_is_not)
{
    for (uint64_t slow_ms = 100; slow_ms <= 700; slow_ms += 600) {
        g_autoptr(Script) script = resting_loop();
        see_pending(script, 1, BACKLOG_UNANSWERED, 200, 0, slow_ms);
        see_pending(script, 1, BACKLOG_UNANSWERED, 2, slow_ms, 1000);
        script_end(script, 1000);
        assert_contains(findings(script, "text"),
                        slow_ms == 100 ? "Nothing holds it up" : "they wait in a task or for a timer");
    }
}

TEST(a_sleeping_task_is_named_for_them_unless_it_is_always_asleep)
{
    for (uint64_t asleep_ms = 800; asleep_ms <= 1000; asleep_ms += 200) {
        g_autoptr(Script) script = resting_loop();
        see_pending(script, 1, BACKLOG_UNANSWERED, 200, 0, 1000);
        if (asleep_ms < 1000)
            script_send(script, (Event){EVENT_TASKS,
                                        .tasks = {.process = 1, .time_ns = 200 * MS, .length_ns = 200 * MS}});
        see_sleeping_task(script, "handle;pace", asleep_ms);
        script_end(script, 1000);
        assert_string_equal(findings(script, "kind"), asleep_ms < 1000 ? "sleep, network" : "network");
    }
}

TEST(an_accept_queue_is_the_servers_and_not_that_of_a_passing_child)
{
    g_autoptr(Script) script = resting_loop();
    ThreadId shell = child(script, 10, "sh");
    script_run(script, shell, 100, "main");
    script_skip(script, shell, 900);
    see_pending(script, 2, BACKLOG_ACCEPTS, 0, 0, 100);
    see_pending(script, 1, BACKLOG_ACCEPTS, 0, 0, 950);
    see_pending(script, 1, BACKLOG_NONE, 0, 950, 1000);
    script_end(script, 1000);
    assert_contains(findings(script, "text"), "shop has 1 connection in the accept queue");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_slow_request_at_a_time_is_found_in_a_large_pool),
        cmocka_unit_test(children_of_an_event_loop_come_with_its_unanswered_requests),
        cmocka_unit_test(the_workers_of_a_forking_server_have_their_slow_requests_summed),
        cmocka_unit_test(slow_requests_of_a_resting_loop_are_a_finding_and_one_hiccup_is_not),
        cmocka_unit_test(a_sleeping_task_is_named_for_them_unless_it_is_always_asleep),
        cmocka_unit_test(an_accept_queue_is_the_servers_and_not_that_of_a_passing_child),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
