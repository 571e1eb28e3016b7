/* Episodes, what is usual beside them, and the times and durations that choose among them. */
#include "base/duration.h"
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

#define POLL "main;loop@loop.c:10;libc.so.6!epoll_wait"
#define PARSE "main;loop@loop.c:12;on_read;parse"
#define EVALUATE "main;loop@loop.c:12;on_read;evaluate"
#define REPLY "main;loop@loop.c:14;on_write"
#define QUERY "main;serve;query@db.c:7;libc.so.6!recv"

/* 2026-03-01 23:59:58.5 UTC */
#define START_UNIX_NS UINT64_C(1772409598500000000)

enum {
    TICK_MS = 10,
};

static const WaitSpec poll_wait = {.kind = WAIT_POLL, .syscall = "epoll_wait", .flags = WAIT_LISTENING};
static const WaitSpec db_wait = {
    .kind = WAIT_NETWORK, .syscall = "recvfrom", .resource = "tcp -> db", .flags = WAIT_OUTBOUND};

/* Looks at one thread on every tick, as the sampler would. */
typedef struct {
    Script *script;
    ThreadId thread;
    uint64_t now_ms;
    uint64_t still_ms;
    bool was_running;
    bool is_early; /* its samples have no count of sleeps */
} Looker;

static Looker looker_new(Script *script, uint32_t tid)
{
    return (Looker){.script = script, .thread = script_thread(script, 1, tid, "app")};
}

static void look(Looker *looker, SampleEvent sample, const char *frames, uint64_t ms)
{
    sample.thread = looker->thread;
    sample.time_ns = looker->now_ms * MS;
    sample.stack = script_stack(looker->script, frames);
    sample.still_ns = looker->still_ms * MS;
    bool is_running = sample.state == SAMPLE_RUNNING;
    sample.running_ns = (is_running + looker->was_running) * TICK_MS * MS / 2 + looker->is_early;
    sample.flags |= looker->is_early ? 0 : SAMPLE_SLEEPS_COUNTED;
    sample.sleeps *= !looker->is_early;
    script_sample(looker->script, sample);
    looker->now_ms += ms;
    looker->still_ms = ms - TICK_MS;
    looker->was_running = is_running;
}

static void waits(Looker *looker, uint64_t ms, const char *frames, WaitSpec wait)
{
    SampleEvent sample = {.state = SAMPLE_BLOCKED, .wait = script_wait(looker->script, wait), .sleeps = 1};
    look(looker, sample, frames, ms);
}

static void computes(Looker *looker, uint64_t ms, const char *frames)
{
    for (; ms; ms -= TICK_MS) {
        SampleEvent sample = {.state = SAMPLE_RUNNING, .flags = looker->was_running ? SAMPLE_NEVER_SLEPT : 0};
        look(looker, sample, frames, TICK_MS);
    }
}

static void polls(Looker *looker, int times)
{
    while (times--)
        waits(looker, 100, POLL, poll_wait);
}

static void queries(Looker *looker, int times)
{
    while (times--)
        waits(looker, 20, QUERY, db_wait);
}

static const char *unusual_ones(Script *script)
{
    return script_digest(script, "stalls", (Filter){.longer_than_ns = 90 * MS},
                         "stalls:seconds kind unusual");
}

static Script *slow_queries(void)
{
    Script *script = script_new();
    Looker app = looker_new(script, 1);
    queries(&app, 20);
    waits(&app, 300, QUERY, db_wait);
    queries(&app, 20);
    waits(&app, 320, QUERY, db_wait);
    queries(&app, 20);
    script_end(script, app.now_ms);
    return script;
}

TEST(a_slow_call_comes_first_beside_its_usual_length)
{
    g_autoptr(Script) script = slow_queries();
    assert_string_equal(
        script_digest(script, "stalls", (Filter){0}, "stalls:start_s seconds usual_s unusual"),
        "1095 320 20 true, 395 300 20 true, 1795 25 20 false, 15 20 20 false");
    assert_contains(script_view(script, "stalls", (Filter){0}),
                    "Far from the usual\n"
                    " 320 ms  at 1.09 s  network  recvfrom tcp -> db\n"
                    "         query db.c:7 < serve < main\n"
                    "         the usual there is 20 ms\n");
    assert_contains(script_view(script, "summary", (Filter){0}),
                    "  A stall at 1.09 s: app (pid 1) waited 320 ms for tcp -> db at query db.c:7 <\n"
                    "  serve < main; the usual there is 20 ms (--view stalls).\n");
}

TEST(waits_that_are_all_long_are_not_unusual)
{
    g_autoptr(Script) script = script_new();
    Looker app = looker_new(script, 1);
    for (int i = 0; i < 10; i++) {
        queries(&app, 2);
        waits(&app, 300, QUERY, db_wait);
    }
    script_end(script, app.now_ms);
    assert_contains(script_view(script, "stalls", (Filter){0}), "Nothing is far from the usual.");
    assert_null(strstr(script_view(script, "summary", (Filter){0}), "stall at"));
}

TEST(short_waits_that_every_look_finds_are_not_one)
{
    g_autoptr(Script) script = script_new();
    Looker app = looker_new(script, 1);
    for (int i = 0; i < 50; i++)
        waits(&app, TICK_MS, QUERY, db_wait);
    script_end(script, app.now_ms - TICK_MS);
    assert_contains(script_view(script, "stalls", (Filter){0}), "No stall");
}

TEST(an_early_recording_tells_waits_apart_by_the_running_between_them)
{
    g_autoptr(Script) script = script_new();
    Looker app = looker_new(script, 1);
    app.is_early = true;
    queries(&app, 20);
    waits(&app, 300, QUERY, db_wait);
    queries(&app, 20);
    script_end(script, app.now_ms);
    assert_string_equal(unusual_ones(script), "300 network true");
}

TEST(a_late_sampler_does_not_lengthen_a_wait)
{
    g_autoptr(Script) script = script_new();
    Looker app = looker_new(script, 1);
    queries(&app, 20);
    app.now_ms += 600;
    queries(&app, 20);
    script_end(script, app.now_ms);
    assert_string_equal(unusual_ones(script), "");
}

TEST(a_rare_lock_names_who_held_it_at_that_moment)
{
    g_autoptr(Script) script = script_new();
    Looker app = looker_new(script, 1), other = looker_new(script, 2);
    WaitSpec lock = {.kind = WAIT_LOCK, .syscall = "flock", .resource = "/log", .holder = other.thread};
    queries(&app, 20);
    computes(&other, 400, "start;think");
    waits(&app, 200, "main;append", lock);
    computes(&other, 200, "start;rotate");
    /* The sampler repeats a wait when it has learned more about it. */
    app.still_ms += TICK_MS;
    look(&app, (SampleEvent){.state = SAMPLE_BLOCKED, .wait = script_wait(script, lock)}, "main;append", 100);
    computes(&other, 100, "start;rotate");
    queries(&app, 20);
    computes(&other, 400, "start;think");
    script_end(script, app.now_ms);
    assert_string_equal(unusual_ones(script), "300 lock true");
    assert_contains(script_view(script, "stalls", (Filter){0}), "         held by app (tid 2), 100% running\n"
                                                                "           at rotate < start\n"
                                                                "         no other wait was seen there\n");
}

TEST(many_threads_behind_one_lock_do_not_make_it_usual)
{
    g_autoptr(Script) script = script_new();
    for (uint32_t tid = 1; tid <= 6; tid++) {
        Looker app = looker_new(script, tid);
        queries(&app, 20);
        waits(&app, 300, "main;append", (WaitSpec){.kind = WAIT_LOCK, .syscall = "flock"});
        queries(&app, 20);
    }
    script_end(script, 1100);
    assert_contains(script_view(script, "summary", (Filter){0}), "A stall at 0.40 s");
}

TEST(a_lock_that_every_thread_comes_straight_back_to_is_usual)
{
    g_autoptr(Script) script = script_new();
    for (uint32_t tid = 1; tid <= 8; tid++) {
        Looker worker = looker_new(script, tid);
        for (int i = 0; i < 3; i++) {
            waits(&worker, 1400, "main;checkout", (WaitSpec){.kind = WAIT_LOCK, .syscall = "futex"});
            waits(&worker, 200, QUERY, db_wait);
        }
    }
    script_end(script, 4800);
    assert_contains(script_view(script, "stalls", (Filter){0}), "Nothing is far from the usual.");
}

TEST(a_helper_that_runs_out_of_jobs_is_not_stalled)
{
    g_autoptr(Script) script = script_new();
    Looker helper = looker_new(script, 2);
    WaitSpec condition = {.kind = WAIT_CONDITION, .syscall = "futex"};
    for (int i = 0; i < 41; i++) {
        waits(&helper, i == 20 ? 300 : 20, "start;serve;rest", condition);
        waits(&helper, i == 20 ? 200 : 20, "start;serve;handle;call;await_reply", condition);
    }
    script_end(script, helper.now_ms);
    assert_string_equal(unusual_ones(script), "300 condition false, 200 condition true");
}

TEST(an_event_loop_stalls_by_computing_or_blocking)
{
    g_autoptr(Script) script = script_new();
    Looker app = looker_new(script, 1);
    polls(&app, 50);
    computes(&app, 20, PARSE);
    computes(&app, 280, EVALUATE);
    polls(&app, 50);
    waits(&app, 200, EVALUATE ";libc.so.6!nanosleep", (WaitSpec){.kind = WAIT_SLEEP, .syscall = "nanosleep"});
    polls(&app, 50);
    script_end(script, app.now_ms);
    assert_string_equal(unusual_ones(script), "300 computing true, 200 sleep true");
    assert_contains(script_view(script, "summary", (Filter){0}),
                    "  But there was a stall at 5.00 s: app (pid 1) was busy for 300 ms at evaluate <\n"
                    "  on_read < loop; its event loop usually moves on within 20 ms (--view stalls).\n");
}

TEST(an_idle_loop_has_no_stalls)
{
    g_autoptr(Script) script = script_new();
    Looker app = looker_new(script, 1);
    polls(&app, 10);
    waits(&app, 5000, POLL, poll_wait);
    polls(&app, 10);
    script_end(script, app.now_ms);
    assert_string_equal(script_digest(script, "stalls", (Filter){0}, "stalls:seconds"), "");
    Filter with_idle = {.idle = IDLE_SHOW, .longer_than_ns = 1000 * MS};
    assert_string_equal(script_digest(script, "stalls", with_idle, "stalls:seconds unusual"), "5000 false");
}

TEST(a_poll_that_awaits_no_reply_is_never_unusual)
{
    g_autoptr(Script) script = script_new();
    Looker app = looker_new(script, 1);
    WaitSpec events = {.kind = WAIT_POLL, .syscall = "epoll_wait"};
    for (int i = 0; i < 41; i++)
        waits(&app, i == 20 ? 900 : 20, POLL, events);
    script_end(script, app.now_ms);
    assert_string_equal(unusual_ones(script), "900 poll false");
}

static void is_saturated(Looker *looker, int times, uint64_t reading_ms)
{
    while (times--) {
        computes(looker, reading_ms, PARSE);
        computes(looker, TICK_MS, REPLY);
    }
}

TEST(a_loop_that_never_sleeps_is_not_stalled_by_that)
{
    g_autoptr(Script) script = script_new();
    Looker app = looker_new(script, 1);
    polls(&app, 10);
    is_saturated(&app, 50, 20);
    is_saturated(&app, 3, 300);
    polls(&app, 10);
    computes(&app, 500, "main;loop@loop.c:11");
    polls(&app, 10);
    computes(&app, 500, PARSE);
    script_end(script, app.now_ms);
    assert_string_equal(unusual_ones(script), "");
}

TEST(a_loop_that_sleeps_between_looks_is_not_stalled)
{
    g_autoptr(Script) script = script_new();
    Looker app = looker_new(script, 1);
    polls(&app, 10);
    for (int i = 0; i < 50; i++) {
        computes(&app, TICK_MS, PARSE);
        app.was_running = false;
    }
    polls(&app, 10);
    script_end(script, app.now_ms);
    assert_string_equal(unusual_ones(script), "");
}

TEST(a_saturated_loop_can_still_stall_in_other_code)
{
    g_autoptr(Script) script = script_new();
    Looker app = looker_new(script, 1);
    polls(&app, 1);
    is_saturated(&app, 50, 20);
    computes(&app, 300, EVALUATE);
    computes(&app, TICK_MS, REPLY);
    is_saturated(&app, 50, 20);
    script_end(script, app.now_ms);
    assert_string_equal(unusual_ones(script), "300 computing true");
}

TEST(computing_outside_an_event_loop_is_no_stall)
{
    g_autoptr(Script) script = script_new();
    Looker app = looker_new(script, 1);
    queries(&app, 10);
    computes(&app, 300, "main;serve;render");
    queries(&app, 10);
    script_end(script, app.now_ms);
    assert_string_equal(unusual_ones(script), "");
}

TEST(filters_choose_whole_episodes)
{
    g_autoptr(Script) script = slow_queries();
    Filter part = {.from_ns = 500 * MS, .to_ns = 600 * MS};
    assert_string_equal(script_digest(script, "stalls", part, "stalls:seconds unusual"), "300 true");
    assert_string_equal(script_digest(script, "stalls", (Filter){.state = STATE_RUNNING}, "stalls:seconds"),
                        "");
    const Query *query = script_query(script, (Filter){.longer_than_ns = 310 * MS});
    assert_in_range(times_wall(query->times), 310 * MS, 320 * MS);
}

static Profile *profile_over_midnight(uint64_t length_s)
{
    Profile *profile = profile_new();
    profile->start.unix_time_ns = START_UNIX_NS;
    profile->progress.time_ns = length_s * NS_PER_S;
    return profile;
}

static void assert_range(const Profile *profile, const char *from, const char *to, uint64_t begin_ms,
                         uint64_t end_ms)
{
    Filter filter = {0};
    assert_true(time_of_day_parse(from, &filter.from_clock) && time_of_day_parse(to, &filter.to_clock));
    Range range = filter_range(&filter, profile);
    assert_int_equal(range.begin_ns, begin_ms * MS);
    assert_int_equal(range.end_ns, end_ms * MS);
}

TEST(a_time_of_day_is_found_on_the_nearest_day)
{
    g_setenv("TZ", "UTC", TRUE);
    g_autoptr(Profile) profile = profile_over_midnight(10);
    assert_range(profile, "23:59:59", "0:00:02.25", 500, 3750);
    assert_range(profile, "23:50", "00:10", 0, 10000);
    assert_range(profile, "22:00", "23:00", 0, 0);
    assert_range(profile, "01:00", "02:00", 10000, 10000);
    assert_range(profile, "00:00:05", "00:00:01", 2500, 2500);
    g_autoptr(Profile) days = profile_over_midnight(200000);
    assert_range(days, "01:00", "00:30", 3601500, 88201500);
    assert_range(days, "2026-03-03 00:00", "2026-03-03T00:01", 86401500, 86461500);

    g_setenv("TZ", "EET-2", TRUE);
    assert_range(profile, "01:59:59", "02:00", 500, 1500);
    g_autofree char *local = time_of_day_text(profile, 1750 * MS, 2), *utc = time_of_day_utc_text(profile, 0);
    assert_string_equal(local, "02:00:00.25");
    assert_string_equal(utc, "2026-03-01T23:59:58.500Z");
}

TEST(only_real_times_and_durations_are_read)
{
    TimeOfDay time;
    const char *const bad_times[] = {
        "", "14", "24:00", "14:60", "14:00:60", "14:0", "2026-02-30 14:00", "14:00\n", "\xff"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad_times); i++)
        assert_false(time_of_day_parse(bad_times[i], &time));

    uint64_t ns;
    const char *const bad_durations[] = {"", "ms", "-1", "nan", "inf", "1 s", "1us", "1e9d", "14:00"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad_durations); i++)
        assert_false(duration_parse(bad_durations[i], &ns));
    const char *const days[] = {"86400", "86400000ms", "86400s", "1440m", "24h", "1.0d"};
    for (size_t i = 0; i < G_N_ELEMENTS(days); i++) {
        assert_true(duration_parse(days[i], &ns));
        assert_int_equal(ns, 86400 * NS_PER_S);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_call_comes_first_beside_its_usual_length),
        cmocka_unit_test(waits_that_are_all_long_are_not_unusual),
        cmocka_unit_test(short_waits_that_every_look_finds_are_not_one),
        cmocka_unit_test(an_early_recording_tells_waits_apart_by_the_running_between_them),
        cmocka_unit_test(a_late_sampler_does_not_lengthen_a_wait),
        cmocka_unit_test(a_rare_lock_names_who_held_it_at_that_moment),
        cmocka_unit_test(many_threads_behind_one_lock_do_not_make_it_usual),
        cmocka_unit_test(a_lock_that_every_thread_comes_straight_back_to_is_usual),
        cmocka_unit_test(a_helper_that_runs_out_of_jobs_is_not_stalled),
        cmocka_unit_test(an_event_loop_stalls_by_computing_or_blocking),
        cmocka_unit_test(an_idle_loop_has_no_stalls),
        cmocka_unit_test(a_poll_that_awaits_no_reply_is_never_unusual),
        cmocka_unit_test(a_loop_that_never_sleeps_is_not_stalled_by_that),
        cmocka_unit_test(a_loop_that_sleeps_between_looks_is_not_stalled),
        cmocka_unit_test(a_saturated_loop_can_still_stall_in_other_code),
        cmocka_unit_test(computing_outside_an_event_loop_is_no_stall),
        cmocka_unit_test(filters_choose_whole_episodes),
        cmocka_unit_test(a_time_of_day_is_found_on_the_nearest_day),
        cmocka_unit_test(only_real_times_and_durations_are_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
