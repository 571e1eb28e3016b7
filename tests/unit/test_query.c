/* Filters, the merging of waits, and the folded export. */
#include "analysis/tables/groups.h"
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

static Script *two_processes(void)
{
    Script *script = script_new();
    ThreadId server = script_thread(script, 1, 1, "server");
    script_run(script, server, 100, "main@src/main.c:5;parse@src/parse.c:12");
    script_block(script, server, 200, "main@src/main.c:6;libz.so.1!gzwrite",
                 (WaitSpec){WAIT_DISK, .syscall = "write"});
    script_block(script, script_thread(script, 1, 2, "listener 1"), 400, "listen",
                 (WaitSpec){WAIT_NETWORK, .syscall = "accept"});
    script_run(script, script_thread(script, 7, 7, "tool"), 800, "main@tool/domain.c:5");
    script_end(script, 800);
    return script;
}

static uint64_t kept_ms(Filter filter)
{
    g_autoptr(Script) script = two_processes();
    return times_wall(script_query(script, filter)->times) / MS;
}

static GRegex *regex(const char *pattern)
{
    return g_regex_new(pattern, 0, 0, NULL);
}

TEST(filters_choose_by_state_and_time)
{
    assert_int_equal(kept_ms((Filter){0}), 1500);
    assert_int_equal(kept_ms((Filter){.state = STATE_RUNNING}), 900);
    assert_int_equal(kept_ms((Filter){.state = STATE_RUNNABLE}), 0);
    assert_int_equal(kept_ms((Filter){.state = STATE_BLOCKED}), 600);
    assert_int_equal(kept_ms((Filter){.idle = IDLE_HIDE}), 1100);
    assert_int_equal(kept_ms((Filter){.from_ns = 250 * MS, .to_ns = 450 * MS}), 50 + 150 + 200);
}

TEST(filters_choose_by_process_and_thread)
{
    GArray *pids = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(uint32_t)), &(uint32_t){1}, 1);
    assert_int_equal(kept_ms((Filter){.pids = pids}), 700);
    assert_int_equal(kept_ms((Filter){.thread = g_strdup("2")}), 400);
    assert_int_equal(kept_ms((Filter){.thread = g_strdup("listen*")}), 400);
    assert_int_equal(kept_ms((Filter){.thread = g_strdup("listen")}), 0);
}

TEST(filters_choose_by_any_frame)
{
    assert_int_equal(kept_ms((Filter){.module = g_strdup("libz")}), 200);
    assert_int_equal(kept_ms((Filter){.module = g_strdup("lib")}), 0);
    assert_int_equal(kept_ms((Filter){.focus = regex("^main$")}), 1100);
    assert_int_equal(kept_ms((Filter){.focus = regex("main"), .ignore = regex("parse|gz")}), 800);
    assert_int_equal(kept_ms((Filter){.file = g_strdup("main.c"), .first_line = 5, .last_line = 5}), 100);
    assert_int_equal(kept_ms((Filter){.file = g_strdup("src/main.c"), .first_line = 1, .last_line = 9}), 300);
}

TEST(folded_holds_all_time_in_microseconds)
{
    g_autoptr(Script) script = two_processes();
    assert_string_equal(script_export(script, "folded", (Filter){0}), "server;listener 1;listen 400000\n"
                                                                      "server;server;main;gzwrite 200000\n"
                                                                      "server;server;main;parse 100000\n"
                                                                      "tool;tool;main 800000\n");
}

TEST(awkward_names_cannot_break_a_folded_line)
{
    g_autoptr(Script) script = script_new();
    script_run(script, script_thread(script, 1, 1, "x;y\n\xff"), 1, "main;phase 3");
    script_end(script, 1);
    assert_string_equal(script_export(script, "folded", (Filter){0}),
                        "x:y\\x0a\\xff;x:y\\x0a\\xff;main;phase_3 1000\n");
}

TEST(rounding_to_microseconds_loses_no_time)
{
    g_autoptr(Script) script = script_new();
    for (uint32_t tid = 1; tid <= 3; tid++) {
        g_autofree char *name = g_strdup_printf("t%u", tid);
        ThreadId thread = script_thread(script, 1, tid, name);
        script_sample(script, (SampleEvent){thread, 0, SAMPLE_RUNNING, .stack = script_stack(script, "f")});
        script_sample(script, (SampleEvent){thread, 1400, .state = SAMPLE_GONE});
    }
    script_end(script, 1);
    assert_string_equal(script_export(script, "folded", (Filter){0}), "t1;t1;f 1\nt1;t2;f 2\nt1;t3;f 1\n");
}

TEST(waits_that_differ_only_in_the_kernel_are_merged)
{
    g_autoptr(Script) script = script_new();
    ThreadId thread = script_thread(script, 1, 1, "app");
    static const char *const kernel_stacks[] = {
        "[kernel]!ext4_sync_file;[kernel]!jbd2_log_wait_commit;[kernel]!schedule",
        "[kernel]!folio_wait_writeback;[kernel]!folio_wait_bit;[kernel]!io_schedule",
    };
    for (uint64_t i = 0; i < 2; i++)
        script_sample(
            script,
            (SampleEvent){thread, i * 750 * MS, SAMPLE_BLOCKED,
                          .stack = script_stack(script, "main;flush@aof.c:9;libc.so.6!fdatasync"),
                          script_stack(script, kernel_stacks[i]),
                          script_wait(script, (WaitSpec){WAIT_DISK, "fdatasync", .resource = "/data/aof"}),
                          i * 750 * MS});
    script_end(script, 1000);
    assert_contains(script_view(script, "summary", (Filter){0}),
                    "app (pid 1), 1.0 s, 1 thread\n"
                    "  running 0%   runnable 0%   blocked 100%\n"
                    "\n"
                    "  app (pid 1) waits for the disk in fdatasync /data/aof at flush aof.c:9 < main,\n"
                    "  100% of the time.\n"
                    "\n"
                    "Where it waits\n"
                    "  1.0 s 100%  disk   fdatasync /data/aof\n"
                    "              flush aof.c:9 < main\n"
                    "              in the kernel: jbd2_log_wait_commit 75%, folio_wait_writeback 25%\n"
                    "\n"
                    "100 Hz reached, 100% of stacks complete, no thread stopped.\n"
                    "Shares are good to 10 points.\n"
                    "Next: wallprof report --view waits");
}

static const char *resource_of_woken(const char *second_resource)
{
    g_autoptr(Script) script = script_new();
    ThreadId thread = script_thread(script, 1, 1, "app");
    script_sample(script, (SampleEvent){thread, 0, SAMPLE_WOKEN, .stack = script_stack(script, "save")});
    script_skip(script, thread, 10);
    script_block(script, thread, 10, "save", (WaitSpec){WAIT_DISK, "fsync", .resource = "/a"});
    script_block(script, thread, 10, "save", (WaitSpec){WAIT_DISK, "fsync", .resource = second_resource});
    script_end(script, 30);
    const Row *woken = script_query(script, (Filter){0})->rows->pdata[0];
    assert_string_equal(woken->wait->syscall, "fsync");
    return g_intern_string(woken->wait->resource);
}

TEST(a_woken_thread_gets_what_the_waits_at_its_stack_have_in_common)
{
    assert_string_equal(resource_of_woken("/a"), "/a");
    assert_string_equal(resource_of_woken("/b"), "");
}

TEST(a_missed_wait_is_guessed_from_the_same_threads_earlier_waits)
{
    g_autoptr(Script) script = script_new();
    ThreadId one = script_thread(script, 1, 1, "app"), two = script_thread(script, 1, 2, "app");
    StackId stack = script_stack(script, "main;save");
    WaitId a = script_wait(script, (WaitSpec){WAIT_DISK, "fsync", .resource = "/a", .holder = two});
    WaitId b = script_wait(script, (WaitSpec){WAIT_DISK, "fsync", .resource = "/b"});
    WaitId call = script_wait(script, (WaitSpec){WAIT_DISK, .syscall = "fsync"});
    script_sample(script, (SampleEvent){two, 0, SAMPLE_BLOCKED, .stack = stack, .wait = b});
    script_sample(script, (SampleEvent){one, 0, SAMPLE_BLOCKED, .stack = stack, .wait = a});
    script_sample(script, (SampleEvent){one, 1, SAMPLE_WOKEN, SAMPLE_WAIT_MISSED, .stack = stack});
    script_sample(script,
                  (SampleEvent){one, 2, SAMPLE_BLOCKED, SAMPLE_WAIT_MISSED, .stack = stack, .wait = call});
    script_sample(script, (SampleEvent){one, 3, SAMPLE_BLOCKED, .stack = stack, .wait = b});
    script_sample(script, (SampleEvent){one, 4, SAMPLE_WOKEN, SAMPLE_WAIT_MISSED, .stack = stack});
    script_end(script, 10);

    const Thread *thread = script_query(script, (Filter){0})->profile->threads->pdata[one - 1];
    const char *resources[] = {"/a", "/a", "/a", "/b", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(resources); i++) {
        const Wait *wait = thread_sample(thread, i).sample->wait;
        assert_string_equal(wait->resource, resources[i]);
        assert_string_equal(wait->syscall, "fsync");
        assert_int_equal(wait->holder != NULL, i == 0);
    }
}

TEST(a_pipe_whose_child_had_no_name_yet_does_not_spoil_the_guess)
{
    g_autoptr(Script) script = script_new();
    ThreadId id = script_thread(script, 1, 1, "app");
    StackId stack = script_stack(script, "main;fgets");
    WaitId named = script_wait(script, (WaitSpec){WAIT_PIPE, "read", .resource = "pipe from sort"});
    WaitId blank = script_wait(script, (WaitSpec){WAIT_PIPE, .syscall = "read"});
    script_sample(script, (SampleEvent){id, 0, SAMPLE_BLOCKED, .stack = stack, .wait = named});
    script_sample(script, (SampleEvent){id, 1, SAMPLE_BLOCKED, .stack = stack, .wait = blank});
    script_sample(script, (SampleEvent){id, 2, SAMPLE_WOKEN, SAMPLE_WAIT_MISSED, .stack = stack});
    script_end(script, 10);

    const Thread *thread = script_query(script, (Filter){0})->profile->threads->pdata[0];
    assert_string_equal(thread_sample(thread, 2).sample->wait->resource, "pipe from sort");
}

TEST(many_resources_or_callers_do_not_scatter_a_wait)
{
    g_autoptr(Script) script = script_new();
    ThreadId thread = script_thread(script, 1, 1, "app");
    for (int i = 0; i < 1000; i++) {
        g_autofree char *path = g_strdup_printf("/tmp/%d", i);
        g_autofree char *frames = g_strdup_printf("main;job%d;save@io.c:3", i % 50);
        script_block(script, thread, 1, frames, (WaitSpec){WAIT_DISK, "fsync", .resource = path});
    }
    script_block(script, thread, 600, "main;log;save@io.c:3",
                 (WaitSpec){WAIT_DISK, "fsync", .resource = "/log"});
    script_end(script, 1600);
    assert_contains(script_view(script, "summary", (Filter){0}),
                    "  1.0 s  62%  disk   fsync /tmp/0 and 999 more\n"
                    "              save io.c:3\n"
                    " 600 ms  38%  disk   fsync /log\n"
                    "              save io.c:3 < log < main\n");
    g_autoptr(GPtrArray) exact = groups_of_waits(script_query(script, (Filter){0})->rows, MERGE_EQUAL);
    assert_int_equal(exact->len, 1001);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(filters_choose_by_state_and_time),
        cmocka_unit_test(filters_choose_by_process_and_thread),
        cmocka_unit_test(filters_choose_by_any_frame),
        cmocka_unit_test(folded_holds_all_time_in_microseconds),
        cmocka_unit_test(awkward_names_cannot_break_a_folded_line),
        cmocka_unit_test(rounding_to_microseconds_loses_no_time),
        cmocka_unit_test(waits_that_differ_only_in_the_kernel_are_merged),
        cmocka_unit_test(a_woken_thread_gets_what_the_waits_at_its_stack_have_in_common),
        cmocka_unit_test(a_missed_wait_is_guessed_from_the_same_threads_earlier_waits),
        cmocka_unit_test(a_pipe_whose_child_had_no_name_yet_does_not_spoil_the_guess),
        cmocka_unit_test(many_resources_or_callers_do_not_scatter_a_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
