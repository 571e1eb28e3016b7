/* The exact numbers of the tree, callers, flat, processes, modules and kernel views, under each filter. */
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

#define ALL ((Filter){0})
#define REGEX(text) g_regex_new(text, 0, 0, NULL)

/* A thread that holds one stack from the start, with exactly these milliseconds in each state. */
static void spend(Script *script, ThreadId thread, Times ms, const char *frames, const char *kernel_frames,
                  WaitSpec wait)
{
    SampleEvent sample = {thread, .state = ms.blocked_ns ? SAMPLE_BLOCKED : SAMPLE_RUNNING};
    sample.stack = script_stack(script, frames);
    sample.kernel_stack = script_stack(script, kernel_frames);
    sample.wait = ms.blocked_ns ? script_wait(script, wait) : 0;
    script_sample(script, sample);
    script_sample(script,
                  (SampleEvent){thread, times_wall(ms) * MS, SAMPLE_GONE, .still_ns = ms.blocked_ns * MS,
                                .running_ns = ms.running_ns * MS, .runnable_ns = ms.runnable_ns * MS});
}

/* 1,000 ms of work in two processes, and a thread that waits 500 ms for a client. */
static Script *server(void)
{
    const WaitSpec none = {0};
    Script *script = script_new();
    spend(script, script_thread(script, 1, 1, "app"), (Times){.blocked_ns = 500},
          "main@a.c:1;save@a.c:10;libc.so.6!fsync",
          "[kernel]!sys_fsync;[ext4]!ext4_sync_file;[kernel]!schedule",
          (WaitSpec){WAIT_DISK, .syscall = "fsync"});
    spend(script, script_thread(script, 1, 2, "worker"), (Times){200, 100, 0},
          "main@a.c:2;parse@a.c:20;libz.so.1!inflate", NULL, none);
    spend(script, script_thread(script, 1, 3, "worker"), (Times){100, 20, 0}, "main@a.c:3;parse@a.c:21", NULL,
          none);
    spend(script, script_thread(script, 1, 4, "net"), (Times){.blocked_ns = 500},
          "listen@a.c:30;libc.so.6!accept", NULL,
          (WaitSpec){WAIT_NETWORK, "accept", .flags = WAIT_LISTENING, .wchan = "inet_csk_accept"});
    spend(script, script_thread(script, 9, 9, "helper"), (Times){80, 0, 0},
          "main@a.c:4;save@a.c:11;libz.so.1!inflate", "[kernel]!page_fault;[kernel]!clear_page", none);
    script_end(script, 500);
    return script;
}

static Script *one_thread(const char *const *stacks)
{
    Script *script = script_new();
    ThreadId thread = script_thread(script, 1, 1, "app");
    uint64_t total_ms = 0;
    for (uint64_t ms = 100; *stacks; stacks++, total_ms += ms, ms -= 10)
        script_run(script, thread, ms, **stacks ? *stacks : NULL);
    script_end(script, total_ms);
    return script;
}

/* The stacks take 100 ms, 90 ms, 80 ms and so on. "" is time with no stack. */
#define ONE_THREAD(...) one_thread((const char *[]){__VA_ARGS__, NULL})

TEST(the_tree_has_each_function_with_all_that_it_calls)
{
    g_autoptr(Script) script = server();
    assert_contains(script_view(script, "tree", ALL),
                    "   self   total        run  rdy  blk  function, and below it its callees\n"
                    "      -   1.0 s 100%   38%  12%  50%  main  app\n"
                    "      -  580 ms  58%   14%    -  86%  |-save\n"
                    " 500 ms  500 ms  50%     -    - 100%  | |-fsync  libc.so.6\n"
                    "  80 ms   80 ms   8%  100%    -    -  | `-inflate  libz.so.1\n"
                    " 120 ms  420 ms  42%   71%  29%    -  `-parse\n"
                    " 300 ms  300 ms  30%   67%  33%    -    inflate  libz.so.1\n\n");
    assert_string_equal(
        script_digest(script, "tree", ALL, "nodes:function parent self_s running_s runnable_s blocked_s"),
        "main null 0 380 120 500, save 0 0 80 0 500, fsync 1 500 0 0 500, inflate 1 80 80 0 0, "
        "parse 0 120 300 120 0, inflate 4 300 200 100 0, listen null 0 0 0 500, accept 6 500 0 0 500");
}

TEST(small_branches_are_pruned_and_that_is_said)
{
    g_autoptr(Script) script = server();
    assert_null(strstr(script_view(script, "tree", ALL), "--min-percent"));
    script_options(script)->min_share = 0.42;
    assert_string_equal(script_digest(script, "tree", (Filter){.idle = IDLE_HIDE}, "nodes:function"),
                        "main, save, fsync, parse");
    assert_string_equal(script_digest(script, "callers", (Filter){.idle = IDLE_HIDE}, "nodes:function"),
                        "fsync, save, main");
    assert_contains(script_view(script, "tree", ALL), "Rows under 42% are left out");
    assert_null(strstr(script_view(script, "flat", ALL), "inflate"));
}

TEST(callers_share_out_the_time_of_each_function)
{
    g_autoptr(Script) script = server();
    assert_string_equal(
        script_digest(script, "callers", (Filter){.idle = IDLE_HIDE}, "nodes:depth function seconds"),
        "0 fsync 500, 1 save 500, 2 main 500, 0 inflate 380, 1 parse 300, 2 main 300, 1 save 80, "
        "2 main 80, 0 parse 120, 1 main 120");
}

TEST(callers_begin_at_the_focus_or_the_module)
{
    g_autoptr(Script) script = server();
    const char *fields = "nodes:depth function seconds";
    assert_string_equal(script_digest(script, "callers", (Filter){.focus = REGEX("^parse$")}, fields),
                        "0 parse 420, 1 main 420");
    assert_string_equal(
        script_digest(script, "callers", (Filter){.module = g_strdup("app"), .idle = IDLE_HIDE}, fields),
        "0 save 580, 1 main 580, 0 parse 420, 1 main 420");
}

TEST(flat_is_by_self_time_and_obeys_each_filter)
{
    g_autoptr(Script) script = server();
    const struct {
        Filter filter;
        const char *rows;
    } cases[] = {
        {{.idle = IDLE_HIDE}, "fsync 500 500, inflate 380 380, parse 120 420, main 0 1000, save 0 580"},
        {{.state = STATE_RUNNING}, "inflate 280 280, parse 100 300, main 0 380, save 0 80"},
        {{.state = STATE_RUNNABLE}, "inflate 100 100, parse 20 120, main 0 120"},
        {{.state = STATE_BLOCKED, .thread = g_strdup("n*")}, "accept 500 500, listen 0 500"},
        {{.pids = g_array_append_vals(g_array_new(0, 0, sizeof(uint32_t)), &(uint32_t){9}, 1)},
         "inflate 80 80, main 0 80, save 0 80"},
        {{.thread = g_strdup("3")}, "parse 120 120, main 0 120"},
        {{.module = g_strdup("libz")}, "inflate 380 380, main 0 380, parse 0 300, save 0 80"},
        {{.focus = REGEX("^sa")}, "fsync 500 500, inflate 80 80, main 0 580, save 0 580"},
        {{.focus = REGEX("main"), .ignore = REGEX("inflate|ext4")}, "parse 120 120, main 0 120"},
        {{.file = g_strdup("a.c"), .first_line = 11, .last_line = 20},
         "inflate 380 380, main 0 380, parse 0 300, save 0 80"},
        {{.from_ns = 300 * MS, .to_ns = 450 * MS, .idle = IDLE_HIDE},
         "fsync 150 150, main 0 150, save 0 150"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_string_equal(
            script_digest(script, "flat", cases[i].filter, "functions:function self_s seconds"),
            cases[i].rows);
}

TEST(flat_lists_only_the_chosen_module)
{
    g_autoptr(Script) script = server();
    const char *text = script_view(script, "flat", (Filter){.module = g_strdup("app")});
    assert_contains(text, " 120 ms  12%  420 ms  42%   71%  29%    -  parse  app\n");
    assert_contains(text, " 880 ms  88%  880 ms  88%   32%  11%  57%  (callees in other modules)\n");
    assert_null(strstr(text, "inflate"));
}

TEST(idle_threads_are_left_out_of_text_until_asked_for)
{
    g_autoptr(Script) script = server();
    static const char *const names[] = {"tree", "callers", "flat", "kernel"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *folded = script_view(script, names[i], ALL);
        assert_contains(folded, "(500 ms) count with --idle show");
        assert_null(strstr(folded, "accept"));
        assert_contains(script_view(script, names[i], (Filter){.idle = IDLE_SHOW}), "accept");
        assert_null(strstr(script_view(script, names[i], (Filter){.idle = IDLE_HIDE}), "--idle show"));
        assert_contains(script_view(script, names[i], (Filter){.thread = g_strdup("net")}), "accept");
    }
}

TEST(a_parent_that_waits_for_its_child_is_part_of_the_whole)
{
    g_autoptr(Script) script = script_new();
    script_block(script, script_thread(script, 1, 1, "make"), 1000, "main;reap",
                 (WaitSpec){WAIT_CHILD, .syscall = "wait4"});
    ThreadId compiler = script_process(script, (ProcessEvent){.pid = 2, .parent_pid = 1, .name = "cc1"});
    script_run(script, compiler, 1000, "main;parse");
    script_end(script, 1000);
    const char *flat = script_view(script, "flat", ALL);
    assert_contains(flat, "2.0 s 100%");
    assert_contains(flat, "1.0 s  50%");
    assert_null(strstr(flat, "--idle show"));
}

TEST(stacks_reach_into_the_kernel_when_asked_or_filtered_for)
{
    g_autoptr(Script) script = server();
    const char *fields = "nodes:function self_s";
    assert_string_equal(script_digest(script, "tree", (Filter){.module = g_strdup("ext4")}, fields),
                        "main 0, save 0, fsync 0, sys_fsync 0, ext4_sync_file 0, schedule 500");
    assert_string_equal(script_digest(script, "tree", (Filter){.focus = REGEX("fsync")}, fields),
                        "main 0, save 0, fsync 500");
    script_options(script)->kernel = true;
    assert_string_equal(
        script_digest(script, "flat", (Filter){.thread = g_strdup("9")}, "functions:function self_s seconds"),
        "clear_page 80 80, main 0 80, save 0 80, inflate 0 80, page_fault 0 80");
}

TEST(processes_sum_their_threads)
{
    g_autoptr(Script) script = server();
    assert_string_equal(script_digest(script, "processes", ALL,
                                      "processes:pid name threads running_s runnable_s blocked_s idle_s"),
                        "1 app 4 300 120 1000 500, 9 helper 1 80 0 0 0");
    assert_contains(script_view(script, "processes", ALL),
                    "      1       4    1.4 s   300 ms   120 ms    1.0 s   35%  app\n");
}

TEST(modules_own_their_system_calls_and_the_kernel_is_apart)
{
    g_autoptr(Script) script = server();
    assert_string_equal(
        script_digest(script, "modules", (Filter){.idle = IDLE_HIDE}, "modules:module self_s seconds"),
        "libc.so.6 500 500, libz.so.1 380 380, app 120 1000");
    assert_string_equal(script_digest(script, "modules", ALL, "kernel_modules:module seconds"),
                        "[kernel] 580, [ext4] 500");
    assert_contains(script_view(script, "modules", ALL),
                    " 380 ms  38%  380 ms  38%   280 ms   100 ms       -  libz.so.1\n");
}

TEST(kernel_functions_come_with_the_call_that_led_there)
{
    g_autoptr(Script) script = server();
    assert_string_equal(
        script_digest(script, "kernel", ALL, "functions:function module running_s blocked_s"),
        "ext4_sync_file [ext4] 0 500, inet_csk_accept [kernel] 0 500, clear_page [kernel] 80 0");
    assert_contains(script_view(script, "kernel", ALL),
                    " 500 ms  50%     -    - 100%  ext4_sync_file  [ext4]\n"
                    "                                from fsync < save a.c:10 < main\n"
                    "  80 ms   8%  100%    -    -  clear_page\n"
                    "                                from inflate < save < main\n");
    assert_contains(script_view(script, "kernel", (Filter){.thread = g_strdup("worker")}),
                    "No sample was found in the kernel");
}

TEST(recursion_is_counted_once)
{
    g_autoptr(Script) script = ONE_THREAD("main;f;f;f", "main;f;g;f;g;f;g;h", "main;f;g;f", "main;f;f;h");
    assert_string_equal(script_digest(script, "flat", ALL, "functions:function self_s seconds"),
                        "f 180 340, h 160 160, main 0 340, g 0 170");
    assert_string_equal(script_digest(script, "tree", ALL, "nodes:depth function recursive self_s seconds"),
                        "0 main false 0 340, 1 f true 100 340, 2 g true 0 170, 3 h false 90 90, 3 f false 80 "
                        "80, 2 h false 70 70");
    assert_string_equal(
        script_digest(script, "callers", (Filter){.focus = REGEX("^g$")}, "nodes:function seconds"),
        "g 170, f 170, main 170");
}

TEST(equal_names_in_two_modules_and_missing_stacks_stay_apart)
{
    g_autoptr(Script) script = ONE_THREAD("main;init", "main;lib.so!init", "", "[truncated];init");
    assert_string_equal(script_digest(script, "flat", ALL, "functions:function module self_s"),
                        "init app 170, init lib.so 90, [no stack]  80, main app 0, [truncated] app 0");
}

TEST(the_deepest_stacks_fit_the_page_and_json_stays_flat)
{
    g_autoptr(GString) distinct = g_string_new("main");
    g_autoptr(GString) recursive = g_string_new("main");
    for (int i = 1; i < EVENT_MAX_DEPTH; i++) {
        g_string_append_printf(distinct, ";f%d", i);
        g_string_append(recursive, i % 2 ? ";ping" : ";pong");
    }
    g_autoptr(Script) script = ONE_THREAD(distinct->str, recursive->str);
    assert_true(g_str_has_suffix(script_digest(script, "tree", ALL, "nodes:depth function"),
                                 "32767 f32767, 1 ping, 2 pong, 3 ping"));
    assert_contains(script_digest(script, "callers", ALL, "nodes:depth function"),
                    "32767 main, 0 ping, 1 pong");
    assert_contains(script_view(script, "tree", ALL), " 100 ms  100 ms  53%  100%    -    -  | f32767\n");
}

TEST(a_bushy_tree_keeps_its_names_on_the_page)
{
    g_autoptr(Script) script = script_new();
    ThreadId thread = script_thread(script, 1, 1, "app");
    g_autoptr(GString) trunk = g_string_new("main");
    for (int i = 0; i < 60; i++) {
        g_autofree char *stack = g_strconcat(trunk->str, ";leaf", NULL);
        script_run(script, thread, 10, stack);
        g_string_append_printf(trunk, ";branch%d", i);
    }
    script_end(script, 600);
    assert_contains(script_view(script, "tree", ALL), "  ..| | | | | | | | |-branch57\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tree_has_each_function_with_all_that_it_calls),
        cmocka_unit_test(small_branches_are_pruned_and_that_is_said),
        cmocka_unit_test(callers_share_out_the_time_of_each_function),
        cmocka_unit_test(callers_begin_at_the_focus_or_the_module),
        cmocka_unit_test(flat_is_by_self_time_and_obeys_each_filter),
        cmocka_unit_test(flat_lists_only_the_chosen_module),
        cmocka_unit_test(idle_threads_are_left_out_of_text_until_asked_for),
        cmocka_unit_test(a_parent_that_waits_for_its_child_is_part_of_the_whole),
        cmocka_unit_test(stacks_reach_into_the_kernel_when_asked_or_filtered_for),
        cmocka_unit_test(processes_sum_their_threads),
        cmocka_unit_test(modules_own_their_system_calls_and_the_kernel_is_apart),
        cmocka_unit_test(kernel_functions_come_with_the_call_that_led_there),
        cmocka_unit_test(recursion_is_counted_once),
        cmocka_unit_test(equal_names_in_two_modules_and_missing_stacks_stay_apart),
        cmocka_unit_test(the_deepest_stacks_fit_the_page_and_json_stays_flat),
        cmocka_unit_test(a_bushy_tree_keeps_its_names_on_the_page),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
