/* What a diff compares, how it ranks, and when it fails. */
#include "analysis/diff/render.h"
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

static const WaitSpec nap = {.kind = WAIT_SLEEP, .syscall = "nanosleep"};

static Diff *compare(Script *before, Script *after, Measure measure)
{
    return diff_new(script_query(before, (Filter){0}), script_query(after, (Filter){0}), measure);
}

static void assert_change(const Diff *diff, guint place, const char *text, DiffVerdict verdict,
                          double percent)
{
    assert_in_range(place, 0, diff->changes->len - 1);
    const Change *change = diff->changes->pdata[place];
    g_autofree char *actual = change_text(change);
    assert_string_equal(actual, text);
    assert_int_equal(change->verdict, verdict);
    assert_float_equal(change_percent(change, change->change_ns), percent, 0.01);
}

static Script *work_then_sleep(uint64_t work_ms, uint64_t sleep_ms)
{
    Script *script = script_new();
    ThreadId thread = script_thread(script, 1, 1, "app");
    script_run(script, thread, work_ms, "main;parse;libc.so.6!memcpy");
    script_block(script, thread, sleep_ms, "main;retry@app.c:7;libc.so.6!nanosleep", nap);
    script_end(script, work_ms + sleep_ms);
    return script;
}

TEST(in_the_same_work_an_added_sleep_is_all_that_changed)
{
    g_autoptr(Script) before = work_then_sleep(1000, 0);
    g_autoptr(Script) after = work_then_sleep(1000, 250);
    g_autoptr(Diff) diff = compare(before, after, MEASURE_TOTAL);
    assert_change(diff, 0, "sleep nanosleep in retry", VERDICT_GREW, 25);
    assert_change(diff, 1, "computing in parse", VERDICT_UNCERTAIN, 0);
    assert_ptr_equal(diff_first_above(diff, 24.9), diff->changes->pdata[0]);
    assert_null(diff_first_above(diff, 25.1));
}

TEST(by_rate_the_length_of_a_recording_does_not_matter)
{
    g_autoptr(Script) before = work_then_sleep(900, 100);
    g_autoptr(Script) longer = work_then_sleep(9000, 1000);
    g_autoptr(Script) slower = work_then_sleep(300, 200);
    g_autoptr(Diff) same = compare(before, longer, MEASURE_RATE);
    g_autoptr(Diff) worse = compare(before, slower, MEASURE_RATE);
    assert_null(diff_first_above(same, 0));
    assert_change(worse, 0, "sleep nanosleep in retry", VERDICT_GREW, 30);
    assert_change(worse, 1, "computing in parse", VERDICT_SHRANK, -30);
}

static Script *ending_with(ProgressEvent end)
{
    Script *script = script_new();
    script_run(script, script_thread(script, 1, 1, "app"), 1000, "main");
    end.time_ns = 1000 * MS;
    script_send(script, (Event){EVENT_END, .progress = end});
    return script;
}

TEST(only_commands_that_were_seen_from_start_to_end_are_compared_in_total)
{
    g_autoptr(Script) whole = ending_with((ProgressEvent){.flags = PROGRESS_WHOLE_COMMAND});
    g_autoptr(Script) paused = ending_with((ProgressEvent){.flags = PROGRESS_WHOLE_COMMAND, .paused_ns = MS});
    g_autoptr(Script) window = ending_with((ProgressEvent){0});
    const Query *query = script_query(whole, (Filter){0});
    assert_int_equal(diff_natural_measure(query, query), MEASURE_TOTAL);
    assert_int_equal(diff_natural_measure(query, script_query(whole, (Filter){.to_ns = 500 * MS})),
                     MEASURE_RATE);
    assert_int_equal(diff_natural_measure(query, script_query(paused, (Filter){0})), MEASURE_RATE);
    assert_int_equal(diff_natural_measure(script_query(window, (Filter){0}), query), MEASURE_RATE);
}

static Script *one_build(uint32_t pid, const char *const *stacks, const char *resource)
{
    Script *script = script_new();
    ThreadId thread = script_thread(script, pid, pid, "app");
    script_block(script, thread, 500, *stacks, (WaitSpec){WAIT_DISK, "fsync", .resource = resource});
    uint64_t ms = 500;
    for (; *++stacks; ms += 500)
        script_run(script, thread, 500, *stacks);
    script_end(script, ms);
    return script;
}

TEST(a_rebuild_changes_nothing)
{
    static const char *const old[] = {"old!save@/a/app.c:7",
                                      "old!hash.constprop.0",
                                      "old!old+0x1230",
                                      "libz.so.1.2!libz.so.1.2+0x10",
                                      "old!Tree::find(int) [clone .isra.0]",
                                      "old!app::run::h0123456789abcdef",
                                      "[jit]!JS:~route app.js:3:9",
                                      NULL};
    static const char *const new[] = {"new!save@/b/app.c:9",
                                      "new!hash.part.1.cold",
                                      "new!new+0x1470",
                                      "libz.so.1.3!libz.so.1.3+0x90",
                                      "new!Tree::find(int)",
                                      "new!app::run::hfedcba9876543210",
                                      "[jit]!JS:*route app.js:5:9",
                                      NULL};
    g_autoptr(Script) before = one_build(10, old, "/tmp/tmp.Xa3/db");
    g_autoptr(Script) after = one_build(20, new, "/tmp/tmp.k9Q/db");
    g_autoptr(Diff) diff = compare(before, after, MEASURE_TOTAL);
    assert_int_equal(diff->changes->len, G_N_ELEMENTS(old) - 1);
    for (guint i = 0; i < diff->changes->len; i++)
        assert_float_equal(((Change *)diff->changes->pdata[i])->change_ns, 0, 0);
}

/* Four tellers take turns to hold a lock, while the first thread waits for them and another one ticks. */
static Script *convoy(uint64_t sleep_ms)
{
    Script *script = script_new();
    uint64_t turn_ms = 250 + sleep_ms;
    script_block(script, script_thread(script, 1, 1, "app"), 4 * turn_ms, "main;pthread_join",
                 (WaitSpec){WAIT_CONDITION, .syscall = "futex"});
    script_block(script, script_thread(script, 1, 2, "clock"), 4 * turn_ms, "tick", nap);
    for (uint32_t i = 0; i < 4; i++) {
        ThreadId teller = script_thread(script, 1, 3 + i, "teller");
        script_block(script, teller, i * turn_ms, "post", (WaitSpec){WAIT_LOCK, .syscall = "futex"});
        script_run(script, teller, 250, "post;add");
        script_block(script, teller, sleep_ms, "post;audit", nap);
    }
    script_end(script, 4 * turn_ms);
    return script;
}

TEST(a_cause_comes_before_the_waits_that_it_lengthens)
{
    g_autoptr(Script) before = convoy(0);
    g_autoptr(Script) after = convoy(250);
    g_autoptr(Diff) diff = compare(before, after, MEASURE_TOTAL);
    assert_change(diff, 0, "sleep nanosleep in audit", VERDICT_GREW, 40);
    assert_change(diff, 1, "lock futex in post", VERDICT_KNOCK_ON, 66.67);
    assert_change(diff, 2, "condition futex in main", VERDICT_KNOCK_ON, 100);
    assert_change(diff, 3, "sleep nanosleep in tick", VERDICT_KNOCK_ON, 100);
}

TEST(a_program_that_only_sleeps_is_its_own_cause)
{
    g_autoptr(Script) before = work_then_sleep(0, 1000);
    g_autoptr(Script) after = work_then_sleep(0, 2000);
    g_autoptr(Diff) diff = compare(before, after, MEASURE_TOTAL);
    assert_change(diff, 0, "sleep nanosleep in retry", VERDICT_GREW, 100);
}

static Script *server(uint64_t busy_ms)
{
    Script *script = script_new();
    ThreadId thread = script_thread(script, 1, 1, "app");
    script_run(script, thread, busy_ms, "main;serve");
    script_block(script, thread, 1000 - busy_ms, "main", (WaitSpec){WAIT_NETWORK, .syscall = "accept"});
    script_end(script, 1000);
    return script;
}

TEST(more_idle_time_is_no_regression_unless_asked_for)
{
    g_autoptr(Script) before = server(800);
    g_autoptr(Script) after = server(200);
    g_autoptr(Diff) diff = compare(before, after, MEASURE_RATE);
    assert_int_equal(diff->changes->len, 1);
    assert_null(diff_first_above(diff, 0));

    const Filter all = {.idle = IDLE_SHOW};
    g_autoptr(Diff) shown = diff_new(script_query(before, all), script_query(after, all), MEASURE_RATE);
    assert_change(shown, 0, "idle accept in main", VERDICT_GREW, 60);
}

static Script *backend(uint64_t locked_ms)
{
    Script *script = script_new();
    ThreadId thread = script_thread(script, 1, 1, "postgres");
    const WaitSpec poll = {WAIT_POLL, .syscall = "epoll_wait"};
    script_block(script, thread, locked_ms, "main;ProcSleep;await_event", poll);
    script_block(script, thread, 1000 - locked_ms, "main;secure_read;await_event", poll);
    script_end(script, 1000);
    return script;
}

TEST(a_wait_does_not_hide_behind_an_idle_one_in_the_same_function)
{
    g_autoptr(Script) before = backend(100);
    g_autoptr(Script) after = backend(400);
    g_autoptr(Diff) diff = compare(before, after, MEASURE_RATE);
    assert_change(diff, 0, "poll epoll_wait in await_event", VERDICT_GREW, 30);
}

static Script *start_up_then_join(uint64_t start_up_ms)
{
    Script *script = script_new();
    ThreadId leader = script_thread(script, 1, 1, "app");
    script_run(script, leader, start_up_ms, "main");
    script_block(script, leader, 1000, "main;pthread_join", (WaitSpec){WAIT_CONDITION, .syscall = "futex"});
    script_run(script, script_thread(script, 1, 2, "worker"), 1000, "work");
    script_end(script, 1000 + start_up_ms);
    return script;
}

TEST(a_join_stays_out_of_the_total_though_its_thread_looks_busy_in_one_run)
{
    g_autoptr(Script) before = start_up_then_join(1);
    g_autoptr(Script) after = start_up_then_join(30);
    g_autoptr(Diff) diff = compare(before, after, MEASURE_TOTAL);
    assert_float_equal(diff->total.change_ns, 29.0 * MS, 1);
}

static Script *many_functions(uint64_t each_ms)
{
    Script *script = script_new();
    ThreadId thread = script_thread(script, 1, 1, "app");
    for (int i = 0; i < 100; i++) {
        g_autofree char *frames = g_strdup_printf("main;step%d", i);
        script_run(script, thread, each_ms, frames);
    }
    script_end(script, 100 * each_ms);
    return script;
}

TEST(growth_that_is_spread_thinly_fails_on_the_total)
{
    g_autoptr(Script) before = many_functions(10);
    g_autoptr(Script) after = many_functions(15);
    g_autoptr(Diff) diff = compare(before, after, MEASURE_TOTAL);
    assert_ptr_equal(diff_first_above(diff, 5), &diff->total);
}

static Script *on_a_busy_machine(uint64_t runnable_ms)
{
    Script *script = script_new();
    SampleEvent sample = {script_thread(script, 1, 1, "app"), .stack = script_stack(script, "main;parse")};
    script_sample(script, sample);
    script_sample(script, (SampleEvent){sample.thread, (1000 + runnable_ms) * MS, SAMPLE_GONE,
                                        .running_ns = 1000 * MS, .runnable_ns = runnable_ms * MS});
    script_block(script, script_thread(script, 1, 2, "reader"), 1000 + runnable_ms, "await_result",
                 (WaitSpec){WAIT_PIPE, "read", .holder = sample.thread});
    script_end(script, 1000 + runnable_ms);
    return script;
}

TEST(waiting_for_a_cpu_fails_only_if_asked_for)
{
    g_autoptr(Script) before = on_a_busy_machine(0);
    g_autoptr(Script) after = on_a_busy_machine(500);
    g_autoptr(Diff) diff = compare(before, after, MEASURE_TOTAL);
    assert_change(diff, 0, "computing in parse", VERDICT_UNCERTAIN, 50);
    assert_change(diff, 1, "pipe read in await_result", VERDICT_UNCERTAIN, 50);
    assert_null(diff_first_above(diff, 0));

    const Filter runnable = {.state = STATE_RUNNABLE};
    g_autoptr(Diff) asked =
        diff_new(script_query(before, runnable), script_query(after, runnable), MEASURE_TOTAL);
    assert_change(asked, 0, "computing in parse", VERDICT_GREW, 50);
}

/* A second of ticks, each of which finds the thread in `hot` by that chance. */
static Script *by_chance(GRand *random, double chance)
{
    Script *script = script_new();
    ThreadId thread = script_thread(script, 1, 1, "app");
    for (int tick = 0; tick < 100; tick++)
        script_run(script, thread, 10, g_rand_double(random) < chance ? "main;hot" : "main;cold");
    script_end(script, 1000);
    return script;
}

static int failures_in_200(double chance_before, double chance_after)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int failures = 0;
    for (int i = 0; i < 200; i++) {
        g_autoptr(Script) before = by_chance(random, chance_before);
        g_autoptr(Script) after = by_chance(random, chance_after);
        g_autoptr(Diff) diff = compare(before, after, MEASURE_RATE);
        failures += diff_first_above(diff, 0) != NULL;
    }
    return failures;
}

TEST(sampling_error_hardly_ever_fails_and_a_real_change_does)
{
    assert_in_range(failures_in_200(0.5, 0.5), 0, 2);
    assert_in_range(failures_in_200(0.05, 0.05), 0, 2);
    assert_in_range(failures_in_200(0.1, 0.45), 190, 200);
}

static char *printed(const Diff *diff)
{
    char *text = NULL;
    size_t size;
    Page page = {.out = open_memstream(&text, &size), .width = 80, .cuts = true};
    diff_print(&page, diff, &(DiffOptions){.paths = {"a.data", "b.data"}, .limit_percent = 5});
    fclose(page.out);
    return text;
}

TEST(a_percentage_is_of_what_the_row_had_before)
{
    g_autoptr(Script) before = work_then_sleep(10800, 1200);
    g_autoptr(Script) after = work_then_sleep(10800, 6000);
    g_autoptr(Diff) diff = compare(before, after, MEASURE_TOTAL);
    g_autofree char *text = printed(diff);
    assert_contains(text, "   +4.8 s +400%    1.2 s    6.0 s  sleep nanosleep in retry\n");
    assert_contains(text, "12.0 s became 16.8 s: +40%.");

    g_autofree char *failure = change_failure_text(diff, diff_first_above(diff, 5), 5);
    assert_string_equal(failure,
                        "sleep nanosleep in retry grew by 4.8 s, from 1.2 s to 6.0 s; 4.8 s is 40.0% of "
                        "its threads' time before (12.0 s), which is above the limit of 5%");
}

/* Thirty threads compute for ten seconds, and are each seen in unlink by so many ticks. */
static Script *unlinking(int visits, bool in_step)
{
    Script *script = script_new();
    for (uint32_t i = 0; i < 30; i++) {
        ThreadId thread = script_thread(script, 1, 1 + i, "writer");
        uint64_t lead_ms = in_step ? 10 : 10 + 30 * i;
        script_run(script, thread, lead_ms, "commit");
        for (int visit = 0; visit < visits; visit++) {
            script_block(script, thread, 10, "commit;drop_journal",
                         (WaitSpec){.kind = WAIT_DISK, .syscall = "unlink"});
            script_run(script, thread, 990, "commit");
        }
        script_run(script, thread, 10000 - lead_ms - 1000 * (uint64_t)visits, "commit");
    }
    script_end(script, 10000);
    return script;
}

TEST(a_wait_that_is_gone_is_no_noise_however_many_threads_there_are)
{
    g_autoptr(Script) before = unlinking(3, false);
    g_autoptr(Script) after = unlinking(0, false);
    g_autoptr(Diff) diff = compare(before, after, MEASURE_TOTAL);
    g_autofree char *text = printed(diff);
    assert_contains(text, "Shrank\n  -900 ms  gone   900 ms        0  disk unlink in drop_journal\n");
}

TEST(three_ticks_that_each_caught_all_threads_prove_nothing)
{
    g_autoptr(Script) before = unlinking(3, true);
    g_autoptr(Script) after = unlinking(0, true);
    g_autoptr(Diff) diff = compare(before, after, MEASURE_TOTAL);
    assert_int_equal(((const Change *)diff->changes->pdata[0])->verdict, VERDICT_UNCERTAIN);
}

TEST(what_waiting_for_a_cpu_could_explain_is_not_called_sampling_error)
{
    g_autoptr(Script) before = on_a_busy_machine(0);
    g_autoptr(Script) after = on_a_busy_machine(500);
    g_autoptr(Diff) diff = compare(before, after, MEASURE_TOTAL);
    g_autofree char *text = printed(diff);
    assert_contains(text, "Unclear: waiting for a CPU could explain it\n~ +500 ms  +50%");
}

static Script *two_that_grow(uint64_t running_ms, uint64_t runnable_ms, uint64_t sleep_ms)
{
    Script *script = script_new();
    ThreadId thread = script_thread(script, 1, 1, "app");
    script_sample(script, (SampleEvent){.thread = thread, .stack = script_stack(script, "main;parse")});
    script_sample(script, (SampleEvent){.thread = thread,
                                        .time_ns = (running_ms + runnable_ms) * MS,
                                        .state = SAMPLE_GONE,
                                        .running_ns = running_ms * MS,
                                        .runnable_ns = runnable_ms * MS});
    script_block(script, thread, sleep_ms, "main;retry", nap);
    script_end(script, running_ms + runnable_ms + sleep_ms);
    return script;
}

TEST(rows_are_in_the_order_of_the_change_that_is_shown)
{
    g_autoptr(Script) before = two_that_grow(1000, 0, 100);
    g_autoptr(Script) after = two_that_grow(1200, 600, 600);
    g_autoptr(Diff) diff = compare(before, after, MEASURE_TOTAL);
    g_autofree char *text = printed(diff);
    assert_contains(text, "Grew\n  +800 ms  +80%    1.0 s    1.8 s  computing in parse\n");
    assert_contains(text, " +200 ms without the wait for a CPU\n  +500 ms +500%");
}

TEST(the_text_states_the_measure_and_shows_the_call_that_grew)
{
    g_autoptr(Script) before = script_new();
    g_autoptr(Script) after = script_new();
    script_block(before, script_thread(before, 1, 1, "app"), 1000, "main;poll_status;pause_ms@app.c:3", nap);
    script_end(before, 1000);
    ThreadId thread = script_thread(after, 1, 1, "app");
    script_block(after, thread, 1000, "main;poll_status;pause_ms@app.c:3", nap);
    script_block(after, thread, 200, "main;retry;pause_ms@app.c:3", nap);
    script_run(after, thread, 20, "main");
    script_end(after, 1220);
    g_autoptr(Diff) diff = compare(before, after, MEASURE_TOTAL);

    g_autofree char *text = printed(diff);
    assert_contains(text, "Measure: total time");
    assert_contains(text, "  +200 ms  +20%    1.0 s    1.2 s  sleep nanosleep in pause_ms\n"
                          "                                   pause_ms app.c:3 < retry < main\n");
    assert_contains(text, "~  +20 ms   new        0    20 ms  computing in main\n");
}

static Script *querying(uint64_t ms, uint32_t count, WaitKind kind)
{
    Script *script = script_new();
    script_block_often(script, script_thread(script, 1, 1, "app"), ms, count, "main;query",
                       (WaitSpec){.kind = kind, .syscall = "pread"});
    script_end(script, ms);
    return script;
}

static char *printed_from(Script *before, Script *after, Measure measure)
{
    g_autoptr(Diff) diff = compare(before, after, measure);
    return printed(diff);
}

TEST(more_waits_are_told_from_longer_ones)
{
    g_autoptr(Script) before = querying(2000, 40, WAIT_DISK);
    g_autoptr(Script) more = querying(10000, 200, WAIT_DISK);
    g_autoptr(Script) longer = querying(10000, 40, WAIT_DISK);
    g_autofree char *of_more = printed_from(before, more, MEASURE_TOTAL);
    g_autofree char *of_longer = printed_from(before, longer, MEASURE_TOTAL);
    assert_contains(of_more,
                    " +400%       40      200  waits: more\n          +0.0%    50 ms    50 ms  each\n");
    assert_contains(of_longer,
                    " +0.0%       40       40  waits\n          +400%    50 ms   250 ms  each: longer\n");
}

TEST(the_same_time_in_far_more_waits_is_shown_and_fails_no_check)
{
    g_autoptr(Script) before = querying(2000, 1, WAIT_DISK);
    g_autoptr(Script) after = querying(2000, 400, WAIT_DISK);
    g_autoptr(Diff) diff = compare(before, after, MEASURE_TOTAL);
    g_autofree char *text = printed(diff);
    assert_contains(text, "As long in all, but in more or fewer waits\n");
    assert_contains(text, "       1     ~400  waits: more\n");
    assert_null(strstr(text, "No function or wait changed"));
    assert_null(diff_first_above(diff, 0));
}

TEST(counts_that_chance_or_contention_or_a_longer_window_could_explain_are_no_change)
{
    g_autoptr(Script) few = querying(2000, 1, WAIT_DISK);
    g_autoptr(Script) some = querying(2000, 5, WAIT_DISK);
    g_autoptr(Script) calm = querying(2000, 10, WAIT_LOCK);
    g_autoptr(Script) contended = querying(2000, 400, WAIT_LOCK);
    g_autoptr(Script) window = querying(2000, 40, WAIT_DISK);
    g_autoptr(Script) long_window = querying(20000, 400, WAIT_DISK);
    Script *const pairs[][SIDE_COUNT] = {{few, some}, {calm, contended}, {window, long_window}};
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        g_autofree char *text = printed_from(pairs[i][BEFORE], pairs[i][AFTER], MEASURE_RATE);
        assert_contains(text, "No function or wait changed");
    }
}

TEST(a_recording_without_counts_gets_none)
{
    g_autoptr(Script) old = script_new();
    script_block(old, script_thread(old, 1, 1, "app"), 1000, "main;query",
                 (WaitSpec){.kind = WAIT_DISK, .syscall = "pread"});
    script_end(old, 1000);
    g_autoptr(Script) after = querying(2000, 40, WAIT_DISK);
    g_autofree char *text = printed_from(old, after, MEASURE_TOTAL);
    assert_contains(text, "       ?       40  waits\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(in_the_same_work_an_added_sleep_is_all_that_changed),
        cmocka_unit_test(by_rate_the_length_of_a_recording_does_not_matter),
        cmocka_unit_test(only_commands_that_were_seen_from_start_to_end_are_compared_in_total),
        cmocka_unit_test(a_rebuild_changes_nothing),
        cmocka_unit_test(a_cause_comes_before_the_waits_that_it_lengthens),
        cmocka_unit_test(a_program_that_only_sleeps_is_its_own_cause),
        cmocka_unit_test(more_idle_time_is_no_regression_unless_asked_for),
        cmocka_unit_test(a_wait_does_not_hide_behind_an_idle_one_in_the_same_function),
        cmocka_unit_test(a_join_stays_out_of_the_total_though_its_thread_looks_busy_in_one_run),
        cmocka_unit_test(growth_that_is_spread_thinly_fails_on_the_total),
        cmocka_unit_test(waiting_for_a_cpu_fails_only_if_asked_for),
        cmocka_unit_test(sampling_error_hardly_ever_fails_and_a_real_change_does),
        cmocka_unit_test(a_percentage_is_of_what_the_row_had_before),
        cmocka_unit_test(a_wait_that_is_gone_is_no_noise_however_many_threads_there_are),
        cmocka_unit_test(three_ticks_that_each_caught_all_threads_prove_nothing),
        cmocka_unit_test(what_waiting_for_a_cpu_could_explain_is_not_called_sampling_error),
        cmocka_unit_test(rows_are_in_the_order_of_the_change_that_is_shown),
        cmocka_unit_test(the_text_states_the_measure_and_shows_the_call_that_grew),
        cmocka_unit_test(more_waits_are_told_from_longer_ones),
        cmocka_unit_test(the_same_time_in_far_more_waits_is_shown_and_fails_no_check),
        cmocka_unit_test(counts_that_chance_or_contention_or_a_longer_window_could_explain_are_no_change),
        cmocka_unit_test(a_recording_without_counts_gets_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
