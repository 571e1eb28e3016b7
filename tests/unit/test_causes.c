/* Holders and deadlocks. */
#include "analysis/blame/deadlocks.h"
#include "analysis/blame/holders.h"
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

static const WaitSpec syncing = {WAIT_DISK, "fsync", .resource = "/var/ledger"};

static WaitSpec lock(const char *name, ThreadId holder)
{
    return (WaitSpec){WAIT_LOCK, "futex", name, WAIT_HOLDER_EXCLUSIVE, .holder = holder};
}

static WaitSpec process_lock(const char *name, ThreadId holder)
{
    return (WaitSpec){WAIT_LOCK, "flock", name, WAIT_HOLDER_EXCLUSIVE | WAIT_HOLDER_IS_PROCESS,
                      .holder = holder};
}

static Holding *holding_of(Script *script, const char *function)
{
    const Query *query = script_query(script, (Filter){.focus = g_regex_new(function, 0, 0, NULL)});
    g_autoptr(GPtrArray) groups = groups_of_waits(query->rows, MERGE_EQUAL);
    assert_int_equal(groups->len, 1);
    g_autoptr(Holders) holders = holders_new(query, groups);
    return holders_explain(holders, groups->pdata[0]);
}

static void assert_deadlocks(Script *script, const char *expected)
{
    g_autofree char *field = g_strdup_printf("\"deadlocks\":%s,", expected);
    assert_contains(script_json(script, "summary", (Filter){0}), field);
}

TEST(a_wait_is_charged_to_what_the_holder_did_at_the_same_time)
{
    g_autoptr(Script) script = script_new();
    ThreadId writer = script_thread(script, 1, 1, "writer"), teller = script_thread(script, 1, 2, "teller");
    script_run(script, writer, 2100, "main;format@bank.c:8");
    script_block(script, writer, 900, "main;flush@bank.c:20;libc.so.6!fsync", syncing);
    script_skip(script, teller, 2000);
    script_block(script, teller, 1000, "serve;transfer@bank.c:40", lock("ledger_lock", writer));
    script_end(script, 3000);

    g_autoptr(Holding) holding = holding_of(script, "transfer");
    assert_int_equal(holding->held_ns, 1000 * MS);
    assert_int_equal(holding->doing_ns, 900 * MS);
    assert_null(holding->next);
    assert_contains(script_view(script, "summary", (Filter){0}),
                    "  1.0 s  25%  lock   futex ledger_lock  [teller]\n"
                    "              transfer bank.c:40 < serve\n"
                    "              held by writer (pid 1), 90% in fsync /var/ledger\n"
                    "                at flush bank.c:20 < main\n");
}

TEST(a_holder_that_sleeps_on_the_line_where_it_locks_is_not_said_to_wait_for_a_lock)
{
    g_autoptr(Script) script = script_new();
    ThreadId holder = script_thread(script, 1, 1, "holder"), teller = script_thread(script, 1, 2, "teller");
    script_block(script, holder, 100, "post@bank.c:2", lock("other_lock", 0));
    script_block(script, holder, 900, "post@bank.c:2", (WaitSpec){.kind = WAIT_SLEEP, .syscall = "futex"});
    script_block(script, teller, 1000, "transfer@bank.c:40", lock("ledger_lock", holder));
    script_end(script, 1000);

    g_autoptr(Holding) holding = holding_of(script, "transfer");
    assert_int_equal(holding->wait->kind, WAIT_SLEEP);
    assert_int_equal(holding->doing_ns, 900 * MS);
}

TEST(a_very_long_wait_sees_through_a_holder_with_a_rhythm)
{
    g_autoptr(Script) script = script_new();
    ThreadId holder = script_thread(script, 1, 1, "writer");
    for (int round = 0; round < 512; round++) {
        script_block(script, holder, 300, "flush", syncing);
        script_run(script, holder, 100, "format");
    }
    for (uint32_t tid = 2; tid < 42; tid++)
        script_block(script, script_thread(script, 1, tid, "teller"), 512 * 400, "transfer",
                     lock("ledger_lock", holder));
    script_end(script, 512 * 400);
    g_autoptr(Holding) holding = holding_of(script, "transfer");
    assert_int_equal(holding->held_ns, 40 * 512 * 400 * MS);
    assert_float_equal(share_of(holding->doing_ns, holding->held_ns), 0.75, 0.02);
}

TEST(a_holder_that_runs_all_over_the_place_is_summed_by_state)
{
    g_autoptr(Script) script = script_new();
    ThreadId holder = script_thread(script, 1, 1, "writer");
    for (int i = 0; i < 8; i++) {
        g_autofree char *function = g_strdup_printf("step%d", i);
        script_run(script, holder, 100, function);
    }
    script_block(script, holder, 200, "flush", syncing);
    script_block(script, script_thread(script, 1, 2, "teller"), 1000, "transfer",
                 lock("ledger_lock", holder));
    script_end(script, 1000);
    assert_contains(script_view(script, "summary", (Filter){0}),
                    "held by writer (pid 1), 80% running\n 200 ms");
}

TEST(a_lock_that_changes_hands_is_one_wait)
{
    g_autoptr(Script) script = script_new();
    ThreadId waiter = script_thread(script, 1, 1, "app");
    for (uint32_t i = 0; i < 3; i++) {
        ThreadId holder = script_thread(script, 1, 2 + i, "worker");
        script_block(script, holder, 600, "flush", syncing);
        script_block(script, waiter, 100 * (i + 1), "transfer", lock("ledger_lock", holder));
    }
    script_end(script, 600);
    g_autoptr(Holding) holding = holding_of(script, "transfer");
    assert_int_equal(holding->threads, 3);
    assert_int_equal(holding->thread->tid, 4);
    assert_int_equal(holding->doing_ns, 600 * MS);
}

TEST(a_chain_of_holders_is_followed_to_its_end)
{
    g_autoptr(Script) script = script_new();
    ThreadId a = script_thread(script, 1, 1, "a"), b = script_thread(script, 1, 2, "b"),
             c = script_thread(script, 1, 3, "c");
    script_block(script, a, 1000, "first", lock("outer", b));
    script_block(script, b, 800, "second", lock("inner", c));
    script_run(script, b, 200, "second");
    script_block(script, c, 600, "third", syncing);
    script_run(script, c, 400, "third");
    script_end(script, 1000);

    g_autoptr(Holding) holding = holding_of(script, "first");
    assert_int_equal(holding->doing_ns, 800 * MS);
    assert_int_equal(holding->next->thread->tid, 3);
    assert_int_equal(holding->next->doing_ns, 600 * MS);
    assert_string_equal(holding->next->sample->wait->syscall, "fsync");
}

TEST(a_waiter_that_wakes_to_look_at_its_monitor_stays_in_one_deadlock)
{
    g_autoptr(Script) script = script_new();
    ThreadId a = script_thread(script, 1, 1, "a"), b = script_thread(script, 1, 2, "b");
    WaitSpec left = lock("left", b), right = lock("right", a);
    left.flags |= WAIT_NEVER_GIVES_UP;
    right.flags |= WAIT_NEVER_GIVES_UP;
    for (int i = 0; i < 2; i++) {
        script_block(script, a, 490, "forth", left);
        script_run(script, a, 10, "forth");
        script_run(script, b, 10, "back");
        script_block(script, b, 490, "back", right);
    }
    script_end(script, 1000);
    g_autoptr(GPtrArray) deadlocks = deadlocks_find(script_query(script, (Filter){0}));
    assert_int_equal(deadlocks->len, 1);
    assert_true(range_length(((Deadlock *)deadlocks->pdata[0])->range) > 900 * MS);
}

TEST(a_process_is_represented_by_its_thread_that_is_not_idle)
{
    g_autoptr(Script) script = script_new();
    ThreadId client = script_thread(script, 1, 1, "client"), server = script_thread(script, 5, 5, "server");
    script_block(script, client, 1000, "fetch",
                 (WaitSpec){WAIT_NETWORK, "read", .flags = WAIT_HOLDER_IS_PROCESS, server});
    script_block(script, server, 1000, "listen", (WaitSpec){WAIT_NETWORK, .syscall = "accept"});
    script_block(script, script_thread(script, 5, 6, "handler"), 1000, "store", syncing);
    script_end(script, 1000);
    g_autoptr(Holding) holding = holding_of(script, "fetch");
    assert_int_equal(holding->thread->tid, 6);
}

TEST(a_holder_is_followed_through_exec)
{
    g_autoptr(Script) script = script_new();
    ThreadId parent = script_thread(script, 1, 1, "make");
    ThreadId forked =
        script_process(script, (ProcessEvent){.pid = 2, .name = "make", .flags = PROCESS_OUTSIDE});
    ThreadId compiler = script_process(script, (ProcessEvent){.pid = 2, .name = "cc1"});
    script_block(script, parent, 1000, "reap", (WaitSpec){WAIT_CHILD, "wait4", .holder = forked});
    script_run(script, compiler, 1000, "parse");
    script_end(script, 1000);
    g_autoptr(Holding) holding = holding_of(script, "reap");
    assert_string_equal(holding->thread->name, "cc1");
    assert_int_equal(holding->doing_ns, 1000 * MS);
}

TEST(an_outside_holder_has_only_a_name_and_a_state)
{
    g_autoptr(Script) script = script_new();
    ThreadId client = script_thread(script, 1, 1, "client");
    WaitSpec wait = process_lock(
        "/run/job.lock",
        script_process(script, (ProcessEvent){.pid = 9, .name = "backup", .flags = PROCESS_OUTSIDE}));
    wait.holder_state = "sleeping in nanosleep";
    script_block(script, client, 1000, "main", wait);
    script_end(script, 1000);
    assert_contains(script_view(script, "summary", (Filter){0}),
                    "held by backup (pid 9), 100% sleeping in nanosleep\n\n");
    assert_contains(script_json(script, "summary", (Filter){0}),
                    "\"holder\":{\"pid\":9,\"tid\":9,\"name\":\"backup\"");
}

TEST(a_cycle_is_a_deadlock_and_comes_first)
{
    g_autoptr(Script) script = script_new();
    ThreadId a = script_thread(script, 1, 3, "a"), b = script_thread(script, 1, 2, "b"),
             c = script_thread(script, 1, 4, "c");
    script_block(script, a, 1000, "pay@x.c:1", lock("left", c));
    script_block(script, c, 1000, "log@x.c:3", lock("middle", b));
    script_skip(script, b, 400);
    script_block(script, b, 600, "audit@x.c:2", lock("right", a));
    script_block(script, script_thread(script, 1, 5, "victim"), 1000, "late", lock("left", c));
    script_end(script, 1000);
    assert_deadlocks(script, "[[2,3,4]]");
    assert_contains(script_view(script, "summary", (Filter){0}),
                    "blocked 100%\n\n"
                    "  It is deadlocked: b (tid 2) waits for the lock right at audit x.c:2, and so\n"
                    "  for a (tid 3), in a cycle that leads back to it.\n\n"
                    "Deadlock of 3 threads, seen for 600 ms\n"
                    "  b (tid 2) waits for right, held by 3\n"
                    "    at audit x.c:2\n");
    assert_contains(script_json(script, "summary", (Filter){.to_ns = 300 * MS}), "\"deadlocks\":[],");
}

TEST(a_thread_can_deadlock_with_itself)
{
    g_autoptr(Script) script = script_new();
    ThreadId thread = script_thread(script, 1, 1, "app");
    script_block(script, thread, 1000, "main", lock("once", thread));
    script_end(script, 1000);
    assert_deadlocks(script, "[[1]]");
}

static void assert_pair(uint64_t overlap_ms, uint32_t flags, const char *expected)
{
    g_autoptr(Script) script = script_new();
    ThreadId a = script_thread(script, 1, 1, "a"), b = script_thread(script, 1, 2, "b");
    script_block(script, a, 500, "f", lock("left", b));
    script_skip(script, b, 500 - overlap_ms);
    script_block(script, b, 500, "g", (WaitSpec){WAIT_LOCK, "futex", "right", flags, .holder = a});
    script_end(script, 1000);
    assert_deadlocks(script, expected);
}

TEST(a_cycle_must_be_seen_twice_and_have_no_way_out)
{
    assert_pair(20, WAIT_HOLDER_EXCLUSIVE, "[[1,2]]");
    assert_pair(19, WAIT_HOLDER_EXCLUSIVE, "[]");
    assert_pair(400, WAIT_HOLDER_EXCLUSIVE | WAIT_TIMED, "[]");
    assert_pair(400, 0, "[]");
}

TEST(a_process_with_a_free_thread_can_still_release)
{
    for (int has_free_thread = 0; has_free_thread <= 1; has_free_thread++) {
        g_autoptr(Script) script = script_new();
        ThreadId a = script_thread(script, 1, 1, "a"), b = script_thread(script, 2, 2, "b");
        script_block(script, a, 1000, "f", process_lock("/left", b));
        script_block(script, b, 1000, "g", process_lock("/right", a));
        if (has_free_thread)
            script_run(script, script_thread(script, 2, 3, "free"), 1000, "h");
        script_end(script, 1000);
        assert_deadlocks(script, has_free_thread ? "[]" : "[[1,2]]");
    }
}

static void assert_pair_with_pool(uint32_t pool_flags, uint64_t pool_work_ms, const char *expected)
{
    g_autoptr(Script) script = script_new();
    ThreadId a = script_thread(script, 1, 1, "a"), b = script_thread(script, 2, 2, "b"),
             pool = script_thread(script, 2, 3, "pool");
    script_block(script, a, 500, "f", process_lock("/left", b));
    script_run(script, a, 500, "f");
    script_block(script, b, 1000, "g", process_lock("/right", a));
    script_run(script, pool, pool_work_ms, "work");
    script_block(script, pool, 1000 - pool_work_ms, "h",
                 (WaitSpec){WAIT_CONDITION, "futex", .flags = pool_flags});
    script_end(script, 1000);
    assert_deadlocks(script, expected);
}

TEST(a_thread_that_nothing_can_wake_does_not_hide_a_deadlock)
{
    assert_pair_with_pool(WAIT_PRIVATE, 100, "[[1,2]]");
    assert_pair_with_pool(WAIT_PRIVATE, 500, "[]");
    assert_pair_with_pool(WAIT_PRIVATE | WAIT_TIMED, 100, "[]");
    assert_pair_with_pool(0, 100, "[]");
}

TEST(a_snapshot_needs_the_cycle_in_both_looks)
{
    for (int in_both = 0; in_both <= 1; in_both++) {
        g_autoptr(Script) script = script_new_snapshot();
        ThreadId a = script_thread(script, 1, 1, "a"), b = script_thread(script, 1, 2, "b");
        WaitId right = script_wait(script, lock("right", a));
        script_sample(script,
                      (SampleEvent){a, 0, SAMPLE_BLOCKED, .wait = script_wait(script, lock("left", b))});
        script_sample(script, (SampleEvent){b, 1 * MS, SAMPLE_BLOCKED, .wait = right});
        script_sample(script, (SampleEvent){b, 11 * MS, SAMPLE_BLOCKED, .wait = right,
                                            .still_ns = in_both ? 10 * MS : 0});
        script_end(script, 100);
        assert_contains(script_json(script, "stacks", (Filter){0}),
                        in_both ? "\"deadlocks\":[[1,2]]" : "\"deadlocks\":[]");
    }
}

TEST(a_process_is_represented_by_its_worker_rather_than_by_who_waits_for_that)
{
    g_autoptr(Script) script = script_new();
    ThreadId tar = script_thread(script, 1, 1, "tar"), xz = script_thread(script, 5, 5, "xz");
    script_block(script, tar, 1000, "emit",
                 (WaitSpec){WAIT_PIPE, "write", .flags = WAIT_HOLDER_IS_PROCESS, xz});
    script_block(script, xz, 500, "collect", (WaitSpec){WAIT_CONDITION, .syscall = "futex"});
    script_run(script, xz, 300, "refill");
    script_block(script, xz, 200, "collect", (WaitSpec){WAIT_CONDITION, .syscall = "futex"});
    script_run(script, script_thread(script, 5, 6, "xz"), 1000, "encode");
    script_end(script, 1000);
    g_autoptr(Holding) holding = holding_of(script, "emit");
    assert_int_equal(holding->thread->tid, 6);
    assert_int_equal(holding->doing_ns, 700 * MS);
}

TEST(a_holder_that_goes_through_many_files_is_not_said_to_be_on_one)
{
    g_autoptr(Script) script = script_new();
    ThreadId writer = script_thread(script, 1, 1, "writer");
    script_block(script, writer, 100, "flush", (WaitSpec){WAIT_DISK, "fsync", .resource = "/var/first"});
    script_block(script, writer, 300, "flush", syncing);
    script_block(script, writer, 100, "flush", (WaitSpec){WAIT_DISK, "fsync", .resource = "/var/last"});
    script_block(script, script_thread(script, 1, 2, "teller"), 500, "transfer", lock("ledger_lock", writer));
    script_end(script, 500);
    assert_contains(script_view(script, "summary", (Filter){0}),
                    "held by writer (pid 1), 100% in fsync /var/ledger and 2 more\n");
}

TEST(a_server_with_a_thread_for_each_request_goes_by_its_pid)
{
    g_autoptr(Script) script = script_new();
    ThreadId client = script_thread(script, 1, 1, "client"), server = script_thread(script, 5, 5, "server");
    script_block(script, client, 1000, "fetch",
                 (WaitSpec){WAIT_NETWORK, "read", .flags = WAIT_HOLDER_IS_PROCESS, server});
    script_block(script, server, 1000, "keep_alive", (WaitSpec){WAIT_NETWORK, "read", .flags = WAIT_INBOUND});
    for (uint32_t i = 0; i < 2; i++) {
        ThreadId handler = script_thread(script, 5, 6 + i, "handler");
        script_skip(script, handler, 500 * i);
        script_block(script, handler, 500, "back_off", (WaitSpec){WAIT_SLEEP, .syscall = "nanosleep"});
    }
    script_end(script, 1000);
    assert_contains(script_view(script, "summary", (Filter){0}),
                    "other end: server (pid 5), 100% in nanosleep\n");
}

TEST(a_stopped_holder_is_said_to_be_so)
{
    g_autoptr(Script) script = script_new();
    ThreadId writer = script_thread(script, 1, 1, "writer");
    script_block(script, writer, 200, "pace", (WaitSpec){WAIT_SLEEP, .syscall = "nanosleep"});
    script_block(script, writer, 800, "pace", (WaitSpec){WAIT_STOPPED, .syscall = "nanosleep"});
    script_block(script, script_thread(script, 2, 2, "teller"), 1000, "transfer",
                 process_lock("/ledger", writer));
    script_end(script, 1000);
    assert_contains(script_view(script, "summary", (Filter){0}), "held by writer (pid 1), 80% stopped\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_is_charged_to_what_the_holder_did_at_the_same_time),
        cmocka_unit_test(a_holder_that_sleeps_on_the_line_where_it_locks_is_not_said_to_wait_for_a_lock),
        cmocka_unit_test(a_very_long_wait_sees_through_a_holder_with_a_rhythm),
        cmocka_unit_test(a_holder_that_runs_all_over_the_place_is_summed_by_state),
        cmocka_unit_test(a_lock_that_changes_hands_is_one_wait),
        cmocka_unit_test(a_chain_of_holders_is_followed_to_its_end),
        cmocka_unit_test(a_waiter_that_wakes_to_look_at_its_monitor_stays_in_one_deadlock),
        cmocka_unit_test(a_process_is_represented_by_its_thread_that_is_not_idle),
        cmocka_unit_test(a_holder_is_followed_through_exec),
        cmocka_unit_test(an_outside_holder_has_only_a_name_and_a_state),
        cmocka_unit_test(a_cycle_is_a_deadlock_and_comes_first),
        cmocka_unit_test(a_thread_can_deadlock_with_itself),
        cmocka_unit_test(a_cycle_must_be_seen_twice_and_have_no_way_out),
        cmocka_unit_test(a_process_with_a_free_thread_can_still_release),
        cmocka_unit_test(a_thread_that_nothing_can_wake_does_not_hide_a_deadlock),
        cmocka_unit_test(a_snapshot_needs_the_cycle_in_both_looks),
        cmocka_unit_test(a_process_is_represented_by_its_worker_rather_than_by_who_waits_for_that),
        cmocka_unit_test(a_holder_that_goes_through_many_files_is_not_said_to_be_on_one),
        cmocka_unit_test(a_server_with_a_thread_for_each_request_goes_by_its_pid),
        cmocka_unit_test(a_stopped_holder_is_said_to_be_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
