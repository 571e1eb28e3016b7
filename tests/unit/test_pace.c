/* Runs the pace against a scripted machine, on which a tick and a visit each have a fixed cost. */
#include "base/clock.h"
#include "sampler/timing/pace.h"
#include "tests/unit/unit.h"

enum {
    INTERVAL_NS = 10 * NS_PER_MS,
    TICK_NS = 50 * NS_PER_US,
    MAX_THREADS = 1000,
};

typedef struct {
    TickPace pace;
    OwnTimes now;
    int threads;
    uint64_t visit_ns;
    unsigned newborns; /* visited out of turn on each tick */
    uint64_t delay_ns; /* of each tick */
    unsigned turns[MAX_THREADS];
} Machine;

typedef struct {
    double cpu_percent;
    double rate_hz; /* of rounds */
    double tick_hz;
} Outcome;

static Machine machine_new(double percent, uint64_t free_samples, int threads, uint64_t visit_us)
{
    return (Machine){.pace = pace_start(percent / 100, free_samples, INTERVAL_NS, (OwnTimes){0}),
                     .threads = threads,
                     .visit_ns = visit_us * NS_PER_US};
}

static void tick(Machine *machine)
{
    TickPace *pace = &machine->pace;
    pace_begin_tick(pace);
    uint64_t cost_ns = TICK_NS + machine->newborns * machine->visit_ns;
    for (unsigned i = 0; i < machine->newborns; i++)
        pace_note_sample(pace, false);
    for (int i = 0; i < machine->threads; i++) {
        if (!pace_has_turn(pace, 5000 + i))
            continue;
        pace_note_sample(pace, true);
        machine->turns[i]++;
        cost_ns += machine->visit_ns;
    }
    machine->now.process_cpu_ns += cost_ns;
    machine->now.tick_cpu_ns += cost_ns;
    machine->now.time_ns += MAX(pace->interval_ns, 2 * cost_ns) + machine->delay_ns;
    if (pace_end_tick(pace, machine->now.time_ns, machine->now.tick_cpu_ns))
        pace_review(pace, machine->now);
}

static Outcome run_for(Machine *machine, unsigned seconds)
{
    OwnTimes before = machine->now;
    double rounds = machine->pace.visits, ticks = 0;
    for (; machine->now.time_ns < before.time_ns + seconds * NS_PER_S; ticks++)
        tick(machine);
    double elapsed_s = (double)(machine->now.time_ns - before.time_ns) / NS_PER_S;
    double used_s = (double)(machine->now.process_cpu_ns - before.process_cpu_ns) / NS_PER_S;
    return (Outcome){100 * used_s / elapsed_s, (machine->pace.visits - rounds) / elapsed_s,
                     ticks / elapsed_s};
}

TEST(within_the_limit_or_without_one_every_tick_visits_every_thread)
{
    Machine cheap = machine_new(10, 0, 20, 20), unlimited = machine_new(0, 0, 200, 20);
    assert_float_equal(run_for(&cheap, 5).rate_hz, 100, 0.01);
    assert_float_equal(run_for(&unlimited, 5).rate_hz, 100, 0.01);
    assert_int_equal(cheap.turns[0], 500);
    assert_false(pace_is_slowed(&cheap.pace) || pace_is_slowed(&unlimited.pace));
}

TEST(a_large_pool_is_visited_in_parts_at_the_full_rate_of_ticks)
{
    Machine machine = machine_new(10, 0, 1000, 20);
    assert_float_equal(run_for(&machine, 10).cpu_percent, 10, 0.3);
    Outcome steady = run_for(&machine, 10);
    assert_float_equal(steady.tick_hz, 100, 2);
    assert_float_equal(steady.rate_hz, 4.75, 0.2);
    assert_true(pace_is_slowed(&machine.pace));
    for (int i = 0; i < machine.threads; i++)
        assert_float_equal(machine.turns[i], machine.pace.visits, 4);
}

TEST(a_pause_neither_earns_nor_costs_anything)
{
    Machine machine = machine_new(10, 0, 1000, 20);
    run_for(&machine, 10);
    for (int i = 0; i < 5; i++) {
        OwnTimes began = machine.now;
        machine.now.time_ns += 5 * NS_PER_S;
        machine.now.process_cpu_ns += 200 * NS_PER_MS;
        machine.now.tick_cpu_ns += 100 * NS_PER_MS;
        pace_skip_pause(&machine.pace, began, machine.now);
        assert_float_equal(run_for(&machine, 1).cpu_percent, 10, 0.5);
    }
}

TEST(a_threads_turn_falls_anywhere_in_a_round_and_apart_from_its_neighbours)
{
    TickPace pace = {.part = 0.25};
    unsigned by_place[4] = {0}, together = 0;
    for (unsigned i = 0; i < 4 * 4000; i++) {
        pace_begin_tick(&pace);
        bool has_turn = pace_has_turn(&pace, 700);
        by_place[i % 4] += has_turn;
        together += has_turn && pace_has_turn(&pace, 701);
    }
    assert_int_equal(by_place[0] + by_place[1] + by_place[2] + by_place[3], 4000);
    for (size_t i = 0; i < G_N_ELEMENTS(by_place); i++)
        assert_in_range(by_place[i], 900, 1100);
    assert_in_range(together, 900, 1100);
}

TEST(the_visits_that_are_reported_are_those_that_were_made)
{
    TickPace pace = {.part = 0.7};
    unsigned turns = 0;
    for (int i = 0; i < 10000; i++) {
        pace_begin_tick(&pace);
        turns += pace_has_turn(&pace, 700);
    }
    assert_float_equal(turns, pace.visits, 80);
}

TEST(a_few_costly_threads_are_visited_together_but_less_often)
{
    Machine machine = machine_new(2, 0, 4, 200);
    Outcome outcome = run_for(&machine, 10);
    assert_float_equal(outcome.cpu_percent, 2, 0.1);
    assert_float_equal(outcome.rate_hz, outcome.tick_hz, 0.01);
}

TEST(a_floor_on_the_rate_of_ticks_comes_before_the_limit)
{
    Machine machine = machine_new(2, 0, 3, 1000);
    machine.pace.longest_interval_ns = 40 * NS_PER_MS;
    run_for(&machine, 5);
    assert_float_equal(run_for(&machine, 5).rate_hz, 25, 0.5);
}

TEST(visits_out_of_turn_are_paid_for_without_starving_the_other_threads)
{
    Machine machine = machine_new(5, 0, 10, 100);
    machine.newborns = 40;
    Outcome outcome = run_for(&machine, 10);
    assert_float_equal(outcome.cpu_percent, 5, 0.3);
    assert_float_equal(outcome.rate_hz, outcome.tick_hz, 0.01);
}

TEST(the_full_rate_returns_when_the_target_calms_down)
{
    Machine machine = machine_new(10, 0, 1000, 20);
    run_for(&machine, 5);
    machine.visit_ns = 100;
    run_for(&machine, 2);
    assert_float_equal(run_for(&machine, 1).rate_hz, 100, 0.01);
}

TEST(ticks_that_a_busy_machine_delays_are_not_thinned_as_well)
{
    Machine machine = machine_new(10, 0, 100, 20);
    machine.delay_ns = 40 * NS_PER_MS;
    assert_float_equal(run_for(&machine, 5).rate_hz, 20, 0.01);
}

TEST(seconds_of_reading_debug_info_do_not_starve_the_ticks)
{
    Machine machine = machine_new(10, 0, 1, 100);
    for (int i = 0; i < 300; i++) {
        machine.now.process_cpu_ns += INTERVAL_NS;
        tick(&machine);
    }
    assert_int_equal(machine.now.time_ns, 3 * NS_PER_S);
}

TEST(the_free_samples_are_taken_whatever_they_cost)
{
    Machine machine = machine_new(10, 1000, 2, 2000);
    assert_float_equal(run_for(&machine, 4).rate_hz, 100, 0.01);
    run_for(&machine, 2);
    assert_true(run_for(&machine, 4).cpu_percent < 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(within_the_limit_or_without_one_every_tick_visits_every_thread),
        cmocka_unit_test(a_large_pool_is_visited_in_parts_at_the_full_rate_of_ticks),
        cmocka_unit_test(a_pause_neither_earns_nor_costs_anything),
        cmocka_unit_test(a_threads_turn_falls_anywhere_in_a_round_and_apart_from_its_neighbours),
        cmocka_unit_test(the_visits_that_are_reported_are_those_that_were_made),
        cmocka_unit_test(a_few_costly_threads_are_visited_together_but_less_often),
        cmocka_unit_test(a_floor_on_the_rate_of_ticks_comes_before_the_limit),
        cmocka_unit_test(visits_out_of_turn_are_paid_for_without_starving_the_other_threads),
        cmocka_unit_test(the_full_rate_returns_when_the_target_calms_down),
        cmocka_unit_test(ticks_that_a_busy_machine_delays_are_not_thinned_as_well),
        cmocka_unit_test(seconds_of_reading_debug_info_do_not_starve_the_ticks),
        cmocka_unit_test(the_free_samples_are_taken_whatever_they_cost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
