/* Root causes, and the sentences with which the first screen opens. */
#include "analysis/render/finding_text.h"
#include "analysis/render/phrases.h"
#include "tests/unit/shop.h"

TEST(a_timer_beside_a_server_at_rest_holds_nothing_up)
{
    g_autoptr(Script) script = server_with_a_timer();
    script_end(script, 1000);
    assert_string_equal(findings(script, "kind"), "none");
    assert_contains(script_view(script, "summary", (Filter){0}),
                    "Background: 1 thread in report (--idle show)\n");
}

TEST(a_sleeper_that_holds_a_lock_is_no_background)
{
    g_autoptr(Script) script = server_with_a_timer();
    add_requests(script, START "handle;count", (WaitSpec){WAIT_LOCK, "futex", "stats_lock", .holder = 2});
    script_end(script, 1000);
    assert_string_equal(findings(script, "kind function"), "lock count, sleep report");
    assert_string_equal(causes(script), "sleep 1 5000 1000");
}

TEST(sleeping_handlers_are_told_from_a_timer_by_their_number)
{
    g_autoptr(Script) script = server_with_a_timer();
    add_requests(script, START "handle", napping);
    leave_pending(script, BACKLOG_UNANSWERED, 4, 100);
    script_end(script, 1000);
    assert_string_equal(findings(script, "kind function"), "sleep handle");
}

TEST(requests_that_no_thread_accounts_for_are_not_laid_on_a_timer)
{
    g_autoptr(Script) script = server_with_a_timer();
    leave_pending(script, BACKLOG_UNANSWERED, 30, 5000);
    script_end(script, 1000);
    assert_string_equal(findings(script, "kind"), "network");
    assert_contains(findings(script, "text"), "has 30 requests read but not answered");
}

TEST(a_chain_across_processes_is_charged_to_its_end_and_named)
{
    g_autoptr(Script) script = script_new();
    ThreadId front = script_thread(script, 1, 1, "proxy"), app = script_thread(script, 2, 2, "app");
    ThreadId store = script_thread(script, 3, 3, "store");
    script_block(script, front, 1000, "main;forward",
                 (WaitSpec){WAIT_NETWORK, "recv", "tcp a", .holder = app});
    script_block(script, app, 1000, "main;query", (WaitSpec){WAIT_NETWORK, "recv", "tcp b", .holder = store});
    script_block(script, store, 1000, "main;commit", (WaitSpec){WAIT_DISK, "fsync", .resource = "/db"});
    script_end(script, 1000);
    assert_string_equal(causes(script), "disk 3 3000 1000");
    assert_contains(findings(script, "text"),
                    "As a result, proxy waits for app, which waits for store (pid 3).");
}

TEST(two_that_wait_for_each_other_keep_their_own_time)
{
    g_autoptr(Script) script = script_new();
    ThreadId client = script_thread(script, 1, 1, "client"), server = script_thread(script, 2, 2, "server");
    script_block(script, client, 1000, "main;ask",
                 (WaitSpec){WAIT_NETWORK, "recv", "tcp a", .holder = server});
    script_block(script, server, 1000, "main;answer",
                 (WaitSpec){WAIT_NETWORK, "recv", "tcp b", .holder = client});
    script_end(script, 1000);
    assert_string_equal(causes(script), "network 1 1000 1000, network 2 1000 1000");
}

TEST(a_call_keeps_its_waiting_and_its_kernel_time_in_one_row)
{
    g_autoptr(Script) script = script_new();
    ThreadId thread = script_thread(script, 1, 1, "app");
    script_block(script, thread, 600, "main;save@db.c:4;libc.so.6!fsync",
                 (WaitSpec){WAIT_DISK, "fsync", .resource = "/db"});
    script_run(script, thread, 400, "main;save@db.c:4;libc.so.6!fsync");
    script_end(script, 1000);
    assert_contains(script_view(script, "summary", (Filter){0}),
                    "  1.0 s 100%  disk   fsync /db\n"
                    "              save db.c:4 < main\n"
                    "              40% of that went on running in the call\n");
}

TEST(a_crowd_of_small_functions_stands_under_their_caller)
{
    g_autoptr(Script) script = script_new();
    ThreadId thread = script_thread(script, 1, 1, "app");
    for (int i = 0; i < 25; i++) {
        g_autofree char *frames = g_strdup_printf("main;render;glyph%d", i);
        script_run(script, thread, 30, frames);
    }
    script_run(script, thread, 250, "main;hash");
    script_end(script, 1000);
    assert_contains(script_view(script, "summary", (Filter){0}),
                    " 750 ms  75%  under render < main\n 250 ms  25%  hash < main\n");
}

TEST(a_filter_on_stacks_leaves_no_findings)
{
    g_autoptr(Script) script = server_with_a_timer();
    script_end(script, 1000);
    assert_string_equal(script_digest(script, "summary", (Filter){.focus = g_regex_new("serve", 0, 0, NULL)},
                                      "findings:kind"),
                        "");
}

TEST(one_request_more_than_the_busy_threads_is_not_laid_on_a_timer)
{
    g_autoptr(Script) script = server_with_a_timer();
    for (uint32_t tid = 3; tid < 9; tid++)
        script_block(script, script_thread(script, 1, tid, "request"), 1000, START "handle",
                     (WaitSpec){WAIT_DISK, .syscall = "fsync"});
    leave_pending(script, BACKLOG_UNANSWERED, 7, 100);
    script_end(script, 1000);
    assert_string_equal(findings(script, "kind"), "disk");
}

TEST(a_sleep_under_a_line_of_a_script_names_the_library_that_sleeps)
{
    g_autoptr(Script) script = script_new();
    script_block(script, script_thread(script, 1, 1, "job"), 1000,
                 "save@/job.py:3;libdb.so!db_step;libdb.so!db_busy;libc.so.6!usleep", napping);
    script_end(script, 1000);
    assert_contains(findings(script, "text"), "sleeps in db_busy at save job.py:3");
}

TEST(workers_that_sleep_while_requests_queue_for_them_are_no_timers)
{
    g_autoptr(Script) script = tcp_server_with(BACKLOG_UNANSWERED);
    add_requests(script, START "handle;enqueue" COND_WAIT, condition);
    script_block(script, script_thread(script, 1, 7, "metrics"), 1000, START "report", napping);
    for (uint32_t tid = 8; tid < 10; tid++)
        script_block(script, script_thread(script, 1, tid, "worker"), 1000, START "work;pace", napping);
    script_end(script, 1000);
    assert_contains(findings(script, "function"), "pace, enqueue");
    assert_contains(script_view(script, "summary", (Filter){0}), "Background: 1 thread in report");
}

TEST(a_blocking_call_under_uvloop_blocks_its_event_loop)
{
    g_autoptr(Script) script = script_new();
    script_block(script, script_thread(script, 1, 1, "shop"), 1000,
                 "<module>@/shop.py:9;loop.so!uv_run;handle@/shop.py:2", napping);
    script_end(script, 1000);
    assert_contains(findings(script, "text"), "That blocks its event loop.");
}

TEST(a_pause_is_a_wait_for_the_runtime)
{
    g_autoptr(GString) text = g_string_new("waited");
    const Wait pause = {.kind = WAIT_STOPPED, .syscall = "futex", .resource = "the JVM", .event = ""};
    phrase_wait(text, &pause, pause.resource, 1);
    assert_string_equal(text->str, "waited for the JVM");
}

TEST(one_look_gives_no_share_of_time_spent_waiting_for_a_cpu)
{
    g_autoptr(Script) script = script_new_snapshot();
    script_end(script, 10);
    const Finding lack = {FINDING_CPU, .ns = 99, .whole_ns = 100};
    g_autofree char *text = finding_text(&lack, script_query(script, (Filter){0}));
    assert_contains(text, "waits for a CPU at this moment");
    assert_null(strchr(text, '%'));
}

TEST(a_snapshot_says_nothing_of_the_place_that_a_thread_has_left)
{
    g_autoptr(Script) script = script_new_snapshot();
    ThreadId thread = script_thread(script, 1, 1, "app");
    script_block(script, thread, 5, "main;save", (WaitSpec){.kind = WAIT_DISK, .syscall = "fsync"});
    script_run(script, thread, 5, "main;parse");
    script_end(script, 10);
    const char *screen = script_view(script, "stacks", (Filter){0});
    assert_contains(screen, "computes in parse");
    assert_null(strstr(screen, "save"));
}

TEST(a_snapshot_keeps_a_wait_of_which_its_second_look_learnt_more)
{
    g_autoptr(Script) script = script_new_snapshot();
    ThreadId thread = script_thread(script, 1, 1, "app");
    WaitSpec sync = {.kind = WAIT_DISK, .syscall = "fsync"};
    script_block(script, thread, 19, "main;save", sync);
    sync.resource = "/data/log";
    script_block(script, thread, 1, "main;save", sync);
    script_end(script, 20);
    assert_int_equal(script_query(script, (Filter){0})->times.blocked_ns, 20 * MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_timer_beside_a_server_at_rest_holds_nothing_up),
        cmocka_unit_test(a_sleeper_that_holds_a_lock_is_no_background),
        cmocka_unit_test(sleeping_handlers_are_told_from_a_timer_by_their_number),
        cmocka_unit_test(requests_that_no_thread_accounts_for_are_not_laid_on_a_timer),
        cmocka_unit_test(a_chain_across_processes_is_charged_to_its_end_and_named),
        cmocka_unit_test(two_that_wait_for_each_other_keep_their_own_time),
        cmocka_unit_test(a_call_keeps_its_waiting_and_its_kernel_time_in_one_row),
        cmocka_unit_test(a_crowd_of_small_functions_stands_under_their_caller),
        cmocka_unit_test(a_filter_on_stacks_leaves_no_findings),
        cmocka_unit_test(a_snapshot_keeps_a_wait_of_which_its_second_look_learnt_more),
        cmocka_unit_test(a_snapshot_says_nothing_of_the_place_that_a_thread_has_left),
        cmocka_unit_test(one_request_more_than_the_busy_threads_is_not_laid_on_a_timer),
        cmocka_unit_test(a_sleep_under_a_line_of_a_script_names_the_library_that_sleeps),
        cmocka_unit_test(workers_that_sleep_while_requests_queue_for_them_are_no_timers),
        cmocka_unit_test(a_blocking_call_under_uvloop_blocks_its_event_loop),
        cmocka_unit_test(a_pause_is_a_wait_for_the_runtime),
        cmocka_unit_test(one_look_gives_no_share_of_time_spent_waiting_for_a_cpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
