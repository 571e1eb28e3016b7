/* How samples and the scheduler's totals become time. */
#include "analysis/query/quality.h"
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

typedef struct {
    uint64_t ms;
    SampleState state;
    const char *frames;
    uint64_t running_ms;
    uint64_t runnable_ms;
    uint64_t still_ms;
    uint32_t flags;
} Look;

static Script *script_of(const Look *looks, size_t count)
{
    Script *script = script_new();
    ThreadId thread = script_thread(script, 1, 1, "app");
    for (const Look *look = looks; look < looks + count; look++)
        script_sample(script,
                      (SampleEvent){thread, look->ms * MS, look->state, look->flags,
                                    script_stack(script, look->frames), .still_ns = look->still_ms * MS,
                                    .running_ns = look->running_ms * MS,
                                    .runnable_ns = look->runnable_ms * MS});
    return script;
}

#define LOOK(...) ((Look){.ms = __VA_ARGS__})
#define SCRIPT_OF(...) script_of((Look[]){__VA_ARGS__}, G_N_ELEMENTS(((Look[]){__VA_ARGS__})))

/* Each row as "function running/runnable/blocked", in milliseconds. */
static void assert_rows(Script *script, Filter filter, const char *expected)
{
    const Query *query = script_query(script, filter);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < query->rows->len; i++) {
        const Row *row = query->rows->pdata[i];
        g_string_append_printf(text, "%s%s %g/%g/%g", i ? ", " : "",
                               row->stack ? row->stack->frame->function : "none",
                               (double)row->times.running_ns / MS, (double)row->times.runnable_ns / MS,
                               (double)row->times.blocked_ns / MS);
    }
    assert_string_equal(text->str, expected);
}

TEST(an_interval_is_split_between_its_two_samples)
{
    g_autoptr(Script) script = SCRIPT_OF(LOOK(0, SAMPLE_RUNNING, "a"), LOOK(10, SAMPLE_RUNNING, "b", 10),
                                         LOOK(40, SAMPLE_RUNNING, "c", 30));
    script_end(script, 40);
    assert_rows(script, (Filter){0}, "a 5/0/0, b 20/0/0, c 15/0/0");
}

TEST(totals_come_from_the_scheduler_whatever_the_samples_say)
{
    g_autoptr(Script) script =
        SCRIPT_OF(LOOK(0, SAMPLE_RUNNING, "work"), LOOK(100, SAMPLE_BLOCKED, "wait", 80));
    script_end(script, 100);
    assert_rows(script, (Filter){0}, "work 80/0/0, wait 0/0/20");
}

TEST(time_known_to_be_blocked_is_not_scaled)
{
    g_autoptr(Script) script =
        SCRIPT_OF(LOOK(0, SAMPLE_BLOCKED, "long"), LOOK(1020, SAMPLE_BLOCKED, "short", 5, .still_ms = 1000),
                  LOOK(1040, SAMPLE_RUNNING, "work", 20));
    script_end(script, 1040);
    assert_rows(script, (Filter){0}, "long 0/0/1005, short 0/0/10, work 25/0/0");
}

TEST(time_in_state_r_is_shared_between_running_and_woken_samples)
{
    g_autoptr(Script) script =
        SCRIPT_OF(LOOK(0, SAMPLE_RUNNING, "work"), LOOK(100, SAMPLE_WOKEN, "wait", 30, 35));
    script_end(script, 100);
    assert_rows(script, (Filter){0}, "work 30/20/0, wait 0/15/35");

    /* A starved sampler sees too little of state R, running and woken alike. */
    g_autoptr(Script) starved =
        SCRIPT_OF(LOOK(0, SAMPLE_RUNNING, "work"), LOOK(20, SAMPLE_WOKEN, "wait", 10, 10),
                  LOOK(40, SAMPLE_BLOCKED, "wait", 0, 0), LOOK(100, SAMPLE_BLOCKED, "wait", 5, 35));
    script_end(starved, 100);
    assert_rows(starved, (Filter){0}, "work 15/5/0, wait 0/40/40");
}

TEST(a_wake_up_that_was_booked_as_running_stays_with_its_wait)
{
    g_autoptr(Script) script =
        SCRIPT_OF(LOOK(0, SAMPLE_RUNNING, "work"), LOOK(60, SAMPLE_RUNNING, "work", 60),
                  LOOK(70, SAMPLE_WOKEN, "wait", 8, 2), LOOK(80, SAMPLE_BLOCKED, "wait", 5),
                  LOOK(100, SAMPLE_BLOCKED, "wait"));
    script_end(script, 100);
    assert_rows(script, (Filter){0}, "work 67/0/0, wait 6/2/25");
}

TEST(a_thread_that_never_slept_has_no_blocked_time)
{
    g_autoptr(Script) script =
        SCRIPT_OF(LOOK(0, SAMPLE_RUNNING, "work"),
                  LOOK(100, SAMPLE_RUNNING, "work", 60, 10, .flags = SAMPLE_NEVER_SLEPT));
    script_end(script, 100);
    assert_rows(script, (Filter){0}, "work 60/40/0");
}

TEST(totals_that_were_booked_late_cannot_exceed_the_wall_time)
{
    g_autoptr(Script) script =
        SCRIPT_OF(LOOK(0, SAMPLE_RUNNING, "work"), LOOK(10, SAMPLE_RUNNING, "work", 8, 50));
    script_end(script, 10);
    assert_rows(script, (Filter){0}, "work 8/2/0");
}

TEST(a_total_with_no_sample_to_carry_it_has_no_stack)
{
    g_autoptr(Script) script =
        SCRIPT_OF(LOOK(0, SAMPLE_BLOCKED, "wait"), LOOK(100, SAMPLE_BLOCKED, "wait", 25));
    script_end(script, 100);
    assert_rows(script, (Filter){0}, "wait 0/0/75, none 25/0/0");
    assert_string_equal(script_export(script, "folded", (Filter){0}),
                        "app;app;[no stack] 25000\napp;app;wait 75000\n");
    assert_float_equal(quality_of(script_query(script, (Filter){0})).complete_stacks, 0.75, 0);
}

TEST(without_schedstat_the_sampled_states_are_used)
{
    g_autoptr(Script) script = SCRIPT_OF(LOOK(0, SAMPLE_RUNNING, "work"), LOOK(10, SAMPLE_WOKEN, "woken"),
                                         LOOK(20, SAMPLE_BLOCKED, "wait"));
    script_end(script, 20);
    assert_rows(script, (Filter){0}, "work 5/0/0, woken 0/10/0, wait 0/0/5");
}

TEST(no_time_passes_while_a_thread_is_gone)
{
    g_autoptr(Script) script =
        SCRIPT_OF(LOOK(0, SAMPLE_RUNNING, "before"), LOOK(10, SAMPLE_GONE, NULL, 10),
                  LOOK(50, SAMPLE_RUNNING, "after", 40), LOOK(55, .state = SAMPLE_GONE));
    script_end(script, 100);
    assert_rows(script, (Filter){0}, "before 10/0/0, after 5/0/0");
}

TEST(only_a_blocked_sample_extends_to_a_progress)
{
    g_autoptr(Script) blocked = SCRIPT_OF(LOOK(10, SAMPLE_BLOCKED, "wait"));
    g_autoptr(Script) running = SCRIPT_OF(LOOK(10, SAMPLE_RUNNING, "work"));
    Event progress = {EVENT_PROGRESS, .progress.time_ns = 50 * MS};
    script_send(blocked, progress);
    script_send(running, progress);
    assert_rows(blocked, (Filter){0}, "wait 0/0/40");
    assert_rows(running, (Filter){0}, "");
    script_end(running, 60);
    assert_rows(running, (Filter){0}, "work 50/0/0");
}

TEST(the_books_that_a_thread_keeps_are_those_of_a_pass_over_its_samples)
{
    g_autoptr(Script) script =
        SCRIPT_OF(LOOK(5, SAMPLE_BLOCKED, "a"), LOOK(20, SAMPLE_WOKEN, "a", .still_ms = 6),
                  LOOK(30, SAMPLE_RUNNING, "b", 4, 3), LOOK(30, SAMPLE_RUNNING, "b", 1),
                  LOOK(40, SAMPLE_RUNNING, "c", 10, .flags = SAMPLE_NEVER_SLEPT), LOOK(50, SAMPLE_GONE),
                  LOOK(70, SAMPLE_RUNNING, "c", 9), LOOK(80, SAMPLE_GONE, NULL, 2));
    script_end(script, 90);
    const Profile *profile = script_profile(script);
    const Thread *thread = profile->threads->pdata[0];
    Books kept = timeline_books(profile, thread, (Range){0, 90 * MS});
    Books added_up = timeline_books(profile, thread, (Range){1, 90 * MS});
    assert_int_equal(kept.running_ns, 17 * MS);
    assert_memory_equal(&kept, &added_up, sizeof kept);
}

TEST(a_range_is_settled_on_its_own)
{
    g_autoptr(Script) script =
        SCRIPT_OF(LOOK(0, SAMPLE_RUNNING, "fast"), LOOK(100, SAMPLE_RUNNING, "fast", 100),
                  LOOK(200, SAMPLE_RUNNING, "starved", 20, 80));
    script_end(script, 200);
    assert_rows(script, (Filter){.to_ns = 100 * MS}, "fast 100/0/0");
    assert_rows(script, (Filter){.from_ns = 140 * MS}, "fast 2/8/0, starved 10/40/0");
    assert_rows(script, (Filter){.from_ns = 300 * MS}, "");
}

static void sum_span(const Span *span, G_GNUC_UNUSED const Row *row, void *sum)
{
    times_add(sum, span->times);
}

TEST(every_nanosecond_of_any_range_is_counted_once)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    g_autoptr(Script) script = script_new();
    ThreadId thread = script_thread(script, 1, 1, "app");
    static const char *const stacks[] = {"a", "a;b", "c", NULL};
    uint64_t time_ns = 0;
    for (int i = 0; i < 2000; i++, time_ns += g_rand_int_range(random, 0, 2000003))
        script_sample(script, (SampleEvent){thread, time_ns, g_rand_int_range(random, 0, SAMPLE_GONE),
                                            g_rand_int_range(random, 0, 8),
                                            script_stack(script, stacks[g_rand_int_range(random, 0, 4)]),
                                            .still_ns = g_rand_int_range(random, 0, 900000),
                                            .running_ns = g_rand_int_range(random, 0, 500000),
                                            .runnable_ns = g_rand_int_range(random, 0, 100000)});
    script_end(script, 3000);
    for (int i = 0; i < 200; i++) {
        uint64_t from_ns = g_rand_int_range(random, 0, 1500000000);
        uint64_t length_ns = g_rand_int_range(random, 1, i % 2 ? 1500000000 : 3000000);
        const Query *query = script_query(script, (Filter){.from_ns = from_ns, .to_ns = from_ns + length_ns});
        assert_int_equal(times_wall(query->times), length_ns);
        Times spans = {0};
        query_walk_timeline(query, query->threads->pdata[0], sum_span, &spans);
        assert_memory_equal(&spans, &query->times, sizeof spans);
    }
}

/* Bursts of 3 ms of work, 2 ms in one wait and 5 ms in another: a period equal to the sampling interval. */
TEST(a_program_in_step_with_the_timer_gets_its_true_shares)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(11);
    g_autoptr(Script) script = script_new();
    ThreadId thread = script_thread(script, 1, 1, "app");
    uint64_t booked_ns = 0;
    for (uint64_t tick = 0; tick < 4000; tick++) {
        uint64_t offset_ns = g_rand_int_range(random, 0, 10 * MS);
        uint64_t ran_ns = tick * 3 * MS + MIN(offset_ns, 3 * MS);
        const char *phase = offset_ns < 3 * MS ? "work" : offset_ns < 5 * MS ? "short" : "long";
        script_sample(script,
                      (SampleEvent){thread, tick * 10 * MS + offset_ns,
                                    offset_ns < 3 * MS ? SAMPLE_RUNNING : SAMPLE_BLOCKED,
                                    .stack = script_stack(script, phase), .running_ns = ran_ns - booked_ns});
        booked_ns = ran_ns;
    }
    script_end(script, 40000);
    const Query *query = script_query(script, (Filter){.focus = g_regex_new("short", 0, 0, NULL)});
    assert_in_range(times_wall(query->times), 7000 * MS, 9000 * MS);
}

static double kernel_share_with(uint32_t flags)
{
    g_autoptr(Script) script = script_new();
    ThreadId thread = script_thread(script, 1, 1, "app");
    script_sample(script, (SampleEvent){thread, 0, SAMPLE_RUNNING, .flags = SAMPLE_IN_KERNEL});
    script_sample(script, (SampleEvent){thread, 10 * MS, SAMPLE_RUNNING, flags, .running_ns = 10 * MS,
                                        .user_ns = 3, .system_ns = 1});
    script_end(script, 10);
    return ((const ThreadTotal *)script_query(script, (Filter){0})->threads->pdata[0])->kernel_share;
}

TEST(perf_splits_user_from_kernel_only_where_it_saw_nearly_everything)
{
    assert_float_equal(kernel_share_with(SAMPLE_IN_USER), 0.5, 0);
    assert_float_equal(kernel_share_with(0), 0.25, 0);
}

static double error_of_partial_ticks(unsigned threads)
{
    g_autoptr(Script) script = script_new();
    for (unsigned i = 0; i < threads; i++)
        script_run(script, script_thread(script, 1, 1 + i, "app"), 1000, "main;work");
    script_send(script, (Event){EVENT_END, .progress = {.time_ns = 1000 * MS, .ticks = 4, .all_ticks = 100}});
    return quality_of(script_query(script, (Filter){0})).sampling_error;
}

TEST(under_a_budget_the_sampling_error_follows_the_samples_up_to_one_a_tick)
{
    assert_float_equal(error_of_partial_ticks(1), 0.98 / 2, 1e-6);
    assert_float_equal(error_of_partial_ticks(4), 0.98 / 4, 1e-6);
    assert_float_equal(error_of_partial_ticks(50), 0.98 / 10, 1e-6);
}

static const char *summary_with_steal(uint64_t steal_ms)
{
    g_autoptr(Script) script = script_new();
    script_run(script, script_thread(script, 1, 1, "app"), 1000, "main;work");
    ProgressEvent end = {.time_ns = 1000 * MS, .ticks = 100, .busy_ns = 2000 * MS, .steal_ns = steal_ms * MS};
    script_send(script, (Event){EVENT_END, .progress = end});
    return g_intern_string(script_view(script, "summary", (Filter){0}));
}

TEST(steal_widens_the_stated_error_once_it_matters)
{
    assert_contains(summary_with_steal(40), "Shares are good to 10 points.");
    assert_contains(summary_with_steal(600), "good to 25 points, as a hypervisor took 30% of the CPU time.");
}

static const char *summary_of_two_waits(uint64_t first_ms, uint32_t first_count, uint32_t second_count)
{
    g_autoptr(Script) script = script_new();
    ThreadId thread = script_thread(script, 1, 1, "app");
    const WaitSpec reply = {.kind = WAIT_PIPE, .syscall = "read"},
                   sync = {.kind = WAIT_DISK, .syscall = "fsync"};
    script_block_often(script, thread, first_ms, first_count, "main;ask", reply);
    script_block_often(script, thread, 1000 - first_ms, second_count, "main;save", sync);
    script_end(script, 1000);
    return g_intern_string(script_view(script, "summary", (Filter){0}));
}

TEST(the_stated_error_is_not_claimed_for_brief_waits_that_can_be_taken_for_each_other)
{
    assert_contains(summary_of_two_waits(600, 6000, 4000),
                    "good to 10 points, but not among waits under 200");
    assert_contains(summary_of_two_waits(600, 600, 400), "good to 10 points.");
    assert_contains(summary_of_two_waits(960, 9600, 400), "good to 10 points.");
    assert_contains(summary_of_two_waits(500, 10000, 1), "good to 10 points.");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_interval_is_split_between_its_two_samples),
        cmocka_unit_test(totals_come_from_the_scheduler_whatever_the_samples_say),
        cmocka_unit_test(time_known_to_be_blocked_is_not_scaled),
        cmocka_unit_test(time_in_state_r_is_shared_between_running_and_woken_samples),
        cmocka_unit_test(a_wake_up_that_was_booked_as_running_stays_with_its_wait),
        cmocka_unit_test(a_thread_that_never_slept_has_no_blocked_time),
        cmocka_unit_test(totals_that_were_booked_late_cannot_exceed_the_wall_time),
        cmocka_unit_test(a_total_with_no_sample_to_carry_it_has_no_stack),
        cmocka_unit_test(without_schedstat_the_sampled_states_are_used),
        cmocka_unit_test(no_time_passes_while_a_thread_is_gone),
        cmocka_unit_test(only_a_blocked_sample_extends_to_a_progress),
        cmocka_unit_test(the_books_that_a_thread_keeps_are_those_of_a_pass_over_its_samples),
        cmocka_unit_test(a_range_is_settled_on_its_own),
        cmocka_unit_test(every_nanosecond_of_any_range_is_counted_once),
        cmocka_unit_test(a_program_in_step_with_the_timer_gets_its_true_shares),
        cmocka_unit_test(perf_splits_user_from_kernel_only_where_it_saw_nearly_everything),
        cmocka_unit_test(steal_widens_the_stated_error_once_it_matters),
        cmocka_unit_test(the_stated_error_is_not_claimed_for_brief_waits_that_can_be_taken_for_each_other),
        cmocka_unit_test(under_a_budget_the_sampling_error_follows_the_samples_up_to_one_a_tick),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
