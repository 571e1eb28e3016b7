/* Text that fits a terminal, and JSON. */
#include "analysis/render/words.h"
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

TEST(durations_and_shares_are_rounded_honestly)
{
    assert_string_equal(duration_text(0).text, "0");
    assert_string_equal(duration_text(42000).text, "42 us");
    assert_string_equal(duration_text(1260000).text, "1.3 ms");
    assert_string_equal(duration_text(999600000).text, "1.0 s");
    assert_string_equal(duration_text(1234 * NS_PER_S).text, "1234 s");
    assert_string_equal(percent_text(4, 1000).text, "0.4%");
    assert_string_equal(percent_text(997, 1000).text, "99%");
    assert_string_equal(percent_text(0, 0).text, "0%");
}

TEST(function_names_lose_their_template_arguments_and_parameters)
{
    static const char *const names[][2] = {
        {"std::map<int, std::vector<int> >::find(int const&) const", "std::map<>::find"},
        {"(anonymous namespace)::run(int)", "(anonymous namespace)::run"},
        {"Matrix::operator<<(int)", "Matrix::operator<<"},
        {"Less::operator()(int, int) const", "Less::operator()"},
        {"operator<<(std::ostream&, Box<int> const&)", "operator<<"},
        {"std::operator< <char, std::allocator<char> >", "std::operator< <>"},
        {"net/http.(*conn).serve", "net/http.(*conn).serve"},
        {"<alloc::vec::Vec<T> as Drop>::drop", "<alloc::vec::Vec<> as Drop>::drop"},
        {"unbalanced<a(b", "unbalanced<a(b"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *name = short_function_name(names[i][0]);
        assert_string_equal(name, names[i][1]);
    }
}

TEST(text_is_cut_in_the_middle_and_only_for_a_terminal)
{
    const char *path = "/srv/数据库/partitions/2024/ledger.db";
    g_autofree char *cut = page_fit(&(Page){.cuts = true}, path, 24);
    g_autofree char *whole = page_fit(&(Page){.cuts = false}, path, 24);
    assert_string_equal(cut, "/srv/数...2024/ledger.db");
    assert_string_equal(whole, path);
}

static void assert_chain(const char *frames, int columns, const char *expected)
{
    g_autoptr(Script) script = script_new();
    StackId id = script_stack(script, frames);
    const Stack *stack = script_query(script, (Filter){0})->profile->stacks->pdata[id - 1];
    g_autofree char *chain = call_chain_text(&(Page){0}, stack, UINT32_MAX, columns);
    assert_string_equal(chain, expected);
}

TEST(unnamed_callers_give_way_only_to_named_ones)
{
    assert_chain("main;app+0x20;app+0x10;save", 80, "save < app+0x10 < app+0x20 < main");
    assert_chain("main;app+0x20;app+0x10;save", 20, "save < main");
    assert_chain("app+0x20;app+0x10;save", 20, "save < app+0x10");
}

static Script *crowded_convoy(void)
{
    Script *script = script_new();
    g_autofree char *filler = g_strnfill(200, 'x');
    g_autofree char *path = g_strdup_printf("/%s/ledger.db", filler);
    ThreadId holder = script_thread(script, 1, 1, "\033[2Jwriter");
    script_block(script, holder, 1000, "main;flush@bank.c:20",
                 (WaitSpec){WAIT_DISK, "fsync", .resource = path});
    for (uint32_t i = 0; i < 50; i++) {
        g_autofree char *frames = g_strdup_printf("%s::transfer%u@/src/bank.c:40", filler, i);
        script_block(script, script_thread(script, 1, 2 + i, "teller"), 900 - i, frames,
                     (WaitSpec){WAIT_LOCK, "futex", "ledger_lock", .holder = holder});
    }
    script_send(script, (Event){EVENT_NOTE, .note.text =
                                                "Kernel stacks are missing, because only root can read them; "
                                                "run wallprof with sudo to get them."});
    script_end(script, 1000);
    return script;
}

TEST(the_summary_fits_one_screen_and_keeps_the_answer)
{
    g_autoptr(Script) script = crowded_convoy();
    const char *summary = script_view(script, "summary", (Filter){0});
    g_auto(GStrv) lines = g_strsplit(summary, "\n", -1);
    assert_in_range(g_strv_length(lines), 18, 24);
    for (char **line = lines; *line; line++)
        assert_in_range(text_columns(*line), 0, 80);
    assert_null(strchr(summary, '\033'));
    assert_contains(summary, "of 50 teller threads wait for the lock ledger_lock at\n");
    assert_contains(summary, "::transfer0 bank.c:40 and elsewhere. It\n");
    assert_contains(summary, "  is held by \\x1b[2Jwriter (pid 1).\n");
    assert_contains(summary, "Its holder spends 100% of that time waiting for the disk in fsync\n");
    assert_contains(summary, "x/ledger.db\n              flush bank.c:20 < main\n");
    assert_contains(summary, "more places (--view waits)\n");
    assert_contains(summary, "to get them.\n");
}

TEST(runnable_time_under_a_quota_is_called_throttling)
{
    g_autoptr(Script) script = script_new();
    ThreadId thread = script_thread(script, 1, 1, "app");
    for (uint64_t ms = 0; ms <= 1000; ms += 1000)
        script_sample(script, (SampleEvent){thread, ms * MS, SAMPLE_RUNNING, SAMPLE_THROTTLED,
                                            .running_ns = 200 * MS, .runnable_ns = 800 * MS});
    script_end(script, 1000);
    assert_contains(script_view(script, "summary", (Filter){0}),
                    "throttled by its cgroup's CPU quota: 80% of its working time");
}

static const char *summary_of_unnamed_code(Script *script, const char *path, const char *build_id)
{
    ThreadId thread = script_thread(script, 1, 1, "xz");
    script_send(script, (Event){.type = EVENT_MODULE,
                                .module = {.id = 1, .name = "xz", .path = path, .build_id = build_id}});
    script_send(script, (Event){.type = EVENT_STRING, .string = {.id = 1, .text = "xz+0x10"}});
    script_send(script, (Event){.type = EVENT_FRAME,
                                .frame = {.id = 1, .function = 1, .module = 1, .flags = FRAME_UNNAMED}});
    script_send(script, (Event){.type = EVENT_STACK, .stack = {.id = 1, .frame = 1}});
    for (uint64_t ms = 0; ms <= 1000; ms += 1000)
        script_sample(script,
                      (SampleEvent){.thread = thread, .time_ns = ms * MS, .stack = 1, .running_ns = ms * MS});
    script_end(script, 1000);
    return script_view(script, "summary", (Filter){0});
}

TEST(the_summary_says_what_would_name_stripped_code)
{
    static const struct {
        const char *path, *build_id, *hint;
    } cases[] = {
        {"/usr/bin/xz", "ab12cd",
         "For names in xz, use --debuginfod or its debug package, if any:\n"
         "  Debian: find-dbgsym-packages /usr/bin/xz\n"
         "  Fedora: dnf debuginfo-install $(rpm -qf /usr/bin/xz)\n"},
        {"/usr/lib/x86_64-linux-gnu/libz.so", "ab12cd",
         ":\n  Debian: find-dbgsym-packages /usr/lib/x86_64-linux-gnu/libz.so\nNext"},
        {"/usr/lib64/libz.so", "ab12cd",
         ":\n  Fedora: dnf debuginfo-install $(rpm -qf /usr/lib64/libz.so)\nNext"},
        {"/usr/bin/xz", "", "use its debug package"},
        {"/usr/local/bin/xz", "ab12cd",
         "run an unstripped build, or put its debug file at\n  /usr/lib/debug/.build-id/ab/12cd.debug\n"},
        {"/usr/local/bin/xz", "", "run an unstripped build.\n"},
        {"/usr/local/bin/xz", "ab12;id", "run an unstripped build.\n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Script) script = script_new();
        const char *summary = summary_of_unnamed_code(script, cases[i].path, cases[i].build_id);
        assert_contains(summary, cases[i].hint);
    }
}

TEST(the_command_that_finds_a_debug_package_is_safe_to_paste)
{
    static const struct {
        const char *path, *command;
    } cases[] = {
        {"/usr/bin/$(id) it's", "find-dbgsym-packages '/usr/bin/$(id) it'\\''s'\n"},
        {"/usr/bin/x\nid", "find-dbgsym-packages FILE\n"},
        {"/usr/bin/x\\';id", "$(rpm -qf FILE)\n"},
        {"/usr/lib/a folder with a name that is too long for one line/liblzma.so.5",
         "$(rpm -qf '/usr/lib/a folder with a name that is too long for one line/liblzma.so.5')\n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Script) script = script_new();
        const char *summary = summary_of_unnamed_code(script, cases[i].path, "ab12cd");
        assert_contains(summary, cases[i].command);
    }
}

TEST(json_has_exact_seconds_and_innermost_frames_first)
{
    g_autoptr(Script) script = script_new();
    ThreadId thread = script_thread(script, 1, 1, "a\"\xff");
    script_run(script, thread, 250, "[truncated];f");
    script_block(script, thread, 750, "main@m.c:3;libc.so.6!read",
                 (WaitSpec){WAIT_PIPE, "read", "pipe:[1]", .wchan = "pipe_read"});
    script_end(script, 1000);
    const char *json = script_json(script, "summary", (Filter){0});
    assert_contains(json, "\"name\":\"a\\\"\\\\xff\"");
    assert_contains(json, "\"wall_s\":1.000000000,\"running_s\":0.250000000,\"runnable_s\":0.000000000,"
                          "\"blocked_s\":0.750000000");
    assert_contains(json, "\"kind\":\"pipe\",\"syscall\":\"read\",\"wchan\":\"pipe_read\",\"resource\":"
                          "\"pipe:[1]\",\"wait_event\":\"\",\"remark\":\"\",\"idle\":false");
    assert_contains(
        json, "\"stack\":[{\"function\":\"read\",\"module\":\"libc.so.6\",\"file\":\"\",\"line\":0,"
              "\"language\":\"\"},"
              "{\"function\":\"main\",\"module\":\"app\",\"file\":\"m.c\",\"line\":3,\"language\":\"\"}]");
    assert_contains(json, "\"complete_stacks\":0.7500");
}

TEST(a_snapshot_groups_equal_stacks_and_folds_idle_ones)
{
    g_autoptr(Script) script = script_new_snapshot();
    ThreadId holder = script_thread(script, 1, 1, "app");
    script_run(script, holder, 10, "main@m.c:1;solve@m.c:5;solve@m.c:5");
    script_block(script, script_thread(script, 1, 2, "net"), 10, "listen@m.c:7",
                 (WaitSpec){WAIT_NETWORK, .syscall = "accept"});
    script_block(script, script_thread(script, 1, 3, "teller-a"), 10, "pay@m.c:9",
                 (WaitSpec){WAIT_LOCK, "futex", "big", .holder = holder});
    script_block(script, script_thread(script, 1, 4, "teller-b"), 10, "pay@m.c:9",
                 (WaitSpec){WAIT_LOCK, "futex", "big", .holder = holder});
    script_end(script, 10);
    assert_string_equal(script_view(script, "stacks", (Filter){0}),
                        "app (pid 1), 4 threads, 1 idle\n"
                        "  2 teller-* threads wait for the lock big at pay m.c:9. It is held by app (pid\n"
                        "  1).\n"
                        "  Its holder is computing in solve.\n"
                        "\n"
                        "2 x teller-* (tid 3, 4)\n"
                        "  lock   futex big\n"
                        "    pay m.c:9\n"
                        "  held by app (pid 1), running\n"
                        "    at solve m.c:5 < main\n"
                        "\n"
                        "app (tid 1)\n"
                        "  running\n"
                        "    solve m.c:5 (2 times)\n"
                        "    main m.c:1\n"
                        "\n"
                        "Idle (--idle show)\n"
                        "  net: accept < listen m.c:7\n");
}

TEST(the_heading_names_a_daemon_and_not_what_launched_it)
{
    g_autoptr(Script) script = script_new();
    script_run(script, script_thread(script, 7, 7, "launcher"), 30, "main");
    script_run(script, script_thread(script, 9, 9, "daemon"), 1000, "main");
    script_end(script, 1000);
    assert_true(g_str_has_prefix(script_view(script, "summary", (Filter){0}), "daemon (pid 9)"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_and_shares_are_rounded_honestly),
        cmocka_unit_test(function_names_lose_their_template_arguments_and_parameters),
        cmocka_unit_test(text_is_cut_in_the_middle_and_only_for_a_terminal),
        cmocka_unit_test(unnamed_callers_give_way_only_to_named_ones),
        cmocka_unit_test(the_summary_fits_one_screen_and_keeps_the_answer),
        cmocka_unit_test(runnable_time_under_a_quota_is_called_throttling),
        cmocka_unit_test(the_summary_says_what_would_name_stripped_code),
        cmocka_unit_test(the_command_that_finds_a_debug_package_is_safe_to_paste),
        cmocka_unit_test(json_has_exact_seconds_and_innermost_frames_first),
        cmocka_unit_test(a_snapshot_groups_equal_stacks_and_folds_idle_ones),
        cmocka_unit_test(the_heading_names_a_daemon_and_not_what_launched_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
