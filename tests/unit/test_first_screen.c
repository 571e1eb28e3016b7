/* What the summary leaves out, and the lines at its foot. */
#include "analysis/render/remarks.h"
#include "analysis/render/views/next_steps.h"
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

static ThreadId child(Script *script, uint32_t parent_pid, const char *name)
{
    return script_process(script,
                          (ProcessEvent){.pid = parent_pid + 1, .parent_pid = parent_pid, .name = name});
}

TEST(the_launchers_of_a_build_share_one_line)
{
    g_autoptr(Script) script = script_new();
    const WaitSpec reaping = {WAIT_CHILD, .syscall = "wait4"};
    script_block(script, child(script, 0, "make"), 1000, "main;reap", reaping);
    ThreadId shell = child(script, 1, "sh"), driver = child(script, 2, "gcc");
    script_block(script, shell, 1000, "main;substitute", (WaitSpec){WAIT_PIPE, "read", .holder = driver});
    script_run(script, driver, 200, "main;read_specs");
    script_block(script, driver, 800, "main;execute", reaping);
    script_run(script, child(script, 3, "cc1"), 1000, "main;parse");
    script_end(script, 1000);
    assert_contains(script_view(script, "summary", (Filter){0}),
                    "\n\nWhere it computes: cc1 83%, gcc 17%\n"
                    "  1.0 s  83%  parse < main\n"
                    " 200 ms  17%  read_specs < main\n"
                    "Waiting for children: make, sh, gcc (--view waits)\n\n");
    assert_contains(script_view(script, "waits", (Filter){0}), "child  wait4  [make]");
}

TEST(a_shell_whose_child_is_not_profiled_keeps_its_entry)
{
    g_autoptr(Script) script = script_new();
    script_block(script, child(script, 0, "sh"), 1000, "main;reap",
                 (WaitSpec){WAIT_CHILD, "wait4", .resource = "curl"});
    script_end(script, 1000);
    assert_contains(script_view(script, "summary", (Filter){0}),
                    "Where it waits\n  1.0 s 100%  child  wait4 curl\n");
}

TEST(the_idle_line_names_a_place_once)
{
    g_autoptr(Script) script = script_new();
    const WaitSpec accepting = {WAIT_NETWORK, .syscall = "accept"};
    script_block(script, script_thread(script, 1, 1, "server"), 1000, "main;serve", accepting);
    ThreadId worker = script_thread(script, 1, 2, "server");
    script_run(script, worker, 500, "main;handle");
    script_block(script, worker, 500, "main;serve", accepting);
    script_end(script, 1000);
    assert_contains(script_view(script, "summary", (Filter){0}), "Idle: 1 thread in serve (--idle show)\n");
}

static void assert_next_steps(const char *path, const char *expected, int lines)
{
    char *text;
    size_t size;
    Page page = {.out = open_memstream(&text, &size), .width = 40, .cuts = true};
    next_steps_print(&page, path, NULL);
    fclose(page.out);
    assert_string_equal(text, expected);
    assert_int_equal(page.lines, lines);
    free(text);
}

TEST(the_next_step_is_never_cut_and_counts_the_lines_that_it_wraps_to)
{
    assert_next_steps(DEFAULT_RECORDING, "Next: wallprof report --view waits\n", 1);
    assert_next_steps("/var/tmp/friday.data", "Next: wallprof report /var/tmp/friday.data --view waits\n", 2);
    assert_next_steps(NULL, "Next: add -o FILE, then run `wallprof report FILE`\n", 2);
}

TEST(a_stopped_program_is_one_entry)
{
    g_autoptr(Script) script = script_new();
    script_block(script, script_thread(script, 1, 1, "cache"), 1000, "main;serve",
                 (WaitSpec){WAIT_STOPPED, .syscall = "epoll_wait", .flags = WAIT_LISTENING});
    script_block(script, script_thread(script, 1, 2, "cache"), 1000, "evict",
                 (WaitSpec){WAIT_STOPPED, .syscall = "futex"});
    script_end(script, 1000);
    assert_contains(script_view(script, "summary", (Filter){0}),
                    "  2.0 s 100%  stopped  in several places  [2 x cache]\n              such as serve\n");
}

TEST(waits_that_ended_unnamed_join_those_on_many_files)
{
    g_autoptr(Script) script = script_new();
    ThreadId thread = script_thread(script, 1, 1, "copy");
    script_block(script, thread, 500, "main;store", (WaitSpec){WAIT_DISK, .syscall = "fsync"});
    for (char path[] = "/a"; path[1] <= 'e'; path[1]++)
        script_block(script, thread, 100, "main;store", (WaitSpec){WAIT_DISK, "fsync", .resource = path});
    script_end(script, 1000);
    assert_contains(script_view(script, "summary", (Filter){0}),
                    "  1.0 s 100%  disk   fsync /a and 4 more\n");
}

TEST(threads_with_a_futex_each_are_one_entry)
{
    g_autoptr(Script) script = script_new();
    script_block(script, script_thread(script, 1, 2, "db"), 1000, "commit;log_lock",
                 (WaitSpec){WAIT_CONDITION, "futex", .resource = "futex at 0x10"});
    script_block(script, script_thread(script, 1, 3, "db"), 1000, "commit;log_lock",
                 (WaitSpec){WAIT_CONDITION, "futex", .resource = "futex at 0x20"});
    script_end(script, 1000);
    assert_contains(script_view(script, "summary", (Filter){0}),
                    "  2.0 s 100%  condition  futex at 0x10 and 1 more  [2 x db]\n");
}

static int count_lines(const char *text)
{
    int lines = 0;
    for (; *text; text++)
        lines += *text == '\n';
    return lines;
}

TEST(a_big_wait_gets_a_line_before_the_details_of_a_bigger_one)
{
    g_autoptr(Script) script = script_new();
    ThreadId holder = script_thread(script, 1, 1, "shop");
    ThreadId database = script_thread(script, 9, 9, "database");
    script_block(script, database, 1000, "main;commit;flush_the_journal",
                 (WaitSpec){WAIT_DISK, "fsync", .resource = "/var/lib/database/journal"});
    script_block(script, holder, 1000, "main;order;ask_the_database",
                 (WaitSpec){WAIT_NETWORK, "read", "tcp -> db:1", WAIT_OUTBOUND, .holder = database});
    for (uint32_t tid = 2; tid < 4; tid++)
        script_block(script, script_thread(script, 1, tid, "clerk"), 1000, "serve;order",
                     (WaitSpec){WAIT_LOCK, "futex", "stock_lock", .holder = holder});
    script_end(script, 1000);
    const char *summary = script_view(script, "summary", (Filter){0});
    assert_contains(summary, "  2.0 s  50%  lock     futex stock_lock");
    assert_contains(summary, "held by shop");
    assert_contains(summary, "  1.0 s  25%  network  read tcp -> db:1");
    assert_contains(summary, "  1.0 s  25%  disk     fsync /var/lib/database/journal");
    assert_in_range(count_lines(summary), 1, 23);
}

/* The two big waits and the holder's details leave no room for an entry of computing. */
static Script *crowded_shop(uint64_t computing_ms)
{
    Script *script = script_new();
    ThreadId holder = script_thread(script, 1, 1, "shop");
    script_block(script, holder, 1000, "main;order;write_the_order",
                 (WaitSpec){WAIT_DISK, "fsync", .resource = "/var/lib/shop/orders"});
    for (uint32_t tid = 2; tid < 4; tid++)
        script_block(script, script_thread(script, 1, tid, "clerk"), 1000, "serve;order",
                     (WaitSpec){WAIT_LOCK, "futex", "stock_lock", .holder = holder});
    script_run(script, script_thread(script, 1, 4, "painter"), computing_ms, "paint;scale");
    for (char note[] = "Note 1."; note[5] <= '2'; note[5]++)
        script_send(script, (Event){EVENT_NOTE, .note.text = note});
    script_end(script, 1000);
    return script;
}

TEST(computing_is_folded_for_a_big_wait_only_below_a_fifth_of_the_time)
{
    g_autoptr(Script) small = crowded_shop(700);
    const char *summary = script_view(small, "summary", (Filter){0});
    assert_contains(summary, "  1.0 s  27%  disk   fsync /var/lib/shop/orders");
    assert_contains(summary, "Where it computes: 700 ms in 1 place (--view tree)\n");

    g_autoptr(Script) big = crowded_shop(750);
    summary = script_view(big, "summary", (Filter){0});
    assert_contains(summary, "  1.0 s  27%  disk   fsync /var/lib/shop/orders");
    assert_contains(summary, "Where it computes\n 750 ms  20%  scale < paint\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_launchers_of_a_build_share_one_line),
        cmocka_unit_test(a_shell_whose_child_is_not_profiled_keeps_its_entry),
        cmocka_unit_test(the_idle_line_names_a_place_once),
        cmocka_unit_test(the_next_step_is_never_cut_and_counts_the_lines_that_it_wraps_to),
        cmocka_unit_test(a_stopped_program_is_one_entry),
        cmocka_unit_test(waits_that_ended_unnamed_join_those_on_many_files),
        cmocka_unit_test(threads_with_a_futex_each_are_one_entry),
        cmocka_unit_test(a_big_wait_gets_a_line_before_the_details_of_a_bigger_one),
        cmocka_unit_test(computing_is_folded_for_a_big_wait_only_below_a_fifth_of_the_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
