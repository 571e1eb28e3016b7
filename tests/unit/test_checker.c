#include "recording/checker.h"
#include "tests/unit/unit.h"

static void keep(Checker *checker, Event event)
{
    assert_string_equal(checker_check(checker, &event) ?: "", "");
}

static void assert_breaks(Checker *checker, Event event, const char *rule)
{
    assert_contains(checker_check(checker, &event) ?: "no rule is broken", rule);
}

/* Thread 1 was last sampled at 500, and thread 2 is outside. Progress came at 100 and 200. */
static Checker *checker_in_mid_stream(void)
{
    Checker *checker = checker_new();
    keep(checker, (Event){EVENT_START, .start = {0}});
    keep(checker, (Event){EVENT_FRAME, .frame = {.id = 1}});
    keep(checker, (Event){EVENT_PROCESS, .process = {.id = 1}});
    keep(checker, (Event){EVENT_PROCESS, .process = {.id = 2, .flags = PROCESS_OUTSIDE}});
    keep(checker, (Event){EVENT_THREAD, .thread = {.id = 1, .process = 1}});
    keep(checker, (Event){EVENT_THREAD, .thread = {.id = 2, .process = 2}});
    keep(checker, (Event){EVENT_THREAD, .thread = {.id = 3, .process = 1}});
    keep(checker, (Event){EVENT_COUNTER, .counter = {.id = 1}});
    keep(checker, (Event){EVENT_PROGRESS, .progress = {.time_ns = 100}});
    keep(checker, (Event){EVENT_PROGRESS, .progress = {.time_ns = 200}});
    keep(checker, (Event){EVENT_SAMPLE, .sample = {.thread = 1, .time_ns = 500}});
    return checker;
}

TEST(each_rule_is_enforced)
{
    static const struct {
        Event event;
        const char *rule;
    } cases[] = {
        {{EVENT_START, .start = {0}}, "starts twice"},
        {{EVENT_STRING, .string = {.id = 0}}, "out of sequence"},
        {{EVENT_MODULE, .module = {.id = 2}}, "out of sequence"},
        {{EVENT_FRAME, .frame = {.id = 1}}, "out of sequence"},
        {{EVENT_FRAME, .frame = {.id = 2, .file = 1}}, "before it is defined"},
        {{EVENT_STACK, .stack = {.id = 1, .caller = 1, .frame = 1}}, "before it is defined"},
        {{EVENT_STACK, .stack = {.id = 1}}, "no frame"},
        {{EVENT_FRAME, .frame = {.id = 2, .loop = 1}}, "before it is defined"},
        {{EVENT_LOOP, .loop = {.id = 1, .parent = 1}}, "before it is defined"},
        {{EVENT_PROCESS, .process = {.id = 4}}, "out of sequence"},
        {{EVENT_THREAD, .thread = {.id = 4}}, "no process"},
        {{EVENT_THREAD, .thread = {.id = 1, .process = 2}}, "changes its process"},
        {{EVENT_WAIT, .wait = {.id = 1, .kind = WAIT_KIND_COUNT}}, "unknown kind"},
        {{EVENT_WAIT, .wait = {.id = 1, .holder = 4}}, "before it is defined"},
        {{EVENT_SAMPLE, .sample = {.time_ns = 500}}, "no thread"},
        {{EVENT_SAMPLE, .sample = {1, 500, .state = SAMPLE_STATE_COUNT}}, "unknown state"},
        {{EVENT_SAMPLE, .sample = {1, 500, .wait = 1}}, "before it is defined"},
        {{EVENT_SAMPLE, .sample = {.thread = 2, .time_ns = 500}}, "not profiled"},
        {{EVENT_SAMPLE, .sample = {.thread = 1, .time_ns = 499}}, "back in time"},
        {{EVENT_SAMPLE, .sample = {.thread = 3, .time_ns = 99}}, "back in time"},
        {{EVENT_SAMPLE, .sample = {.thread = 1, .time_ns = CHECKER_MAX_TIME_NS + 1}}, "417 days"},
        {{EVENT_SAMPLE, .sample = {1, 500, .running_ns = UINT64_MAX, .user_ns = 1}}, "146 years"},
        {{EVENT_COUNTER, .counter = {.id = 3}}, "out of sequence"},
        {{EVENT_COUNTER, .counter = {.id = EVENT_MAX_COUNTERS + 1}}, "limit of 64"},
        {{EVENT_COUNT, .count = {.counter = 1}}, "no thread"},
        {{EVENT_COUNT, .count = {.counter = 2, .thread = 1}}, "before it is defined"},
        {{EVENT_COUNT, .count = {1, 1, .count = CHECKER_MAX_TOTAL_COUNT + 1}}, "counts are past"},
        {{EVENT_COVERAGE, .coverage = {0}}, "no counter"},
        {{EVENT_BACKLOG, .backlog = {0}}, "no process"},
        {{EVENT_WAKEUP, .wakeup = {0}}, "no thread"},
        {{EVENT_TASKS, .tasks = {0}}, "no process"},
        {{EVENT_PROGRESS, .progress = {.time_ns = 199}}, "back in time"},
        {{EVENT_END, .progress = {.time_ns = 600, .paused_ns = 601}}, "pauses are longer"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Checker) checker = checker_in_mid_stream();
        assert_breaks(checker, cases[i].event, cases[i].rule);
    }
}

TEST(loops_nest_up_to_the_limit)
{
    g_autoptr(Checker) checker = checker_in_mid_stream();
    LoopId id = 1;
    for (; id <= EVENT_MAX_LOOP_DEPTH; id++)
        keep(checker, (Event){EVENT_LOOP, .loop = {.id = id, .parent = id - 1}});
    assert_breaks(checker, (Event){EVENT_LOOP, .loop = {.id = id, .parent = id - 1}}, "limit of 64");
}

TEST(a_stream_begins_with_start)
{
    g_autoptr(Checker) checker = checker_new();
    assert_breaks(checker, (Event){EVENT_NOTE, .note = {""}}, "no start");
}

TEST(threads_and_processes_may_be_sent_again)
{
    g_autoptr(Checker) checker = checker_in_mid_stream();
    keep(checker, (Event){EVENT_THREAD, .thread = {.id = 1, .process = 1, .name = "renamed"}});
    keep(checker, (Event){EVENT_PROCESS, .process = {.id = 2}});
    keep(checker, (Event){EVENT_SAMPLE, .sample = {.thread = 2, .time_ns = 100}});
}

TEST(a_stack_may_reach_the_depth_limit_but_not_pass_it)
{
    g_autoptr(Checker) checker = checker_in_mid_stream();
    for (StackId id = 1; id <= EVENT_MAX_DEPTH; id++)
        keep(checker, (Event){EVENT_STACK, .stack = {id, id - 1, 1}});
    assert_breaks(checker, (Event){EVENT_STACK, .stack = {EVENT_MAX_DEPTH + 1, EVENT_MAX_DEPTH, 1}},
                  "32,768 frames");
}

TEST(threads_may_reach_their_limit_but_not_pass_it)
{
    g_autoptr(Checker) checker = checker_in_mid_stream();
    Event event = {EVENT_THREAD, .thread = {.id = 4, .process = 1}};
    while (event.thread.id <= EVENT_MAX_THREADS && !checker_check(checker, &event))
        event.thread.id++;
    assert_int_equal(event.thread.id, EVENT_MAX_THREADS + 1);
    assert_breaks(checker, event, "4,194,304");
}

TEST(only_the_time_of_live_threads_counts_towards_the_total)
{
    for (SampleState last = SAMPLE_BLOCKED; last <= SAMPLE_GONE; last++) {
        g_autoptr(Checker) checker = checker_in_mid_stream();
        for (ThreadId id = 4; id < 200; id++) {
            keep(checker, (Event){EVENT_THREAD, .thread = {.id = id, .process = 1}});
            keep(checker, (Event){EVENT_SAMPLE, .sample = {id, 500, .state = SAMPLE_BLOCKED}});
            keep(checker, (Event){EVENT_SAMPLE, .sample = {id, 600, .state = last}});
        }
        Event end = {EVENT_END, .progress = {.time_ns = CHECKER_MAX_TIME_NS}};
        assert_int_equal(checker_check(checker, &end) == NULL, last == SAMPLE_GONE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_rule_is_enforced),
        cmocka_unit_test(loops_nest_up_to_the_limit),
        cmocka_unit_test(a_stream_begins_with_start),
        cmocka_unit_test(threads_and_processes_may_be_sent_again),
        cmocka_unit_test(a_stack_may_reach_the_depth_limit_but_not_pass_it),
        cmocka_unit_test(threads_may_reach_their_limit_but_not_pass_it),
        cmocka_unit_test(only_the_time_of_live_threads_counts_towards_the_total),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
