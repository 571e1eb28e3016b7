/* What views and idle rules make of interpreted frames. */
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

#define START "libc.so.6!start_thread;python!thread_run;python!_PyEval_EvalFrameDefault;"
#define THREAD START "Thread.run@/usr/lib/python3.11/threading.py:975;"
#define WORKER THREAD "_worker@/usr/lib/python3.11/concurrent/futures/thread.py:81;"
#define JOB WORKER "_WorkItem.run@/usr/lib/python3.11/concurrent/futures/thread.py:58;"
#define QUEUE_GET                                                                                            \
    "Queue.get@/usr/lib/python3.11/queue.py:171;Condition.wait@/usr/lib/python3.11/threading.py:320;"
#define SEM_WAIT "python!PyThread_acquire_lock_timed;libc.so.6!sem_wait"
#define EXECUTE "Cursor.execute@/venv/lib/python3.11/site-packages/db.py:40;"
#define RECV "python!sock_recv;libc.so.6!recv"

static const WaitSpec queue = {.kind = WAIT_CONDITION, .syscall = "futex", .resource = "Queue"};
static const WaitSpec upstream = {.kind = WAIT_NETWORK, .syscall = "recvfrom", .resource = "tcp to db:5432"};

/* One line, reached through two ways in the interpreter. */
static Script *checkout(bool hides_machinery)
{
    Script *script = script_new();
    script_profile(script)->hides_machinery = hides_machinery;
    ThreadId thread = script_thread(script, 1, 1, "python3");
    script_block(script, thread, 600, THREAD "checkout@/srv/shop.py:11;python!slow_path;" EXECUTE RECV,
                 upstream);
    script_block(script, thread, 400, THREAD "checkout@/srv/shop.py:11;python!fast_path;" EXECUTE RECV,
                 upstream);
    script_end(script, 1000);
    return script;
}

TEST(hidden_machinery_leaves_one_stack)
{
    g_autoptr(Script) script = checkout(true);
    assert_string_equal(script_export(script, "folded", (Filter){0}),
                        "python3;python3;start_thread;Thread.run;checkout;Cursor.execute;recv 1000000\n");
    assert_null(strstr(script_view(script, "tree", (Filter){0}), "_path"));
}

TEST(kept_machinery_is_between_the_interpreted_frames)
{
    g_autoptr(Script) script = checkout(false);
    assert_contains(script_export(script, "folded", (Filter){0}),
                    "_PyEval_EvalFrameDefault;Thread.run;checkout;fast_path;Cursor.execute;sock_recv;recv");
    assert_contains(script_json(script, "summary", (Filter){0}), "\"line\":11,\"language\":\"python\"");
}

TEST(the_summary_leads_with_the_programs_own_line_either_way)
{
    g_autoptr(Script) hidden = checkout(true);
    g_autoptr(Script) kept = checkout(false);
    assert_contains(script_view(hidden, "summary", (Filter){0}), "at checkout shop.py:11");
    assert_string_equal(script_view(hidden, "summary", (Filter){0}),
                        script_view(kept, "summary", (Filter){0}));
}

TEST(without_own_code_a_package_comes_before_the_standard_library)
{
    g_autoptr(Script) script = script_new();
    script_block(script, script_thread(script, 1, 1, "python3"), 1000,
                 START "<module>@/venv/bin/serve:8;" EXECUTE
                       "SocketIO.readinto@/usr/lib/python3.11/socket.py:706;" RECV,
                 upstream);
    script_end(script, 1000);
    assert_contains(script_view(script, "summary", (Filter){0}), "at Cursor.execute db.py:40");
}

static Role role_of_helper(const char *frames, WaitSpec wait)
{
    g_autoptr(Script) script = script_new();
    script_run(script, script_thread(script, 1, 1, "python3"), 1000, START "main@/srv/shop.py:1");
    script_block(script, script_thread(script, 1, 2, "python3"), 1000, frames, wait);
    script_end(script, 1000);
    const ThreadTotal *helper = script_query(script, (Filter){0})->threads->pdata[1];
    return ((const Row *)helper->rows->pdata[0])->role;
}

TEST(a_queue_is_idle_between_jobs_and_not_within_one)
{
    assert_int_equal(role_of_helper(WORKER SEM_WAIT, queue), ROLE_IDLE);
    assert_int_equal(role_of_helper(THREAD "consume@/srv/shop.py:5;" QUEUE_GET SEM_WAIT, queue), ROLE_IDLE);
    assert_int_equal(role_of_helper(JOB "checkout@/srv/shop.py:9;" QUEUE_GET SEM_WAIT, queue), ROLE_ACTIVE);
    assert_int_equal(
        role_of_helper(THREAD "consume@/srv/shop.py:6;connect@/srv/shop.py:2;" QUEUE_GET SEM_WAIT, queue),
        ROLE_PARKED);
}

TEST(a_sleep_in_a_job_is_no_timer)
{
    const WaitSpec sleep = {.kind = WAIT_SLEEP, .syscall = "clock_nanosleep"};
    assert_int_equal(role_of_helper(THREAD "tick@/srv/shop.py:3;libc.so.6!nanosleep", sleep),
                     ROLE_BACKGROUND);
    assert_int_equal(role_of_helper(JOB "pay@/srv/shop.py:3;libc.so.6!nanosleep", sleep), ROLE_ACTIVE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hidden_machinery_leaves_one_stack),
        cmocka_unit_test(kept_machinery_is_between_the_interpreted_frames),
        cmocka_unit_test(the_summary_leads_with_the_programs_own_line_either_way),
        cmocka_unit_test(without_own_code_a_package_comes_before_the_standard_library),
        cmocka_unit_test(a_queue_is_idle_between_jobs_and_not_within_one),
        cmocka_unit_test(a_sleep_in_a_job_is_no_timer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
