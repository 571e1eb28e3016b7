/* Who ends a wait that has no holder, and where that leads. */
#include "sampler/naming/waking.h"
#include "sampler/wakeups/duty.h"
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

#define QUEUE "serve;acquire_row@db.c:10"
#define COMMIT "serve;commit@db.c:30"

static const WaitSpec syncing = {.kind = WAIT_DISK, .syscall = "fsync", .resource = "/var/log"};
static const WaitSpec queueing = {.kind = WAIT_CONDITION, .syscall = "futex", .resource = "row_free"};

typedef struct {
    ThreadId thread;
    const char *waits_at;
    uint64_t from_ms;
    uint64_t to_ms;
    WakerSource source; /* a thread, if there is a `waker` */
    ThreadId waker;
    const char *wakes_at;
} WakeupSpec;

static void wake(Script *script, WakeupSpec spec)
{
    WakeupEvent event = {
        .thread = spec.thread,
        .wait_stack = script_stack(script, spec.waits_at ?: QUEUE),
        .source = spec.waker ? WAKER_THREAD : spec.source,
        .waker = spec.waker,
        .stack = spec.wakes_at ? script_stack(script, spec.wakes_at) : 0,
        .time_ns = spec.to_ms * MS,
        .waited_ns = (spec.to_ms - spec.from_ms) * MS,
    };
    script_send(script, (Event){.type = EVENT_WAKEUP, .wakeup = event});
}

static void assert_causes(Script *script, const char *expected)
{
    assert_string_equal(script_digest(script, "causes", (Filter){0}, "causes:kind seconds own_s"), expected);
}

/* One thread syncs for a second, and each of two others waits for the one before it. */
static void line_up(Script *script, ThreadId *threads)
{
    for (uint32_t i = 0; i < 3; i++) {
        threads[i] = script_thread(script, 1, 1 + i, "client");
        script_block(script, threads[i], 1000, i ? QUEUE : "serve;flush@db.c:20", i ? queueing : syncing);
    }
}

TEST(a_queue_leads_through_its_members_to_what_its_head_does)
{
    g_autoptr(Script) script = script_new();
    ThreadId threads[3];
    line_up(script, threads);
    for (int i = 1; i < 3; i++)
        wake(script,
             (WakeupSpec){.thread = threads[i], .to_ms = 1000, .waker = threads[i - 1], .wakes_at = COMMIT});
    script_end(script, 1000);

    assert_causes(script, "disk 3000 1000");
    const char *summary = script_view(script, "summary", (Filter){0});
    assert_contains(summary, "              woken by client (pid 1) and 1 more at commit db.c:30 < serve\n"
                             "              waits for client (pid 1), 100% in fsync /var/log\n");
    const char *json = script_json(script, "summary", (Filter){0});
    assert_contains(json, "The waker spends 100% of that time waiting for the disk");
    assert_contains(json, "\"holder\":null,\"waker\":{\"pid\":1,\"tid\":1,");
}

TEST(what_the_waker_does_is_a_lower_bound_where_some_waiters_were_not_seen_to_wake)
{
    g_autoptr(Script) script = script_new();
    ThreadId threads[3];
    line_up(script, threads);
    wake(script, (WakeupSpec){.thread = threads[1], .to_ms = 1000, .waker = threads[0], .wakes_at = COMMIT});
    script_end(script, 1000);
    assert_contains(script_json(script, "summary", (Filter){0}),
                    "The waker spends at least 50% of that time");
}

TEST(a_wait_whose_end_was_seen_goes_to_that_waker_and_the_rest_to_the_usual_one)
{
    g_autoptr(Script) script = script_new();
    ThreadId writer = script_thread(script, 1, 1, "writer"), waiter = script_thread(script, 1, 2, "waiter");
    script_block(script, writer, 1000, "flush", syncing);
    script_block(script, waiter, 1000, QUEUE, queueing);
    wake(script, (WakeupSpec){.thread = waiter, .to_ms = 100, .source = WAKER_TIMER});
    wake(script,
         (WakeupSpec){.thread = waiter, .from_ms = 100, .to_ms = 700, .waker = writer, .wakes_at = COMMIT});
    script_end(script, 1000);
    assert_causes(script, "disk 1900 1000, condition 100 100");
    assert_contains(script_view(script, "waits", (Filter){0}), "woken 86% by writer (pid 1) at commit");
}

TEST(nothing_is_inferred_for_a_wait_that_often_times_out)
{
    g_autoptr(Script) script = script_new();
    ThreadId writer = script_thread(script, 1, 1, "writer"), waiter = script_thread(script, 1, 2, "waiter");
    script_block(script, writer, 1000, "flush", syncing);
    script_block(script, waiter, 1000, QUEUE, queueing);
    wake(script, (WakeupSpec){.thread = waiter, .to_ms = 300, .source = WAKER_TIMER});
    wake(script,
         (WakeupSpec){.thread = waiter, .from_ms = 300, .to_ms = 500, .waker = writer, .wakes_at = COMMIT});
    script_end(script, 1000);
    assert_causes(script, "disk 1200 1000, condition 800 800");
    assert_contains(script_view(script, "waits", (Filter){0}), "woken 60% by a timer\n");
}

TEST(a_rare_waker_is_left_off_the_first_screen)
{
    g_autoptr(Script) script = script_new();
    ThreadId writer = script_thread(script, 1, 1, "writer"), waiter = script_thread(script, 1, 2, "waiter");
    script_block(script, writer, 1000, "flush", syncing);
    for (int i = 0; i < 10; i++) {
        script_block(script, waiter, 90, QUEUE, queueing);
        script_run(script, waiter, 10, "serve");
    }
    wake(script, (WakeupSpec){.thread = waiter, .to_ms = 90, .waker = writer, .wakes_at = COMMIT});
    for (uint64_t ms = 100; ms < 1000; ms += 100)
        wake(script, (WakeupSpec){.thread = waiter, .from_ms = ms, .to_ms = ms + 90, .source = WAKER_TIMER});
    script_end(script, 1000);
    assert_contains(script_view(script, "waits", (Filter){0}), "waits for writer");
    assert_null(strstr(script_view(script, "summary", (Filter){0}), "waits for writer"));
}

TEST(waiters_who_only_wake_each_other_are_their_own_cause)
{
    g_autoptr(Script) script = script_new();
    ThreadId threads[3];
    line_up(script, threads);
    wake(script, (WakeupSpec){.thread = threads[1], .to_ms = 1000, .waker = threads[2]});
    wake(script, (WakeupSpec){.thread = threads[2], .to_ms = 1000, .waker = threads[1]});
    script_end(script, 1000);
    assert_causes(script, "condition 2000 2000, disk 1000 1000");
}

TEST(the_delay_after_a_wakeup_is_not_the_wakers_doing)
{
    g_autoptr(Script) script = script_new();
    ThreadId writer = script_thread(script, 1, 1, "writer"), waiter = script_thread(script, 1, 2, "waiter");
    script_block(script, writer, 1000, "flush", syncing);
    wake(script, (WakeupSpec){.thread = waiter, .waker = writer, .wakes_at = COMMIT});
    for (uint64_t ms = 0; ms <= 1000; ms += 10)
        script_sample(script, (SampleEvent){.thread = waiter,
                                            .time_ns = ms * MS,
                                            .state = SAMPLE_WOKEN,
                                            .stack = script_stack(script, QUEUE),
                                            .wait = script_wait(script, queueing),
                                            .runnable_ns = ms ? 10 * MS : 0});
    script_end(script, 1000);
    assert_contains(script_digest(script, "causes", (Filter){0}, "causes:kind seconds own_s"),
                    "disk 1000 1000");
}

TEST(idle_consumers_add_nothing_to_their_producer)
{
    g_autoptr(Script) script = script_new();
    ThreadId producer = script_thread(script, 1, 1, "producer");
    script_run(script, producer, 100, "main;produce");
    script_block(script, producer, 900, "main;accept",
                 (WaitSpec){.kind = WAIT_NETWORK, .syscall = "accept", .flags = WAIT_LISTENING});
    for (uint32_t tid = 2; tid < 22; tid++) {
        ThreadId consumer = script_thread(script, 1, tid, "consumer");
        script_block(script, consumer, 1000, "work;wait_for_work", queueing);
        wake(script, (WakeupSpec){.thread = consumer,
                                  .waits_at = "work;wait_for_work",
                                  .to_ms = 1000,
                                  .waker = producer,
                                  .wakes_at = "main;produce@shop.c:7"});
    }
    script_end(script, 1000);
    assert_causes(script, "computing 100 100");
    assert_string_equal(script_digest(script, "summary", (Filter){0}, "findings:kind"), "none");
    assert_contains(script_view(script, "waits", (Filter){.idle = IDLE_SHOW}),
                    "woken by producer (pid 1) at produce shop.c:7 < main\n");
}

TEST(a_waker_that_is_not_profiled_ends_the_chain_and_can_be_added)
{
    g_autoptr(Script) script = script_new();
    ThreadId waiter = script_thread(script, 1, 1, "waiter");
    ThreadId outsider = script_process(
        script, (ProcessEvent){.pid = 9, .name = "feeder", .title = "", .flags = PROCESS_OUTSIDE});
    for (uint64_t ms = 0; ms < 1000; ms += 100) {
        script_block(script, waiter, 90, QUEUE, queueing);
        script_run(script, waiter, 10, "serve");
        wake(script, (WakeupSpec){.thread = waiter, .from_ms = ms, .to_ms = ms + 90, .waker = outsider});
    }
    script_end(script, 1000);
    assert_causes(script, "condition 900 900, computing 100 100");
    const char *summary = script_view(script, "summary", (Filter){0});
    assert_contains(summary, "woken by feeder (pid 9)\n");
    assert_contains(summary, "To profile feeder too: wallprof -p 1,9\n");
}

TEST(only_wakeups_within_the_range_count)
{
    g_autoptr(Script) script = script_new();
    ThreadId waiter = script_thread(script, 1, 1, "waiter");
    script_block(script, waiter, 1000, QUEUE, queueing);
    wake(script, (WakeupSpec){.thread = waiter, .to_ms = 700, .source = WAKER_DISK});
    wake(script, (WakeupSpec){.thread = waiter, .from_ms = 700, .to_ms = 1000, .source = WAKER_NETWORK});
    script_end(script, 1000);
    assert_contains(script_view(script, "waits", (Filter){.from_ns = 800 * MS}), "woken by the network\n");
}

TEST(a_stop_does_not_get_the_waker_of_the_wait_that_it_interrupts)
{
    g_autoptr(Script) script = script_new();
    ThreadId waiter = script_thread(script, 1, 1, "waiter");
    script_block(script, waiter, 500, QUEUE, queueing);
    wake(script, (WakeupSpec){.thread = waiter, .to_ms = 400, .source = WAKER_TIMER});
    script_block(script, waiter, 500, QUEUE, (WaitSpec){.kind = WAIT_STOPPED, .resource = "SIGSTOP"});
    script_end(script, 1000);
    const char *first = strstr(script_view(script, "waits", (Filter){0}), "woken by a timer");
    assert_non_null(first);
    assert_null(strstr(first + 1, "woken by"));
}

TEST(an_interrupt_is_told_by_its_own_frames_and_not_by_what_it_interrupted)
{
    static const struct {
        const char *names;
        WakerSource source;
    } cases[] = {
        {"try_to_wake_up hrtimer_wakeup __hrtimer_run_queues asm_sysvec_apic_timer_interrupt "
         "blk_mq_submit_bio ",
         WAKER_TIMER},
        {"try_to_wake_up complete bio_endio blk_update_request handle_softirqs ", WAKER_DISK},
        {"try_to_wake_up sock_def_readable tcp_v4_rcv net_rx_action __do_softirq hrtimer_nanosleep ",
         WAKER_NETWORK},
        {"try_to_wake_up serial8250_interrupt handle_irq_event asm_common_interrupt net_rx_action ",
         WAKER_INTERRUPT},
        {"try_to_wake_up complete rcu_core handle_softirqs blk_mq_submit_bio ", WAKER_INTERRUPT},
        {"try_to_wake_up do_handle_IPI el1_interrupt hrtimer_start_range_ns ", WAKER_INTERRUPT},
        {"", WAKER_INTERRUPT},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_int_equal(waking_interrupt_source(cases[i].names), cases[i].source);
}

/* For how long the tracepoint is to be off, after half a second with so many context switches. */
static uint64_t rest_ms(uint64_t switches, unsigned cpus)
{
    Duty duty = {0};
    duty_review(&duty, 1000 * MS, 123456789, cpus);
    assert_int_equal(duty.off_until_ns, 0);
    assert_false(duty_is_due(&duty, 1499 * MS));
    assert_true(duty_is_due(&duty, 1500 * MS));
    duty_review(&duty, 1500 * MS, 123456789 + switches, cpus);
    return MAX(duty.off_until_ns / MS, 1500) - 1500;
}

TEST(the_tracepoint_rests_where_wakeups_are_many)
{
    assert_int_equal(rest_ms(30000, 2), 0);
    assert_int_equal(rest_ms(100000, 2), 1000);
    assert_int_equal(rest_ms(200000, 64), 1000);
    assert_int_equal(rest_ms(10000000, 2), 10000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_queue_leads_through_its_members_to_what_its_head_does),
        cmocka_unit_test(what_the_waker_does_is_a_lower_bound_where_some_waiters_were_not_seen_to_wake),
        cmocka_unit_test(a_wait_whose_end_was_seen_goes_to_that_waker_and_the_rest_to_the_usual_one),
        cmocka_unit_test(nothing_is_inferred_for_a_wait_that_often_times_out),
        cmocka_unit_test(a_rare_waker_is_left_off_the_first_screen),
        cmocka_unit_test(waiters_who_only_wake_each_other_are_their_own_cause),
        cmocka_unit_test(the_delay_after_a_wakeup_is_not_the_wakers_doing),
        cmocka_unit_test(idle_consumers_add_nothing_to_their_producer),
        cmocka_unit_test(a_waker_that_is_not_profiled_ends_the_chain_and_can_be_added),
        cmocka_unit_test(only_wakeups_within_the_range_count),
        cmocka_unit_test(a_stop_does_not_get_the_waker_of_the_wait_that_it_interrupts),
        cmocka_unit_test(an_interrupt_is_told_by_its_own_frames_and_not_by_what_it_interrupted),
        cmocka_unit_test(the_tracepoint_rests_where_wakeups_are_many),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
