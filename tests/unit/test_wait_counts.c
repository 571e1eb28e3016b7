/* Made-up threads, whose every wait is known, are looked at as the tick would. */
#include "analysis/tables/groups.h"
#include "sampler/tasks/time_account.h"
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

#define US NS_PER_US
#define TICK (10 * MS)

enum {
    SEEDS = 20,
    WORK_NS = 5 * US, /* before each wait */
};

typedef struct {
    const char *site;
    unsigned times;
    uint64_t length_ns;
} Step;

typedef struct {
    const char *site;
    Range range;
} TrueWait;

typedef enum {
    OLD_RECORDING,
    COUNTED,
    TIMED,
} Knowledge;

static GArray *true_waits(unsigned rounds, const Step *steps)
{
    GArray *waits = g_array_new(FALSE, FALSE, sizeof(TrueWait));
    uint64_t time_ns = 0;
    for (unsigned round = 0; round < rounds; round++)
        for (const Step *step = steps; step->site; step++)
            for (unsigned i = 0; i < step->times; i++) {
                TrueWait wait = {
                    .site = step->site,
                    .range = {.begin_ns = time_ns + WORK_NS, .end_ns = time_ns + WORK_NS + step->length_ns}};
                g_array_append_val(waits, wait);
                time_ns = wait.range.end_ns;
            }
    return waits;
}

static void book_gap(SampleEvent *sample, const GArray *waits, guint first, uint64_t last_ns,
                     Knowledge knowledge)
{
    for (guint i = first; i < waits->len && knowledge != OLD_RECORDING; i++) {
        Range range = g_array_index(waits, TrueWait, i).range;
        if (range.begin_ns > sample->time_ns)
            break;
        sample->sleeps += range.begin_ns > last_ns;
        if (knowledge != TIMED || range.end_ns > sample->time_ns)
            continue;
        if (range.begin_ns > last_ns)
            sample->missed_waits += wait_lengths_of_one(range_length(range));
        else
            sample->wait_ns = range_length(range);
    }
    sample->flags =
        (knowledge >= COUNTED ? SAMPLE_SLEEPS_COUNTED : 0) | (knowledge == TIMED ? SAMPLE_WAITS_TIMED : 0);
}

static Script *record(unsigned rounds, const Step *steps, Knowledge knowledge, guint32 seed)
{
    g_autoptr(GArray) waits = true_waits(rounds, steps);
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    Script *script = script_new();
    ThreadId thread = script_thread(script, 7, 7, "app");
    WaitId reply = script_wait(
        script, (WaitSpec){.kind = WAIT_NETWORK, .syscall = "read", .resource = "tcp -> db:5432"});
    uint64_t end_ns = g_array_index(waits, TrueWait, waits->len - 1).range.end_ns, last_ns = 0, seen_ns = 0;
    SampleEvent running = {.thread = thread, .stack = script_stack(script, "main")};
    for (int i = 0; i < 2; i++) /* its birth, and the first look */
        script_sample(script, running);
    guint at = 0, last_at = 0;
    for (uint64_t tick_ns = 0; tick_ns < end_ns + TICK; tick_ns += TICK) {
        SampleEvent sample = running;
        sample.time_ns = MIN(tick_ns + (uint64_t)g_rand_int_range(random, 1, TICK), end_ns);
        while (at < waits->len && g_array_index(waits, TrueWait, at).range.end_ns <= sample.time_ns)
            at++;
        const TrueWait *wait = at < waits->len ? &g_array_index(waits, TrueWait, at) : NULL;
        if (wait && wait->range.begin_ns <= last_ns) {
            seen_ns = sample.time_ns;
            continue;
        }
        if (wait && wait->range.begin_ns <= sample.time_ns) {
            g_autofree char *frames = g_strdup_printf("main;%s;libc.so.6!read", wait->site);
            sample.state = SAMPLE_BLOCKED;
            sample.stack = script_stack(script, frames);
            sample.wait = reply;
        }
        book_gap(&sample, waits, last_at, last_ns, knowledge);
        sample.still_ns = seen_ns - last_ns;
        sample.running_ns = (uint64_t)(at - last_at) * WORK_NS;
        script_sample(script, sample);
        last_ns = seen_ns = sample.time_ns;
        last_at = at;
    }
    script_end(script, end_ns / MS + 1);
    return script;
}

static WaitCount waits_at(const Query *query, const char *site)
{
    WaitCount sum = {0};
    for (guint i = 0; i < query->rows->len; i++) {
        const Row *row = query->rows->pdata[i];
        if (row->wait && row->stack && g_str_equal(row->stack->caller->frame->function, site))
            wait_count_add(&sum, row_waits(row));
    }
    return sum;
}

/* No count may be wrong by over a fifth. Returns how many were told, of SEEDS for each step. */
static unsigned count_told(unsigned rounds, const Step *steps, Knowledge knowledge)
{
    unsigned told = 0;
    for (guint32 seed = 1; seed <= SEEDS; seed++) {
        g_autoptr(Script) script = record(rounds, steps, knowledge, seed);
        const Query *query = script_query(script, (Filter){0});
        for (const Step *step = steps; step->site; step++) {
            uint64_t number = wait_count_number(waits_at(query, step->site)),
                     truth = (uint64_t)rounds * step->times;
            if (number)
                assert_in_range(number, truth - truth / 5, truth + truth / 5);
            told += number > 0;
        }
    }
    return told;
}

#define STEP(name, number, ns)                                                                               \
    {                                                                                                        \
        .site = (name), .times = (number), .length_ns = (ns)                                                 \
    }
#define STEPS(...) ((const Step[]){__VA_ARGS__, {0}})

TEST(one_site_gets_all_of_a_threads_sleeps)
{
    for (uint64_t length_ns = 100 * US; length_ns <= 1000 * MS; length_ns *= 10)
        assert_int_equal(count_told(2000 * MS / length_ns, STEPS(STEP("query", 1, length_ns)), COUNTED),
                         SEEDS);
}

TEST(a_long_wait_among_short_ones_is_exactly_one)
{
    for (Knowledge knowledge = COUNTED; knowledge <= TIMED; knowledge++) {
        g_autoptr(Script) script = record(
            1,
            STEPS(STEP("before", 3000, 100 * US), STEP("slow", 1, 1000 * MS), STEP("after", 3000, 100 * US)),
            knowledge, 1);
        WaitCount waits = waits_at(script_query(script, (Filter){0}), "slow");
        assert_int_equal(wait_count_number(waits), 1);
        assert_false(waits.is_estimate);
        uint64_t margin_ns = knowledge == TIMED ? 0 : 2 * TICK;
        assert_in_range(waits.longest_ns, 1000 * MS - margin_ns, 1000 * MS + margin_ns);
    }
}

TEST(sleeps_are_not_shared_in_proportion_to_time)
{
    const Step *phases = STEPS(STEP("many", 1000, 100 * US), STEP("few", 10, 10 * MS));
    assert_int_equal(count_told(5, phases, TIMED), 2 * SEEDS);
    assert_true(count_told(5, phases, COUNTED) >= 2 * SEEDS - 2);
}

TEST(sites_that_take_turns_within_a_tick_need_their_lengths)
{
    const Step *turns = STEPS(STEP("cache", 5, 100 * US), STEP("index", 1, 1 * MS), STEP("table", 1, 5 * MS));
    assert_int_equal(count_told(600, turns, TIMED), 3 * SEEDS);
    assert_int_equal(count_told(600, turns, COUNTED), 0);
}

TEST(a_site_that_is_seldom_seen_does_not_double_its_neighbour)
{
    const Step *turns = STEPS(STEP("log", 1, 100 * US), STEP("query", 1, 5 * MS));
    assert_true(count_told(1000, turns, TIMED) >= 2 * SEEDS - 1);
    assert_int_equal(count_told(1000, turns, COUNTED), 0);
}

TEST(waits_too_short_to_be_seen_are_left_out_if_timed)
{
    assert_true(count_told(200, STEPS(STEP("lock", 1, 1 * US), STEP("query", 1, 5 * MS)), TIMED) >= SEEDS);
}

TEST(a_site_is_not_counted_by_its_long_tail_alone)
{
    const Step *page =
        STEPS(STEP("query", 40, 2 * US), STEP("query", 5, 25 * US), STEP("query", 3, 70 * US),
              STEP("query", 2, 400 * US), STEP("query", 1, 1500 * US), STEP("rest", 1, 20 * MS));
    for (guint32 seed = 1; seed <= SEEDS; seed++) {
        g_autoptr(Script) script = record(100, page, TIMED, seed);
        const Query *query = script_query(script, (Filter){0});
        uint64_t number = wait_count_number(waits_at(query, "query"));
        if (number)
            assert_in_range(number, 5100 - 1020, 5100 + 1020);
        assert_in_range(wait_count_number(waits_at(query, "rest")), 95, 105);
    }
}

TEST(a_loop_between_long_waits_needs_no_lengths)
{
    assert_int_equal(count_told(50, STEPS(STEP("request", 1, 50 * MS), STEP("query", 10, 1 * MS)), COUNTED),
                     2 * SEEDS);
}

TEST(a_range_has_its_part_of_the_waits)
{
    g_autoptr(Script) script =
        record(1, STEPS(STEP("query", 2000, 1 * MS), STEP("slow", 1, 1000 * MS)), TIMED, 1);
    const Query *query = script_query(script, (Filter){.from_ns = 1010 * MS, .to_ns = 2510 * MS});
    assert_in_range(wait_count_number(waits_at(query, "query")), 970, 1030);
    assert_int_equal(wait_count_number(waits_at(query, "slow")), 1);
    assert_in_range(waits_at(query, "slow").longest_ns, 480 * MS, 520 * MS);
}

TEST(an_old_recording_tells_no_count)
{
    g_autoptr(Script) script =
        record(1, STEPS(STEP("query", 200, 5 * MS), STEP("slow", 1, 1000 * MS)), OLD_RECORDING, 1);
    const char *json = script_json(script, "summary", (Filter){0});
    assert_non_null(strstr(json, "\"longest_s\""));
    const Query *query = script_query(script, (Filter){0});
    assert_int_equal(wait_count_number(waits_at(query, "query")) + wait_count_number(waits_at(query, "slow")),
                     0);
    assert_int_equal(waits_at(query, "slow").longest_ns, 0);
}

TEST(the_first_screen_tells_a_loop_from_one_slow_query)
{
    g_autoptr(Script) loop = record(200, STEPS(STEP("query", 1, 5 * MS)), COUNTED, 1);
    assert_contains(script_view(loop, "summary", (Filter){0}),
                    "read tcp -> db:5432  about 200 waits of 5.0 ms\n");
    assert_contains(script_json(loop, "summary", (Filter){0}), " of the time, in about 200 waits of 5.0 ms.");

    g_autoptr(Script) slow =
        record(1, STEPS(STEP("query", 1, 1000 * MS), STEP("flush", 1, 200 * MS)), COUNTED, 1);
    assert_contains(script_view(slow, "waits", (Filter){0}), "read tcp -> db:5432  1 wait\n");
    assert_contains(script_json(slow, "summary", (Filter){0}), " of the time, in 1 wait.");
}

TEST(a_wait_that_stands_out_is_given_as_the_longest)
{
    g_autoptr(Script) script =
        record(2, STEPS(STEP("query", 24, 30 * MS), STEP("query", 1, 300 * MS)), TIMED, 1);
    assert_contains(script_view(script, "waits", (Filter){0}), "  50 waits of 41 ms, longest 300 ms\n");
}

/* 100 looks, each after 1 MB more. The thread moves between two files after every `run_length`. */
static Script *record_reads(unsigned run_length)
{
    Script *script = script_new();
    ThreadId thread = script_thread(script, 7, 7, "app");
    for (unsigned i = 0; i < 100; i++) {
        WaitSpec wait = {.kind = WAIT_DISK, .syscall = "read", .resource = i / run_length % 2 ? "/b" : "/a"};
        script_sample(script, (SampleEvent){.thread = thread,
                                            .time_ns = i * TICK,
                                            .state = SAMPLE_BLOCKED,
                                            .flags = i ? SAMPLE_READS_COUNTED : 0,
                                            .stack = script_stack(script, "main;load;libc.so.6!read"),
                                            .wait = script_wait(script, wait),
                                            .read_bytes = 1000000});
    }
    script_end(script, 1000);
    return script;
}

TEST(bytes_are_given_only_where_the_thread_stays_at_one_file)
{
    g_autoptr(Script) in_turn = record_reads(50);
    assert_contains(script_view(in_turn, "waits", (Filter){0}), "read /a  about 50 MB read\n");
    g_autoptr(Script) mixed = record_reads(2);
    assert_int_equal(wait_count_read_bytes(waits_at(script_query(mixed, (Filter){0}), "load")), 0);
}

/* A thread's `status`. */
typedef struct {
    ThreadFiles files;
    Switches switches;
    unsigned reads;
} FakeStatus;

static bool read_status(ThreadFiles *files, G_GNUC_UNUSED ThreadFile file, char *text, size_t size)
{
    FakeStatus *status = (FakeStatus *)files;
    status->reads++;
    g_snprintf(text, size, "Name:\tapp\nvoluntary_ctxt_switches:\t%u\nnonvoluntary_ctxt_switches:\t%u\n",
               (unsigned)status->switches.voluntary, (unsigned)status->switches.involuntary);
    return true;
}

static uint32_t block_after(SleepCount *count, FakeStatus *status, unsigned sleeps, unsigned preemptions)
{
    status->switches.voluntary += sleeps;
    status->switches.involuntary += preemptions;
    return sleep_count_blocked(count, &status->files,
                               status->switches.voluntary + status->switches.involuntary);
}

TEST(a_thread_that_runs_once_between_samples_costs_no_read)
{
    SleepCount count = {0};
    FakeStatus status = {.files.read = read_status};
    assert_int_equal(block_after(&count, &status, 500, 70), 0);
    assert_int_equal(block_after(&count, &status, 1, 0), 1);
    assert_int_equal(status.reads, 0);
}

TEST(preemptions_are_not_sleeps)
{
    SleepCount count = {0};
    FakeStatus status = {.files.read = read_status};
    block_after(&count, &status, 500, 0);
    assert_int_equal(block_after(&count, &status, 2, 0), 2);
    assert_int_equal(block_after(&count, &status, 1, 2), 1);

    unsigned sum = 0;
    for (int i = 0; i < 80; i++)
        sum += block_after(&count, &status, 30, i < 40 ? 0 : 20);
    assert_int_equal(sum + block_after(&count, &status, 2, 0), 80 * 30 + 2);
    assert_true(status.reads <= 14);
}

TEST(a_stop_does_not_cut_a_wait_in_two)
{
    SleepCount count = {0};
    FakeStatus status = {.files.read = read_status};
    block_after(&count, &status, 5, 0);
    count.own = 2;
    assert_int_equal(block_after(&count, &status, 2, 0), 0);
    assert_int_equal(block_after(&count, &status, 1, 0), 1);
}

TEST(sleeps_during_a_pause_are_not_counted)
{
    TimeAccount account = {0};
    FakeStatus status = {.files.read = read_status};
    block_after(&account.sleeps, &status, 5, 0);
    assert_int_equal(block_after(&account.sleeps, &status, 2, 0), 2);
    time_account_close(&account, 0);
    assert_int_equal(block_after(&account.sleeps, &status, 100, 0), 0);
    assert_int_equal(block_after(&account.sleeps, &status, 3, 0), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_site_gets_all_of_a_threads_sleeps),
        cmocka_unit_test(a_long_wait_among_short_ones_is_exactly_one),
        cmocka_unit_test(sleeps_are_not_shared_in_proportion_to_time),
        cmocka_unit_test(sites_that_take_turns_within_a_tick_need_their_lengths),
        cmocka_unit_test(a_site_that_is_seldom_seen_does_not_double_its_neighbour),
        cmocka_unit_test(waits_too_short_to_be_seen_are_left_out_if_timed),
        cmocka_unit_test(a_site_is_not_counted_by_its_long_tail_alone),
        cmocka_unit_test(a_loop_between_long_waits_needs_no_lengths),
        cmocka_unit_test(a_range_has_its_part_of_the_waits),
        cmocka_unit_test(an_old_recording_tells_no_count),
        cmocka_unit_test(the_first_screen_tells_a_loop_from_one_slow_query),
        cmocka_unit_test(a_wait_that_stands_out_is_given_as_the_longest),
        cmocka_unit_test(a_thread_that_runs_once_between_samples_costs_no_read),
        cmocka_unit_test(bytes_are_given_only_where_the_thread_stays_at_one_file),
        cmocka_unit_test(preemptions_are_not_sleeps),
        cmocka_unit_test(a_stop_does_not_cut_a_wait_in_two),
        cmocka_unit_test(sleeps_during_a_pause_are_not_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
