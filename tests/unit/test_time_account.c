#include "sampler/tasks/time_account.h"
#include "sampler/timing/schedule.h"
#include "tests/unit/unit.h"

static TimeReading reading(uint64_t time_ns, uint64_t running_ns, uint64_t runnable_ns, uint64_t runs)
{
    return (TimeReading){.time_ns = time_ns, .schedstat = {running_ns, runnable_ns, runs}};
}

static SampleEvent enter(TimeAccount *account, TimeReading now, SampleState state)
{
    return time_account_enter(account, &now, state);
}

TEST(time_from_before_the_attach_is_not_booked)
{
    TimeAccount account = {0};
    SampleEvent first = enter(&account, reading(100, 5000, 700, 9), SAMPLE_RUNNING);
    assert_int_equal(first.running_ns + first.runnable_ns + first.still_ns, 0);

    SampleEvent second = enter(&account, reading(200, 5060, 730, 10), SAMPLE_RUNNING);
    assert_int_equal(second.running_ns, 60);
    assert_int_equal(second.runnable_ns, 30);
}

TEST(a_sleeper_is_still_until_it_has_had_a_cpu)
{
    TimeAccount account = {0};
    enter(&account, reading(100, 50, 0, 9), SAMPLE_BLOCKED);
    assert_true(time_account_is_still(&account, &(ProcSchedstat){50, 0, 9}));
    assert_false(time_account_is_still(&account, &(ProcSchedstat){50, 0, 10}));
}

TEST(without_scheduler_statistics_nobody_is_still)
{
    TimeAccount account = {0};
    enter(&account, reading(100, 0, 0, 0), SAMPLE_BLOCKED);
    assert_false(time_account_is_still(&account, &(ProcSchedstat){0}));
}

TEST(a_delay_after_a_wake_up_comes_out_of_the_still_time)
{
    TimeAccount account = {0};
    enter(&account, reading(100, 0, 0, 1), SAMPLE_BLOCKED);
    account.seen_ns = 1000;
    assert_int_equal(enter(&account, reading(1100, 10, 20, 2), SAMPLE_BLOCKED).still_ns, 900);
    account.seen_ns = 2000;
    assert_int_equal(enter(&account, reading(2100, 20, 420, 3), SAMPLE_BLOCKED).still_ns, 590);
}

TEST(both_ends_of_a_life_go_as_the_rest_of_it_did)
{
    TimeAccount account = {.born_ns = 60};
    SampleEvent first = enter(&account, reading(100, 30, 10, 1), SAMPLE_RUNNING);
    assert_int_equal(first.running_ns, 30);
    assert_int_equal(first.runnable_ns, 10);

    SampleEvent last = time_account_close(&account, 180);
    assert_false(account.is_open);
    assert_int_equal(last.running_ns, 60);
    assert_int_equal(last.runnable_ns, 20);
}

TEST(an_account_never_closes_before_the_thread_was_last_seen)
{
    TimeAccount account = {0};
    enter(&account, reading(100, 0, 0, 1), SAMPLE_BLOCKED);
    account.seen_ns = 500;
    SampleEvent last = time_account_close(&account, 450);
    assert_int_equal(last.time_ns, 500);
    assert_int_equal(last.still_ns, 400);
}

TEST(ticks_fall_once_in_each_interval_and_all_over_it)
{
    enum {
        INTERVAL_NS = 1000000,
        TICKS = 4000,
        PARTS = 4
    };
    g_random_set_seed(1);
    Schedule schedule = schedule_start(0, INTERVAL_NS);
    int in_part[PARTS] = {0};
    for (uint64_t tick = 1; tick <= TICKS; tick++) {
        schedule_advance(&schedule, schedule.next_ns, 0, INTERVAL_NS);
        assert_int_equal(schedule.next_ns / INTERVAL_NS, tick);
        in_part[schedule.next_ns % INTERVAL_NS * PARTS / INTERVAL_NS]++;
    }
    for (int part = 0; part < PARTS; part++)
        assert_in_range(in_part[part], 900, 1100);
    schedule_clear(&schedule);
}

TEST(a_slow_tick_is_followed_by_as_long_a_rest)
{
    Schedule schedule = schedule_start(0, 1000);
    schedule_advance(&schedule, 5000, 5000, 1000);
    assert_in_range(schedule.next_ns, 10000, 10999);
    schedule_clear(&schedule);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(time_from_before_the_attach_is_not_booked),
        cmocka_unit_test(a_sleeper_is_still_until_it_has_had_a_cpu),
        cmocka_unit_test(without_scheduler_statistics_nobody_is_still),
        cmocka_unit_test(a_delay_after_a_wake_up_comes_out_of_the_still_time),
        cmocka_unit_test(both_ends_of_a_life_go_as_the_rest_of_it_did),
        cmocka_unit_test(an_account_never_closes_before_the_thread_was_last_seen),
        cmocka_unit_test(ticks_fall_once_in_each_interval_and_all_over_it),
        cmocka_unit_test(a_slow_tick_is_followed_by_as_long_a_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
