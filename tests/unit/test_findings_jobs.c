/* Findings about commands, pipelines and child processes. */
#include "tests/unit/shop.h"

static void end_command(Script *script, uint64_t ms)
{
    script_send(script,
                (Event){EVENT_END, .progress = {ms * MS, .ticks = ms / 10, .flags = PROGRESS_WHOLE_COMMAND}});
}

TEST(where_nothing_else_works_a_sleeper_and_a_parked_first_thread_are_both_named)
{
    g_autoptr(Script) script = script_new();
    script_block(script, script_thread(script, 1, 1, "job"), 1000, "main" COND_WAIT, condition);
    script_block(script, script_thread(script, 1, 2, "job"), 1000, START "upload", napping);
    script_end(script, 1000);
    assert_string_equal(findings(script, "kind function"), "sleep upload, condition main");
}

TEST(a_build_that_polls_its_children_is_bound_by_them)
{
    g_autoptr(Script) script = script_new();
    script_block(script, script_thread(script, 1, 1, "forge"), 1000, "main",
                 (WaitSpec){WAIT_POLL, "ppoll", .resource = "pipe from cc1"});
    script_run(script, child(script, 2, "cc1"), 1000, "main;parse");
    script_run(script, child(script, 3, "cc1"), 1000, "main;parse");
    end_command(script, 1000);
    assert_string_equal(findings(script, "function"), "parse, parse");
}

TEST(outside_a_server_parked_threads_are_the_finding)
{
    g_autoptr(Script) script = script_new();
    script_block(script, script_thread(script, 1, 1, "job"), 1000, "main" COND_WAIT, condition);
    add_requests(script, START "work;borrow" COND_WAIT, condition);
    script_end(script, 1000);
    assert_string_equal(findings(script, "text"), "4 request threads are parked on a condition at borrow < "
                                                  "work, and wallprof cannot tell idle from stuck.");
}

TEST(a_pipeline_is_bound_by_its_slow_stage_and_its_causes_add_up_to_the_run)
{
    g_autoptr(Script) script = script_new();
    script_block(script, script_thread(script, 1, 1, "sh"), 1000, "main", reaping);
    ThreadId tar = child(script, 2, "tar"), xz = child(script, 3, "xz"), sum = child(script, 4, "sum");
    script_block(script, tar, 1000, "main",
                 (WaitSpec){WAIT_PIPE, "write", .flags = WAIT_WRITING, .holder = xz});
    for (int i = 0; i < 10; i++) {
        g_autofree char *frames =
            g_strdup_printf("main;liblzma.so.5!lzma_code;liblzma.so.5!liblzma.so.5+0x%d0", i + 1);
        script_run(script, xz, 100, frames);
    }
    script_block(script, sum, 1000, "main", (WaitSpec){WAIT_PIPE, "read", .holder = xz});
    end_command(script, 1000);
    assert_string_equal(causes(script), "computing 3 1000 1000");
    assert_string_equal(findings(script, "text"),
                        "xz (pid 3) computes for 100% of the run, in lzma_code (liblzma.so.5).");
}

TEST(children_that_run_side_by_side_share_the_elapsed_time)
{
    g_autoptr(Script) script = script_new();
    script_block(script, script_thread(script, 1, 1, "make"), 1000, "main", reaping);
    script_run(script, child(script, 2, "cc1"), 1000, "main;optimise");
    ThreadId quick = child(script, 3, "cc1");
    script_run(script, quick, 400, "main;parse");
    script_skip(script, quick, 600);
    end_command(script, 1000);
    assert_string_equal(causes(script), "computing 2 800 1000, computing 3 200 400");
}

TEST(a_watchdog_beside_a_job_is_no_cause)
{
    g_autoptr(Script) script = script_new();
    script_block(script, script_thread(script, 1, 1, "sh"), 1000, "main", reaping);
    script_block(script, child(script, 2, "sleep"), 1000, "main", napping);
    script_run(script, child(script, 3, "job"), 1000, "main;solve");
    end_command(script, 1000);
    assert_string_equal(causes(script), "computing 3 1000 1000");
}

#define PYTHON(function, file) ";" function "@/usr/lib/python3.11/multiprocessing/" file ":1"
#define POOL_WORKER "<module>@/shop.py:9" PYTHON("worker", "pool.py")
#define POOL_GET PYTHON("SimpleQueue.get", "queues.py")

TEST(a_process_pool_is_idle_on_its_own_queue_and_not_on_that_of_a_job)
{
    const WaitSpec reading = {WAIT_PIPE, .syscall = "read"};
    for (int in_job = 0; in_job < 2; in_job++) {
        g_autoptr(Script) script = server_with_a_timer();
        script_block(script, script_thread(script, 1, 3, "results"), 1000,
                     "start" PYTHON("Pool._handle_results", "pool.py")
                         PYTHON("Connection._recv", "connection.py"),
                     reading);
        script_block(script, child(script, 10, "shop"), 1000, POOL_WORKER POOL_GET, condition);
        script_block(script, child(script, 11, "shop"), 1000,
                     in_job ? POOL_WORKER ";crop@/shop.py:2" POOL_GET : POOL_WORKER POOL_GET, reading);
        script_end(script, 1000);
        assert_string_equal(findings(script, "kind"), in_job ? "pipe" : "none");
    }
}

TEST(a_child_that_reads_from_its_server_is_idle_unless_the_server_waits_for_it)
{
    for (int is_awaited = 0; is_awaited < 2; is_awaited++) {
        g_autoptr(Script) script = server_with_a_timer();
        ThreadId filter = child(script, 10, "filter");
        script_block(script, filter, 1000, "main;copy",
                     (WaitSpec){WAIT_PIPE, "read", .flags = WAIT_HOLDER_IS_PROCESS, .holder = 1});
        if (is_awaited)
            add_requests(script, START "handle", (WaitSpec){WAIT_CHILD, "wait4", .holder = filter});
        script_end(script, 1000);
        assert_contains(findings(script, "kind"), is_awaited ? "pipe" : "none");
    }
}

TEST(a_slow_child_comes_with_the_line_that_waits_for_it)
{
    g_autoptr(Script) script = server_with_a_timer();
    ThreadId convert = child(script, 10, "convert");
    script_run(script, convert, 1000, "main;scale");
    script_block(script, script_thread(script, 1, 3, "request"), 1000, START "handle@shop.c:8",
                 (WaitSpec){WAIT_CHILD, "wait4", .flags = WAIT_HOLDER_EXCLUSIVE, .holder = convert});
    script_end(script, 1000);
    assert_contains(findings(script, "text"),
                    "As a result, shop waits for convert (pid 10) at handle shop.c:8.");
}

TEST(a_poll_of_a_child_among_other_things_comes_before_that_child)
{
    g_autoptr(Script) script = script_new();
    ThreadId parent = script_thread(script, 1, 1, "shop");
    script_run(script, parent, 100, "main;render");
    script_block(script, parent, 900, "main;convert",
                 (WaitSpec){WAIT_POLL, "epoll_wait", .resource = "socket pair from tool, eventfd"});
    script_block(script, child(script, 10, "tool"), 1000, "main;nap", napping);
    leave_pending(script, BACKLOG_UNANSWERED, 1, 100);
    script_end(script, 1000);
    assert_string_equal(findings(script, "function"), "convert, nap");
}

TEST(so_does_a_poll_of_a_command_that_a_shell_runs)
{
    g_autoptr(Script) script = script_new();
    ThreadId parent = script_thread(script, 1, 1, "shop"), shell = child(script, 10, "sh");
    ThreadId tool = script_process(script, (ProcessEvent){.pid = 11, .parent_pid = 10, .name = "tool"});
    script_run(script, parent, 100, "main;render");
    script_block(script, parent, 900, "main;convert",
                 (WaitSpec){WAIT_POLL, "epoll_wait", .resource = "socket pair from tool, eventfd"});
    script_block(script, shell, 1000, "main;reap", (WaitSpec){WAIT_CHILD, "wait4", .holder = tool});
    script_block(script, tool, 1000, "main;nap", napping);
    leave_pending(script, BACKLOG_UNANSWERED, 1, 100);
    script_end(script, 1000);
    assert_true(g_str_has_prefix(findings(script, "function"), "convert, nap"));
}

TEST(a_poll_names_the_child_whose_output_it_watches)
{
    const struct {
        const char *resource;
        uint32_t flags;
        const char *text;
    } cases[] = {
        {"pipe from convert, eventfd", WAIT_WATCHES_PROCESS, "waits for pipe from convert, eventfd at run"},
        {"eventfd, pipe", 0, "waits for events at run"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Script) script = script_new();
        script_block(script, script_thread(script, 1, 1, "shop"), 1000, "main;run",
                     (WaitSpec){WAIT_POLL, "epoll_wait", cases[i].resource, .flags = cases[i].flags});
        script_end(script, 1000);
        assert_contains(findings(script, "text"), cases[i].text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(where_nothing_else_works_a_sleeper_and_a_parked_first_thread_are_both_named),
        cmocka_unit_test(a_build_that_polls_its_children_is_bound_by_them),
        cmocka_unit_test(outside_a_server_parked_threads_are_the_finding),
        cmocka_unit_test(a_pipeline_is_bound_by_its_slow_stage_and_its_causes_add_up_to_the_run),
        cmocka_unit_test(children_that_run_side_by_side_share_the_elapsed_time),
        cmocka_unit_test(a_watchdog_beside_a_job_is_no_cause),
        cmocka_unit_test(a_process_pool_is_idle_on_its_own_queue_and_not_on_that_of_a_job),
        cmocka_unit_test(a_child_that_reads_from_its_server_is_idle_unless_the_server_waits_for_it),
        cmocka_unit_test(a_slow_child_comes_with_the_line_that_waits_for_it),
        cmocka_unit_test(a_poll_of_a_child_among_other_things_comes_before_that_child),
        cmocka_unit_test(so_does_a_poll_of_a_command_that_a_shell_runs),
        cmocka_unit_test(a_poll_names_the_child_whose_output_it_watches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
