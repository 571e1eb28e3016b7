/* Findings that tell a pool at rest from one that is stuck. */
#include "tests/unit/shop.h"

TEST(parked_threads_are_stuck_once_as_many_requests_go_unanswered)
{
    for (int pending = 0; pending < 2; pending++) {
        g_autoptr(Script) script = server_with_a_timer();
        add_requests(script, START "handle;load;borrow" COND_WAIT, condition);
        leave_pending(script, pending ? BACKLOG_UNANSWERED : BACKLOG_NONE, pending ? 4 : 0, 5000);
        script_end(script, 1000);
        assert_contains(findings(script, "text"),
                        pending ? "4 request threads are stuck on a condition at borrow < load < handle"
                                : "but 4 request threads are parked on a condition at borrow");
        assert_string_equal(script_digest(script, "summary", (Filter){0}, "waits:role"),
                            pending ? "active, idle, background" : "parked, idle, background");
    }
}

static Script *server_with_a_lock_held_in(const char *frames, WaitSpec wait, BacklogType pending)
{
    Script *script = script_new();
    script_block(script, script_thread(script, 1, 1, "shop"), 1000, "main;serve",
                 (WaitSpec){WAIT_NETWORK, "accept", "tcp 0.0.0.0:80", .flags = WAIT_LISTENING,
                            .resource_type = RESOURCE_TCP});
    script_block(script, script_thread(script, 1, 2, "request"), 1000, frames, wait);
    add_requests(script, START "work;libc.so.6!pthread_mutex_lock",
                 (WaitSpec){WAIT_LOCK, .syscall = "futex"});
    leave_pending(script, pending, pending == BACKLOG_NONE ? 0 : 5, 100);
    script_end(script, 1000);
    return script;
}

TEST(a_pool_that_takes_turns_to_wait_for_work_is_no_convoy)
{
    g_autoptr(Script) calm = server_with_a_lock_held_in(START "work;take" COND_WAIT, condition, BACKLOG_NONE);
    assert_string_equal(findings(calm, "kind"), "none");
    assert_contains(findings(calm, "text"), "cannot tell idle from stuck");

    g_autoptr(Script) owing =
        server_with_a_lock_held_in(START "work;take" COND_WAIT, condition, BACKLOG_UNANSWERED);
    assert_string_equal(findings(owing, "kind"), "lock");
    g_autoptr(Script) unrelated = server_with_a_lock_held_in(START "reap" COND_WAIT, condition, BACKLOG_NONE);
    assert_string_equal(findings(unrelated, "kind"), "lock");
    g_autoptr(Script) syncing = server_with_a_lock_held_in(
        START "work;save", (WaitSpec){WAIT_DISK, .syscall = "fsync"}, BACKLOG_NONE);
    assert_string_equal(findings(syncing, "kind"), "lock, disk");
}

TEST(a_stripped_pool_takes_turns_below_the_frames_of_its_lock)
{
    g_autoptr(Script) script = script_new();
    script_block(script, script_thread(script, 1, 2, "request"), 1000, START "app+0x10;app+0x20;app+0x50",
                 (WaitSpec){WAIT_NETWORK, "accept", "tcp 0.0.0.0:80", .flags = WAIT_LISTENING,
                            .resource_type = RESOURCE_TCP});
    add_requests(script, START "app+0x10;app+0x20;app+0x30;app+0x40",
                 (WaitSpec){WAIT_LOCK, .syscall = "futex"});
    leave_pending(script, BACKLOG_NONE, 0, 0);
    script_end(script, 1000);
    assert_string_equal(findings(script, "kind"), "none");
}

TEST(handlers_that_retry_on_a_timed_condition_are_told_from_a_pool_by_their_number)
{
    for (uint64_t requests = 4; requests <= 40; requests *= 10) {
        g_autoptr(Script) script = server_with_a_timer();
        for (uint32_t tid = 3; tid < 7; tid++) {
            ThreadId thread = script_thread(script, 1, tid, "request");
            for (int round = 0; round < 10; round++) {
                script_block(script, thread, 99, START "handle;nap" COND_WAIT,
                             (WaitSpec){WAIT_CONDITION, "futex", .flags = WAIT_TIMED});
                script_run(script, thread, 1, START "handle;dial");
            }
        }
        leave_pending(script, BACKLOG_UNANSWERED, requests, 5000);
        script_end(script, 1000);
        assert_contains(findings(script, "text"),
                        requests == 4 ? "on a condition at nap < handle" : "No thread works on them");
    }
}

static Script *threads_per_connection(BacklogType pending)
{
    Script *script = server_with_a_timer();
    for (uint32_t tid = 3; tid < 7; tid++) {
        ThreadId thread = script_thread(script, 1, tid, "connection");
        for (int round = 0; round < 10; round++) {
            script_block(script, thread, 99, START "serve",
                         (WaitSpec){WAIT_NETWORK, "read", .flags = WAIT_INBOUND});
            script_run(script, thread, 1, START "serve");
        }
    }
    leave_pending(script, pending, pending == BACKLOG_NONE ? 0 : 4, 50);
    script_end(script, 1000);
    return script;
}

TEST(threads_that_read_from_clients_are_idle_between_requests_and_not_within_one)
{
    g_autoptr(Script) resting = threads_per_connection(BACKLOG_NONE);
    assert_string_equal(findings(resting, "kind"), "none");
    g_autoptr(Script) uploading = threads_per_connection(BACKLOG_UNANSWERED);
    assert_string_equal(findings(uploading, "kind function"), "network serve");
}

TEST(a_full_pool_that_gets_through_its_jobs_is_not_called_stuck)
{
    g_autoptr(Script) script = server_with_a_timer();
    for (uint32_t tid = 3; tid < 7; tid++) {
        ThreadId thread = script_thread(script, 1, tid, "request");
        for (int round = 0; round < 2; round++) {
            script_block(script, thread, 499,
                         "start;Shop.serve@/Shop.java:4;java.util.concurrent.Semaphore.acquire@/"
                         "Semaphore.java:1" COND_WAIT,
                         condition);
            script_run(script, thread, 1, "start;Shop.serve@/Shop.java:5");
        }
    }
    leave_pending(script, BACKLOG_UNANSWERED, 4, 2000);
    script_end(script, 1000);
    assert_contains(findings(script, "text"),
                    "4 request threads wait in Semaphore.acquire at Shop.serve Shop.java:4");
}

TEST(the_mutex_of_a_mostly_idle_pools_own_queue_holds_nothing_up)
{
    for (int is_own = 0; is_own < 2; is_own++) {
        g_autoptr(Script) script = server_with_a_timer();
        for (uint32_t tid = 3; tid < 11; tid++) {
            ThreadId thread = script_thread(script, 1, tid, "worker");
            script_block(script, thread, 800, START "work;next_job@pool.c:5" COND_WAIT, condition);
            script_block(script, thread, 200,
                         is_own ? START "work;next_job@pool.c:4;libc.so.6!pthread_mutex_lock"
                                : START "work;count;libc.so.6!pthread_mutex_lock",
                         (WaitSpec){WAIT_LOCK, .syscall = "futex"});
        }
        script_end(script, 1000);
        assert_string_equal(findings(script, "kind"), is_own ? "none" : "lock");
    }
}

TEST(partly_busy_consumers_wait_for_work_in_a_server_that_owes_nothing)
{
    for (int owes = 0; owes < 2; owes++) {
        g_autoptr(Script) script = tcp_server_with(owes ? BACKLOG_UNANSWERED : BACKLOG_NONE);
        for (uint32_t tid = 2; tid < 4; tid++) {
            ThreadId thread = script_thread(script, 1, tid, "mailer");
            script_block(script, thread, 700,
                         tid == 2 ? START "pump;next" COND_WAIT : START "pump;libc.so.6!sem_wait", condition);
            script_run(script, thread, 300, START "pump;deliver");
        }
        script_end(script, 1000);
        assert_contains(findings(script, "kind"), owes ? "condition" : "none");
    }
}

TEST(busy_workers_wait_for_work_in_a_packages_start_function_and_not_below_it)
{
    for (int is_below = 0; is_below < 2; is_below++) {
        g_autoptr(Script) script = script_new();
        script_block(script, script_thread(script, 1, 1, "shop"), 1000, "main;serve", accepting);
        for (uint32_t tid = 2; tid < 6; tid++) {
            ThreadId worker = script_thread(script, 1, tid, "worker thread");
            script_run(script, worker, 300, START PACKAGE("work") ";score@/shop.py:2");
            script_block(script, worker, 700,
                         is_below ? START PACKAGE("work") ";" PACKAGE("borrow") : START PACKAGE("work"),
                         (WaitSpec){WAIT_CONDITION, "futex", .resource = "Queue"});
        }
        script_end(script, 1000);
        assert_int_equal(strstr(findings(script, "text"), "of 4 worker threads wait on a Queue") != NULL,
                         is_below);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parked_threads_are_stuck_once_as_many_requests_go_unanswered),
        cmocka_unit_test(a_pool_that_takes_turns_to_wait_for_work_is_no_convoy),
        cmocka_unit_test(a_stripped_pool_takes_turns_below_the_frames_of_its_lock),
        cmocka_unit_test(handlers_that_retry_on_a_timed_condition_are_told_from_a_pool_by_their_number),
        cmocka_unit_test(threads_that_read_from_clients_are_idle_between_requests_and_not_within_one),
        cmocka_unit_test(a_full_pool_that_gets_through_its_jobs_is_not_called_stuck),
        cmocka_unit_test(the_mutex_of_a_mostly_idle_pools_own_queue_holds_nothing_up),
        cmocka_unit_test(partly_busy_consumers_wait_for_work_in_a_server_that_owes_nothing),
        cmocka_unit_test(busy_workers_wait_for_work_in_a_packages_start_function_and_not_below_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
