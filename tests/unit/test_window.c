/* The sliding window, and the recordings that it tells. */
#include "analysis/query/query.h"
#include "base/clock.h"
#include "recording/checker.h"
#include "recording/clip.h"
#include "recording/window.h"
#include "tests/unit/event_log.h"
#include "tests/unit/unit.h"

#define S NS_PER_S

static void tell(Window *window, Event event)
{
    window_sink(window)->accept(window_sink(window), &event);
}

static void add_thread(Window *window, ThreadId id, const char *name)
{
    tell(window, (Event){EVENT_PROCESS, .process = {.id = id, .pid = id, .name = name, .title = ""}});
    tell(window, (Event){EVENT_THREAD, .thread = {.id = id, .process = id, .tid = id, .name = name}});
}

static Window *begin(uint64_t length_ns)
{
    Window *window = window_new(length_ns);
    tell(window, (Event){EVENT_START, .start = {0, 100, STOP_AUTO, "x86_64", "6.1", .target = "app"}});
    add_thread(window, 1, "app");
    return window;
}

/* Defines string, frame and stack `id`. */
static void add_stack(Window *window, uint32_t id, StackId caller, const char *function)
{
    tell(window, (Event){EVENT_STRING, .string = {id, function}});
    tell(window, (Event){EVENT_FRAME, .frame = {.id = id, .function = id}});
    tell(window, (Event){EVENT_STACK, .stack = {id, caller, id}});
}

static void add_sample(Window *window, SampleEvent sample)
{
    tell(window, (Event){EVENT_SAMPLE, .sample = sample});
}

static void pass_seconds(Window *window, uint64_t first, uint64_t last)
{
    for (uint64_t second = first; second <= last; second++)
        tell(window, (Event){EVENT_PROGRESS, .progress = {.time_ns = second * S, .ticks = second * 100}});
}

/* Fails the test unless the window tells a valid recording. */
static Profile *profile_of(const Window *window)
{
    g_autoptr(Clip) clip = clip_new();
    window_retell(window, clip_sink(clip));
    g_autoptr(EventLog) log = event_log_new();
    clip_play(clip, &log->sink);
    g_autoptr(Checker) checker = checker_new();
    for (guint i = 0; i < log->events->len; i++)
        assert_string_equal(checker_check(checker, event_log_at(log, i)) ?: "", "");
    Profile *profile = profile_new();
    clip_play(clip, profile_sink(profile));
    assert_true(profile->ended);
    return profile;
}

static Times times_of(const Window *window)
{
    g_autoptr(Profile) profile = profile_of(window);
    const Filter all = {0};
    g_autoptr(Query) query = query_new(profile, &all);
    return query->times;
}

TEST(a_wait_that_began_long_ago_fills_the_window)
{
    g_autoptr(Window) window = begin(10 * S);
    add_sample(window, (SampleEvent){1, .state = SAMPLE_BLOCKED});
    pass_seconds(window, 1, 100);
    assert_int_equal(times_of(window).blocked_ns, 10 * S);
    g_autoptr(Profile) profile = profile_of(window);
    assert_int_equal(profile->progress.ticks, 1000);
    assert_int_equal(profile->start.unix_time_ns, 90 * S);
}

TEST(only_the_part_of_a_sample_within_the_window_counts)
{
    g_autoptr(Window) window = begin(4 * S);
    add_sample(window, (SampleEvent){1, .state = SAMPLE_BLOCKED});
    pass_seconds(window, 1, 5);
    add_sample(window, (SampleEvent){1, 6 * S, SAMPLE_RUNNING, .still_ns = 4 * S, .running_ns = 2 * S});
    pass_seconds(window, 6, 6);
    assert_int_equal(times_of(window).blocked_ns, 2 * S);
    assert_int_equal(times_of(window).running_ns, 2 * S);

    add_sample(window, (SampleEvent){1, 6 * S, .state = SAMPLE_GONE});
    pass_seconds(window, 7, 9);
    assert_int_equal(times_of(window).blocked_ns, 0);
    assert_int_equal(times_of(window).running_ns, 1 * S);
}

TEST(the_dead_and_their_stacks_leave_and_the_living_keep_their_names)
{
    g_autoptr(Window) window = begin(2 * S);
    add_thread(window, 2, "brief");
    add_stack(window, 1, 0, "gone");
    add_stack(window, 2, 0, "stays");
    add_sample(window, (SampleEvent){2, 0, SAMPLE_RUNNING, .stack = 1});
    add_sample(window, (SampleEvent){1, 0, SAMPLE_BLOCKED, .stack = 2});
    add_sample(window, (SampleEvent){2, S / 2, .state = SAMPLE_GONE});
    pass_seconds(window, 1, 5);
    window_sink(window)->forget(window_sink(window), (ThreadId[]){1}, 1);
    add_thread(window, 1, "renamed");
    add_stack(window, 1, 0, "stays");
    add_sample(window, (SampleEvent){1, 5 * S, SAMPLE_BLOCKED, .stack = 1});
    pass_seconds(window, 6, 6);

    g_autoptr(Profile) profile = profile_of(window);
    assert_int_equal(profile->threads->len, 1);
    const Thread *thread = profile->threads->pdata[0];
    assert_string_equal(thread->name, "renamed");
    assert_int_equal(thread->samples->len, 2);
    assert_int_equal(profile->stacks->len, 1);
    assert_string_equal(thread_sample(thread, 1)->stack->frame->function, "stays");
}

TEST(threads_keep_their_order_whichever_is_sampled_first)
{
    g_autoptr(Window) window = begin(S);
    add_thread(window, 2, "child");
    add_sample(window, (SampleEvent){2, .state = SAMPLE_BLOCKED});
    add_sample(window, (SampleEvent){1, .state = SAMPLE_BLOCKED});
    pass_seconds(window, 1, 1);
    g_autoptr(Profile) profile = profile_of(window);
    assert_string_equal(((const Thread *)profile->threads->pdata[0])->name, "app");
}

TEST(the_deepest_stack_is_kept_whole)
{
    g_autoptr(Window) window = begin(S);
    for (uint32_t id = 1; id <= EVENT_MAX_DEPTH; id++)
        add_stack(window, id, id - 1, "recurse");
    add_sample(window, (SampleEvent){1, 0, SAMPLE_BLOCKED, .stack = EVENT_MAX_DEPTH});
    pass_seconds(window, 1, 1);
    g_autoptr(Profile) profile = profile_of(window);
    assert_int_equal(thread_sample(profile->threads->pdata[0], 0)->stack->depth, EVENT_MAX_DEPTH);
}

TEST(counts_slide_with_the_window_and_outlast_a_forgetting)
{
    g_autoptr(Window) window = begin(2 * S);
    for (uint64_t second = 1; second <= 5; second++) {
        tell(window, (Event){EVENT_COUNTER, .counter = {1, "page-faults"}});
        add_stack(window, 1, 0, "touch");
        tell(window, (Event){EVENT_COUNT, .count = {1, 1, .stack = 1, second, second * S - 1}});
        pass_seconds(window, second, second);
        window_sink(window)->forget(window_sink(window), &(ThreadId){1}, 1);
    }
    g_autoptr(Profile) profile = profile_of(window);
    assert_int_equal(profile->counters->len, 1);
    const Filter filter = {.event = "page-faults"};
    g_autoptr(Query) query = query_new(profile, &filter);
    assert_int_equal(times_wall(query->times), 4 + 5);
    assert_string_equal(((const Row *)query->rows->pdata[0])->stack->frame->function, "touch");
}

TEST(any_valid_stream_is_retold_as_a_valid_one)
{
    for (uint32_t seed = 0; seed < 20; seed++) {
        g_autoptr(EventLog) log = event_log_random(seed, 2000);
        const Event *end = event_log_at(log, log->events->len - 1);
        g_autoptr(Window) window = window_new(end->progress.time_ns / 3);
        for (guint i = 0; i < log->events->len; i++)
            tell(window, *event_log_at(log, i));
        profile_free(profile_of(window));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_that_began_long_ago_fills_the_window),
        cmocka_unit_test(only_the_part_of_a_sample_within_the_window_counts),
        cmocka_unit_test(the_dead_and_their_stacks_leave_and_the_living_keep_their_names),
        cmocka_unit_test(threads_keep_their_order_whichever_is_sampled_first),
        cmocka_unit_test(the_deepest_stack_is_kept_whole),
        cmocka_unit_test(counts_slide_with_the_window_and_outlast_a_forgetting),
        cmocka_unit_test(any_valid_stream_is_retold_as_a_valid_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
