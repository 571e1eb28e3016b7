/* Segments: the ring that keeps the latest, and the recordings that it and the joiner make of them. */
#include "analysis/query/query.h"
#include "base/clock.h"
#include "recording/checker.h"
#include "recording/fields.h"
#include "recording/joiner.h"
#include "recording/segment_ring.h"
#include "tests/unit/event_log.h"
#include "tests/unit/unit.h"

#define S NS_PER_S

static const Event start = {EVENT_START, .start = {0, 100, STOP_AUTO, "x86_64", "6.1", .target = "app"}};

static void tell(SegmentRing *ring, Event event)
{
    segment_ring_sink(ring)->accept(segment_ring_sink(ring), &event);
}

static void add_thread(SegmentRing *ring, ThreadId id, const char *name)
{
    tell(ring, (Event){EVENT_PROCESS, .process = {.id = id, .pid = id, .name = name, .title = ""}});
    tell(ring, (Event){EVENT_THREAD, .thread = {.id = id, .process = id, .tid = id, .name = name}});
}

static SegmentRing *begin(uint64_t length_ns)
{
    SegmentRing *ring = segment_ring_new(length_ns);
    tell(ring, start);
    add_thread(ring, 1, "app");
    return ring;
}

/* Defines string, frame and stack `id`. */
static void add_stack(SegmentRing *ring, uint32_t id, StackId caller, const char *function)
{
    tell(ring, (Event){EVENT_STRING, .string = {id, function}});
    tell(ring, (Event){EVENT_FRAME, .frame = {.id = id, .function = id}});
    tell(ring, (Event){EVENT_STACK, .stack = {id, caller, id}});
}

static void add_sample(SegmentRing *ring, SampleEvent sample)
{
    tell(ring, (Event){EVENT_SAMPLE, .sample = sample});
}

static void pass_seconds(SegmentRing *ring, uint64_t first, uint64_t last)
{
    for (uint64_t second = first; second <= last; second++)
        tell(ring, (Event){EVENT_PROGRESS, .progress = {.time_ns = second * S, .ticks = second * 100}});
}

/* After the PROGRESS of that second. Thread 1 lives on. */
static void cut(SegmentRing *ring, uint64_t second)
{
    tell(ring, start);
    add_thread(ring, 1, "app");
    pass_seconds(ring, second, second);
}

/* Fails the test unless the log is a valid recording. */
static Profile *profile_of_log(const EventLog *log)
{
    g_autoptr(Checker) checker = checker_new();
    Profile *profile = profile_new();
    for (guint i = 0; i < log->events->len; i++) {
        assert_string_equal(checker_check(checker, event_log_at(log, i)) ?: "", "");
        profile_sink(profile)->accept(profile_sink(profile), event_log_at(log, i));
    }
    assert_true(profile->ended);
    return profile;
}

static Profile *profile_of(const SegmentRing *ring)
{
    g_autoptr(EventLog) log = event_log_new();
    segment_ring_play(ring, &log->sink);
    return profile_of_log(log);
}

static Times times_of(const SegmentRing *ring)
{
    g_autoptr(Profile) profile = profile_of(ring);
    const Filter all = {0};
    g_autoptr(Query) query = query_new(profile, &all);
    return query->times;
}

TEST(a_wait_that_began_long_ago_fills_the_window)
{
    g_autoptr(SegmentRing) ring = begin(10 * S);
    add_sample(ring, (SampleEvent){1, .state = SAMPLE_BLOCKED});
    pass_seconds(ring, 1, 100);
    assert_int_equal(times_of(ring).blocked_ns, 10 * S);
    g_autoptr(Profile) profile = profile_of(ring);
    assert_int_equal(profile->progress.ticks, 1000);
    assert_int_equal(profile->start.unix_time_ns, 90 * S);
}

TEST(only_the_part_of_a_sample_within_the_window_counts)
{
    g_autoptr(SegmentRing) ring = begin(4 * S);
    add_sample(ring, (SampleEvent){1, .state = SAMPLE_BLOCKED});
    pass_seconds(ring, 1, 5);
    add_sample(ring, (SampleEvent){1, 6 * S, SAMPLE_RUNNING, .still_ns = 4 * S, .running_ns = 2 * S});
    pass_seconds(ring, 6, 6);
    assert_int_equal(times_of(ring).blocked_ns, 2 * S);
    assert_int_equal(times_of(ring).running_ns, 2 * S);

    add_sample(ring, (SampleEvent){1, 6 * S, .state = SAMPLE_GONE});
    pass_seconds(ring, 7, 9);
    assert_int_equal(times_of(ring).blocked_ns, 0);
    assert_int_equal(times_of(ring).running_ns, 1 * S);
}

TEST(the_dead_and_their_stacks_leave_and_the_living_keep_their_names)
{
    g_autoptr(SegmentRing) ring = begin(2 * S);
    add_thread(ring, 2, "brief");
    add_stack(ring, 1, 0, "gone");
    add_stack(ring, 2, 0, "stays");
    add_sample(ring, (SampleEvent){2, 0, SAMPLE_RUNNING, .stack = 1});
    add_sample(ring, (SampleEvent){1, 0, SAMPLE_BLOCKED, .stack = 2});
    add_sample(ring, (SampleEvent){2, S / 2, .state = SAMPLE_GONE});
    pass_seconds(ring, 1, 5);
    cut(ring, 5);
    add_thread(ring, 1, "renamed");
    add_stack(ring, 1, 0, "stays");
    add_sample(ring, (SampleEvent){1, 5 * S, SAMPLE_BLOCKED, .stack = 1});
    pass_seconds(ring, 6, 6);

    g_autoptr(Profile) profile = profile_of(ring);
    assert_int_equal(profile->threads->len, 1);
    const Thread *thread = profile->threads->pdata[0];
    assert_string_equal(thread->name, "renamed");
    assert_int_equal(thread->samples->len, 2);
    assert_int_equal(profile->stacks->len, 1);
    assert_string_equal(thread_sample(thread, 1).sample->stack->frame->function, "stays");
}

TEST(threads_keep_their_order_whichever_is_sampled_first)
{
    g_autoptr(SegmentRing) ring = begin(S);
    add_thread(ring, 2, "child");
    add_sample(ring, (SampleEvent){2, .state = SAMPLE_BLOCKED});
    add_sample(ring, (SampleEvent){1, .state = SAMPLE_BLOCKED});
    pass_seconds(ring, 1, 1);
    g_autoptr(Profile) profile = profile_of(ring);
    assert_string_equal(((const Thread *)profile->threads->pdata[0])->name, "app");
}

TEST(the_deepest_stack_is_kept_whole)
{
    g_autoptr(SegmentRing) ring = begin(S);
    for (uint32_t id = 1; id <= EVENT_MAX_DEPTH; id++)
        add_stack(ring, id, id - 1, "recurse");
    add_sample(ring, (SampleEvent){1, 0, SAMPLE_BLOCKED, .stack = EVENT_MAX_DEPTH});
    pass_seconds(ring, 1, 1);
    g_autoptr(Profile) profile = profile_of(ring);
    assert_int_equal(thread_sample(profile->threads->pdata[0], 0).sample->stack->depth, EVENT_MAX_DEPTH);
}

TEST(counts_slide_with_the_window_and_outlast_a_cut)
{
    g_autoptr(SegmentRing) ring = begin(2 * S);
    for (uint64_t second = 1; second <= 5; second++) {
        tell(ring, (Event){EVENT_COUNTER, .counter = {1, "page-faults"}});
        add_stack(ring, 1, 0, "touch");
        tell(ring, (Event){EVENT_COUNT, .count = {1, 1, .stack = 1, second, second * S - 1}});
        pass_seconds(ring, second, second);
        cut(ring, second);
    }
    g_autoptr(Profile) profile = profile_of(ring);
    assert_int_equal(profile->counters->len, 1);
    const Filter filter = {.event = "page-faults"};
    g_autoptr(Query) query = query_new(profile, &filter);
    assert_int_equal(times_wall(query->times), 4 + 5);
    assert_string_equal(((const Row *)query->rows->pdata[0])->stack->frame->function, "touch");
}

TEST(a_wait_and_a_note_outlast_the_segment_that_they_came_in)
{
    g_autoptr(SegmentRing) ring = begin(2 * S);
    add_stack(ring, 1, 0, "sleeps");
    add_sample(ring, (SampleEvent){1, 0, SAMPLE_BLOCKED, .stack = 1});
    tell(ring, (Event){EVENT_NOTE, .note.text = "mind this"});
    for (uint64_t second = 1; second <= 20; second++) {
        pass_seconds(ring, second, second);
        if (second % 3 == 0)
            cut(ring, second);
        g_autoptr(Profile) profile = profile_of(ring);
        assert_int_equal(profile->threads->len, 1);
        assert_int_equal(profile->notes->len, 1);
        assert_string_equal(thread_sample(profile->threads->pdata[0], 0).sample->stack->frame->function,
                            "sleeps");
        assert_int_equal(times_of(ring).blocked_ns, MIN(second, 2) * S);
    }
}

TEST(a_program_that_is_still_named_as_a_holder_is_not_taken_for_its_successor)
{
    g_autoptr(SegmentRing) ring = begin(S);
    const Event child = {EVENT_PROCESS, .process = {.id = 2, .pid = 2, .name = "sh", .title = ""}};
    add_thread(ring, 2, "sh");
    tell(ring, (Event){EVENT_WAIT, .wait = {1, WAIT_CHILD, .holder = 2}});
    add_sample(ring, (SampleEvent){1, .state = SAMPLE_BLOCKED, .wait = 1});
    tell(ring, (Event){EVENT_PROCESS, .process = {.id = 3, .pid = 2, .name = "sh", .title = ""}});
    tell(ring, (Event){EVENT_THREAD, .thread = {3, 3, 2, "sh"}});
    add_sample(ring, (SampleEvent){3, .state = SAMPLE_BLOCKED});
    pass_seconds(ring, 1, 1);
    tell(ring, start);
    add_thread(ring, 1, "app");
    tell(ring, child);
    tell(ring, (Event){EVENT_THREAD, .thread = {2, 2, 2, "sh"}});
    pass_seconds(ring, 1, 1);
    add_sample(ring, (SampleEvent){2, S, .state = SAMPLE_GONE});
    pass_seconds(ring, 2, 4);
    assert_int_equal(times_of(ring).blocked_ns, S);
}

TEST(a_cut_after_a_long_silence_does_not_empty_the_window)
{
    g_autoptr(SegmentRing) ring = begin(S);
    pass_seconds(ring, 60, 60);
    cut(ring, 60);
    g_autoptr(Profile) profile = profile_of(ring);
    assert_int_equal(profile->progress.time_ns, 60 * S);
}

TEST(a_snapshot_stays_while_the_ring_moves_on)
{
    g_autoptr(SegmentRing) ring = begin(S);
    add_sample(ring, (SampleEvent){1, .state = SAMPLE_BLOCKED});
    pass_seconds(ring, 1, 1);
    g_autoptr(SegmentRing) snapshot = segment_ring_snapshot(ring);
    add_sample(ring, (SampleEvent){1, S, .state = SAMPLE_GONE});
    pass_seconds(ring, 2, 2);
    cut(ring, 2);
    pass_seconds(ring, 3, 5);
    assert_int_equal(times_of(ring).blocked_ns, 0);
    assert_int_equal(times_of(snapshot).blocked_ns, S);
}

TEST(joining_keeps_a_living_thread_and_a_holder_whole_but_a_reused_tid_apart)
{
    const Event process = {EVENT_PROCESS, .process = {1, .pid = 7, .name = "app", .title = ""}};
    const Event outsider = {EVENT_PROCESS,
                            .process = {2, .pid = 9, .name = "db", .title = "", PROCESS_OUTSIDE}};
    const Event thread = {EVENT_THREAD, .thread = {1, 1, 7, "app"}};
    const Event holder = {EVENT_THREAD, .thread = {2, 2, 9, "db"}};
    const Event brief = {EVENT_THREAD, .thread = {3, 1, 8, "brief"}};
    const Event progress = {EVENT_PROGRESS, .progress.time_ns = S};
    const Event late = {EVENT_SAMPLE, .sample = {1, S - 1, SAMPLE_RUNNING}};
    const Event end = {EVENT_END, .progress.time_ns = 2 * S};
    const Event first[] = {start, process, thread, outsider, holder, brief, progress};
    const Event second[] = {start, process, thread, progress, late, outsider, holder, brief, end};

    g_autoptr(EventLog) log = event_log_new();
    g_autoptr(Joiner) joiner = joiner_new(&log->sink);
    for (size_t i = 0; i < G_N_ELEMENTS(first); i++)
        joiner_sink(joiner)->accept(joiner_sink(joiner), &first[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(second); i++)
        joiner_sink(joiner)->accept(joiner_sink(joiner), &second[i]);
    g_autoptr(Profile) profile = profile_of_log(log);
    assert_int_equal(profile->processes->len, 2);
    assert_int_equal(profile->threads->len, 4);
    assert_int_equal(((const Thread *)profile->threads->pdata[0])->samples->len, 1);
    assert_int_equal(((const Thread *)profile->threads->pdata[3])->tid, 8);
}

TEST(just_the_events_that_define_an_id_have_an_own_id)
{
    for (EventType type = EVENT_START; type < (EventType)EVENT_TYPE_COUNT; type++)
        assert_int_equal(fields_own_id(type) != NULL, g_str_has_suffix(fields_of(type).fields->name, ".id"));
}

TEST(any_valid_stream_is_retold_as_a_valid_one)
{
    for (uint32_t seed = 0; seed < 20; seed++) {
        g_autoptr(EventLog) log = event_log_random(seed, 2000);
        const Event *end = event_log_at(log, log->events->len - 1);
        g_autoptr(SegmentRing) ring = segment_ring_new(end->progress.time_ns / 3);
        for (guint i = 0; i < log->events->len; i++)
            tell(ring, *event_log_at(log, i));
        profile_free(profile_of(ring));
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
        cmocka_unit_test(counts_slide_with_the_window_and_outlast_a_cut),
        cmocka_unit_test(a_wait_and_a_note_outlast_the_segment_that_they_came_in),
        cmocka_unit_test(a_program_that_is_still_named_as_a_holder_is_not_taken_for_its_successor),
        cmocka_unit_test(a_cut_after_a_long_silence_does_not_empty_the_window),
        cmocka_unit_test(a_snapshot_stays_while_the_ring_moves_on),
        cmocka_unit_test(joining_keeps_a_living_thread_and_a_holder_whole_but_a_reused_tid_apart),
        cmocka_unit_test(just_the_events_that_define_an_id_have_an_own_id),
        cmocka_unit_test(any_valid_stream_is_retold_as_a_valid_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
