/* Sharing out a counter's total, and what the views make of counted events. */
#include "analysis/diff/render.h"
#include "proc/maps.h"
#include "sampler/counters/shares.h"
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

enum {
    CYCLES = 1,
    INSTRUCTIONS,
};

TEST(a_multiplexed_count_is_scaled_interval_by_interval)
{
    Balance balance = {0};
    balance_add_reading(&balance, (MeterReading){100, 10, 10});
    balance_add_reading(&balance, (MeterReading){150, 30, 15});
    assert_int_equal(balance.owed, 100 + 50 * 4);
    /* An interval without the hardware is made up for in the next. */
    balance_add_reading(&balance, (MeterReading){150, 40, 15});
    balance_add_reading(&balance, (MeterReading){160, 50, 25});
    assert_int_equal(balance.owed, 300 + 10 * 2);
}

TEST(the_samples_of_a_multiplexed_counter_carry_the_scaled_count)
{
    Balance balance = {0};
    balance_add_reading(&balance, (MeterReading){400, 40, 10});
    Claim claims[] = {{.events = 100}, {.events = 300}};
    assert_int_equal(balance_settle(&balance, claims, 2, false), 0);
    assert_int_equal(claims[0].events, 400);
    assert_int_equal(claims[1].events, 1200);
}

TEST(exact_claims_stay_and_estimates_share_the_rest)
{
    Balance balance = {0};
    balance_add_reading(&balance, (MeterReading){102, 1, 1});
    Claim claims[] = {{.events = 61}, {1, true}, {.events = 61}, {.events = 61}, {1, true}};
    assert_int_equal(balance_settle(&balance, claims, G_N_ELEMENTS(claims), false), 0);
    const uint64_t shares[] = {33, 1, 33, 34, 1};
    for (size_t i = 0; i < G_N_ELEMENTS(claims); i++)
        assert_int_equal(claims[i].events, shares[i]);
}

TEST(a_few_samples_are_not_stretched_over_many_events)
{
    Balance balance = {0};
    balance_add_reading(&balance, (MeterReading){10000, 1, 1});
    Claim claim = {.events = 100};
    assert_int_equal(balance_settle(&balance, &claim, 1, false), 10000 - 125);
    assert_int_equal(claim.events, 125);
}

TEST(events_wait_for_a_sample_but_not_past_the_end)
{
    Balance balance = {0};
    balance_add_reading(&balance, (MeterReading){40, 1, 1});
    assert_int_equal(balance_settle(&balance, NULL, 0, false), 0);
    assert_int_equal(balance_settle(&balance, NULL, 0, true), 40);
    Claim early = {1, true};
    assert_int_equal(balance_settle(&balance, &early, 1, false), 0);
    assert_int_equal(early.events, 0);
}

TEST(a_new_mapping_cuts_those_that_it_overlaps)
{
    char text[] = "1000-5000 r-xp 00000000 08:02 1 /a\n5000-6000 r-xp 00000000 08:02 2 /b\n";
    g_autoptr(GArray) maps = maps_parse(text);
    maps_overlay(maps, &(Mapping){0x2000, 0x3000, .path = "/c"});
    maps_overlay(maps, &(Mapping){0x4000, 0x7000, .path = "/d"});
    assert_int_equal(maps->len, 4);
    assert_string_equal(maps_find(maps, 0x1fff)->path, "/a");
    assert_string_equal(maps_find(maps, 0x2000)->path, "/c");
    assert_int_equal(maps_find(maps, 0x3000)->offset, 0x2000);
    assert_string_equal(maps_find(maps, 0x5000)->path, "/d");
}

static void add_count(Script *script, CounterId counter, uint64_t ms, uint64_t count, const char *frames)
{
    StackId stack = frames ? script_stack(script, frames) : 0;
    script_send(script, (Event){EVENT_COUNT, .count = {counter, 1, .stack = stack, count, ms * MS}});
}

/* The cycles had the hardware for a quarter of the time. */
static Script *hardware_script(uint64_t parse_cycles)
{
    Script *script = script_new();
    script_run(script, script_thread(script, 7, 7, "app"), 1000, "main;parse");
    script_send(script, (Event){EVENT_COUNTER, .counter = {CYCLES, "cycles"}});
    script_send(script, (Event){EVENT_COUNTER, .counter = {INSTRUCTIONS, "instructions", COUNTER_USER_ONLY}});
    for (int i = 0; i < 100; i++)
        add_count(script, CYCLES, 100, parse_cycles / 100, "main;parse");
    add_count(script, CYCLES, 600, 9000000, "main;emit");
    add_count(script, CYCLES, 900, 1000000, NULL);
    add_count(script, INSTRUCTIONS, 100, 60000000, "main;parse");
    script_send(script, (Event){EVENT_COVERAGE, .coverage = {CYCLES, 3, 900 * MS, 800 * MS, 200 * MS}});
    script_end(script, 1000);
    return script;
}

static Filter by_cycles(Filter filter)
{
    filter.event = g_strdup("cycles");
    return filter;
}

TEST(the_summary_gives_totals_their_caveats_and_instructions_per_cycle)
{
    g_autoptr(Script) script = hardware_script(30000000);
    const char *text = script_view(script, "summary", (Filter){0});
    assert_contains(text, "40,000,000 cycles (scaled: counted 25% of the time; 3 samples lost)");
    assert_contains(text, "60,000,000 instructions (user code only)");
    assert_contains(text, "1.50 instructions per cycle");
    const char *json = script_json(script, "summary", (Filter){0});
    assert_contains(json,
                    "\"count\":40000000,\"user_only\":false,\"counted_share\":0.2500,\"lost_samples\":3");
    assert_contains(json, "\"instructions_per_cycle\":1.5000");
    assert_contains(script_view(script, "summary", (Filter){.to_ns = 500 * MS}),
                    "2.00 instructions per cycle");
}

TEST(an_event_weighs_the_views_and_combines_with_filters)
{
    g_autoptr(Script) script = hardware_script(30000000);
    assert_contains(script_view(script, "flat", by_cycles((Filter){0})), "30.0M  75%   30.0M  75%  parse");
    assert_string_equal(script_export(script, "folded", by_cycles((Filter){.from_ns = 500 * MS})),
                        "app;app;[no stack] 1000000\napp;app;main;emit 9000000\n");
    Filter focus = by_cycles((Filter){.focus = g_regex_new("emit", 0, 0, NULL)});
    assert_int_equal(times_wall(script_query(script, focus)->times), 9000000);
    assert_int_equal(script_query(script, by_cycles((Filter){.state = STATE_BLOCKED}))->rows->len, 0);
}

TEST(exports_of_an_event_have_its_unit)
{
    g_autoptr(Script) script = hardware_script(30000000);
    const char *speedscope = script_export(script, "speedscope", by_cycles((Filter){0}));
    assert_contains(speedscope, "\"unit\":\"none\"");
    assert_contains(speedscope, "[30000000,9000000,1000000],\"startValue\":0,\"endValue\":40000000");
    assert_contains(script_export(script, "callgrind", by_cycles((Filter){0})),
                    "event: Count : cycles\nevents: Count\nsummary: 40000000\n");
    assert_contains(script_export(script, "dot", by_cycles((Filter){0})),
                    "total_count=30000000 self_count=30000000");
}

TEST(a_diff_of_an_event_tells_growth_from_sampling_error)
{
    g_autoptr(Script) before = hardware_script(30000000);
    const uint64_t later_cycles[] = {33000000, 60000000};
    for (int i = 0; i < 2; i++) {
        g_autoptr(Script) after = hardware_script(later_cycles[i]);
        g_autoptr(Diff) diff = diff_new(script_query(before, by_cycles((Filter){0})),
                                        script_query(after, by_cycles((Filter){0})), MEASURE_TOTAL);
        const Change *change = diff->changes->pdata[0];
        g_autofree char *text = change_text(change);
        assert_string_equal(text, "cycles in parse");
        assert_float_equal(change_percent(change, change->change_ns), i ? 75 : 7.5, 0.01);
        assert_int_equal(change->verdict, i ? VERDICT_GREW : VERDICT_UNCERTAIN);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_multiplexed_count_is_scaled_interval_by_interval),
        cmocka_unit_test(the_samples_of_a_multiplexed_counter_carry_the_scaled_count),
        cmocka_unit_test(exact_claims_stay_and_estimates_share_the_rest),
        cmocka_unit_test(a_few_samples_are_not_stretched_over_many_events),
        cmocka_unit_test(events_wait_for_a_sample_but_not_past_the_end),
        cmocka_unit_test(a_new_mapping_cuts_those_that_it_overlaps),
        cmocka_unit_test(the_summary_gives_totals_their_caveats_and_instructions_per_cycle),
        cmocka_unit_test(an_event_weighs_the_views_and_combines_with_filters),
        cmocka_unit_test(exports_of_an_event_have_its_unit),
        cmocka_unit_test(a_diff_of_an_event_tells_growth_from_sampling_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
