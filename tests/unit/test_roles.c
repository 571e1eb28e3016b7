/* Which waits are idle. */
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

#define START "libc.so.6!start_thread;"
#define COND_WAIT ";libc.so.6!pthread_cond_wait"

#define JAVA(method) ";" method "@/Some.java:1"
#define JAVA_WORKER "start" JAVA("java.util.concurrent.ThreadPoolExecutor.runWorker")
#define JAVA_TAKE JAVA("java.util.concurrent.LinkedBlockingQueue.take")

static const WaitSpec condition = {WAIT_CONDITION, .syscall = "futex"};

static Role first_role(Script *script, guint thread)
{
    const ThreadTotal *total = script_query(script, (Filter){0})->threads->pdata[thread];
    return ((const Row *)total->rows->pdata[0])->role;
}

typedef struct {
    Role role;
    const char *frames;
    WaitKind kind;
    uint32_t flags;
    const char *syscall;
    const char *thread;
    const char *event;
} Example;

/* Each is a second thread that works half of the time, so that only names and flags can make it idle. */
static const Example examples[] = {
    {.role = ROLE_IDLE, .frames = "main;pause", .kind = WAIT_SLEEP, .syscall = "ppoll"},
    {.role = ROLE_ACTIVE, .frames = "main;poll", .kind = WAIT_SLEEP, .syscall = "ppoll", .flags = WAIT_TIMED},
    {ROLE_IDLE, "serve", WAIT_NETWORK, .syscall = "accept4"},
    {ROLE_ACTIVE, "serve", WAIT_NETWORK, .syscall = "accept4", .thread = "libuv-worker"},
    {ROLE_ACTIVE, "node!worker;serve", WAIT_NETWORK, .syscall = "accept4"},
    {ROLE_IDLE, "node!start;serve", WAIT_NETWORK, .syscall = "accept4"},
    {ROLE_IDLE, "aeMain", WAIT_POLL, .flags = WAIT_LISTENING | WAIT_INBOUND},
    {ROLE_ACTIVE, "aeMain", WAIT_POLL, .flags = WAIT_LISTENING | WAIT_OUTBOUND},
    {ROLE_ACTIVE, "reply", WAIT_POLL, .flags = WAIT_INBOUND | WAIT_WRITING},
    {ROLE_ACTIVE, "read_request", WAIT_NETWORK, .flags = WAIT_INBOUND},
    {ROLE_ACTIVE, "runtime.netpoll", WAIT_STOPPED, .syscall = "epoll_wait"},
    {ROLE_IDLE, "runtime.timerproc;runtime.notetsleepg", .kind = WAIT_CONDITION},
    {ROLE_ACTIVE, "timer", .kind = WAIT_POLL},
    {ROLE_IDLE, "ngx_master_process_cycle", WAIT_SLEEP, .syscall = "rt_sigsuspend"},
    {ROLE_ACTIVE, "backoff", WAIT_SLEEP, .syscall = "clock_nanosleep"},
    {ROLE_IDLE, "PostgresMain;pq_getbyte;secure_read;WaitEventSetWait", .kind = WAIT_POLL},
    {ROLE_ACTIVE, "PostgresMain;ProcSleep;WaitLatch;WaitEventSetWait", WAIT_POLL, .flags = WAIT_INBOUND},
    {ROLE_IDLE, "CheckpointerMain;WaitLatch", .kind = WAIT_POLL},
    {.role = ROLE_IDLE, .frames = "postgres+0x10", .kind = WAIT_POLL, .event = "Activity:WalWriterMain"},
    {.role = ROLE_IDLE,
     .frames = "postgres+0x10",
     .kind = WAIT_NETWORK,
     .flags = WAIT_IN_TRANSACTION,
     .event = "Client:ClientRead"},
    {.role = ROLE_ACTIVE,
     .frames = "secure_read",
     .kind = WAIT_POLL,
     .flags = WAIT_IN_STATEMENT,
     .event = "Client:ClientRead"},
    {.role = ROLE_ACTIVE,
     .frames = "CheckpointerMain;WaitLatch",
     .kind = WAIT_SLEEP,
     .event = "Timeout:RegisterSyncRequest"},
    {.role = ROLE_BACKGROUND,
     .frames = "postgres+0x10",
     .kind = WAIT_SLEEP,
     .event = "Timeout:CheckpointWriteDelay"},
    {.role = ROLE_BACKGROUND,
     .frames = "StartAutoVacWorker;vacuum",
     .kind = WAIT_SLEEP,
     .event = "Timeout:VacuumDelay"},
    {.role = ROLE_ACTIVE,
     .frames = "PostgresMain;vacuum",
     .kind = WAIT_SLEEP,
     .event = "Timeout:VacuumDelay"},
    {.role = ROLE_IDLE,
     .frames = "autoprewarm_main;WaitLatch",
     .kind = WAIT_POLL,
     .event = "Extension:Extension"},
    {ROLE_IDLE, "PostmasterMain;IoWorkerMain;WaitLatch;WaitEventSetWait", .kind = WAIT_POLL},
    {ROLE_IDLE, "PostmasterMain;FutureMain;nap;WaitLatchOrSocket;WaitEventSetWait", .kind = WAIT_POLL},
    {ROLE_ACTIVE, "FutureMain;WaitLatchOrSocket", WAIT_POLL, .flags = WAIT_WRITING},
    {ROLE_ACTIVE, "IoWorkerMain;ConditionVariableSleep;WaitLatch;WaitEventSetWait", .kind = WAIT_POLL},
    {ROLE_ACTIVE, "IoWorkerMain;mdwritev;RegisterSyncRequest;WaitLatch", .kind = WAIT_POLL},
    {ROLE_ACTIVE, "PostgresMain;pg_sleep;WaitLatch;WaitEventSetWait", .kind = WAIT_POLL},
    {ROLE_ACTIVE, "ParallelWorkerMain;_bt_parallel_build_main;WaitLatch", .kind = WAIT_POLL},
    {ROLE_ACTIVE, "CheckpointerMain;BufferSync", .kind = WAIT_DISK},
    {ROLE_IDLE, "python3+0x10;_queue.cpython-311.so!_queue.cpython-311.so+0x20;PyThread_acquire_lock_timed",
     .kind = WAIT_CONDITION},
    {ROLE_ACTIVE, "_queue.cpython-311.so!_queue.cpython-311.so+0x20;PyEval_RestoreThread;take_gil",
     .kind = WAIT_CONDITION},
    {ROLE_ACTIVE, "python3+0x10;PyThread_acquire_lock_timed", .kind = WAIT_CONDITION},
    {ROLE_IDLE, "libjvm.so+0x10", WAIT_CONDITION, .thread = "GC Thread#3"},
    {.role = ROLE_IDLE,
     .frames = JAVA_WORKER JAVA("java.util.concurrent.ThreadPoolExecutor.getTask") JAVA_TAKE,
     .kind = WAIT_CONDITION},
    {.role = ROLE_IDLE, .frames = "start" JAVA("java.util.TimerThread.mainLoop"), .kind = WAIT_CONDITION},
    {.role = ROLE_ACTIVE,
     .frames = JAVA_WORKER JAVA("Shop.serve") JAVA("Shop.pay") JAVA("Pool.borrow") JAVA_TAKE,
     .kind = WAIT_CONDITION},
    {.role = ROLE_ACTIVE,
     .frames = JAVA_WORKER JAVA("Shop.serve") JAVA("java.lang.Thread.sleep"),
     .kind = WAIT_SLEEP},
    {.role = ROLE_ACTIVE,
     .frames = "start" JAVA("Shop.serve") JAVA("java.util.concurrent.FutureTask.get"),
     .kind = WAIT_CONDITION},
    {ROLE_IDLE, "runtime.findRunnable;runtime.stopm;runtime.futex", .kind = WAIT_CONDITION},
    {ROLE_IDLE, START "worker;wait_for_job" COND_WAIT, .kind = WAIT_CONDITION},
    {ROLE_ACTIVE, START "worker;await_reply" COND_WAIT, .kind = WAIT_CONDITION},
    {ROLE_ACTIVE, "main;libc.so.6!pthread_join", .kind = WAIT_CONDITION},
    {ROLE_IDLE, "ServerLoop", WAIT_NETWORK, WAIT_LISTENING, .syscall = "pselect6"},
    {ROLE_ACTIVE, "main;libc.so.6!system", .kind = WAIT_CHILD},
};

TEST(names_and_flags_decide_for_known_programs)
{
    for (const Example *example = examples; example < examples + G_N_ELEMENTS(examples); example++) {
        g_autoptr(Script) script = script_new();
        ThreadId thread = script_thread(script, 1, 2, example->thread ?: "app");
        script_block(
            script, thread, 500, example->frames,
            (WaitSpec){example->kind, example->syscall, .flags = example->flags, .event = example->event});
        script_run(script, thread, 500, "work");
        script_end(script, 1000);
        if (first_role(script, 0) != example->role)
            fail_msg("wrong role for %s", example->frames);
    }
}

TEST(a_java_job_that_only_takes_from_a_queue_is_idle)
{
    g_autoptr(Script) script = script_new();
    script_block(script, script_thread(script, 1, 2, "app"), 1000, JAVA_WORKER JAVA("Mailer.run") JAVA_TAKE,
                 condition);
    script_end(script, 1000);
    assert_int_equal(first_role(script, 0), ROLE_IDLE);
}

TEST(a_lone_consumer_is_idle_on_its_queue_however_much_it_works)
{
    for (uint32_t threads = 1; threads <= 3; threads += 2) {
        g_autoptr(Script) script = script_new();
        for (uint32_t tid = 2; tid < 2 + threads; tid++) {
            ThreadId thread = script_thread(script, 1, tid, "app");
            script_block(script, thread, 700, JAVA_WORKER JAVA("Mailer.run") JAVA_TAKE, condition);
            script_run(script, thread, 300, JAVA_WORKER JAVA("Mailer.send"));
        }
        script_end(script, 1000);
        assert_int_equal(first_role(script, 0), threads == 1 ? ROLE_IDLE : ROLE_ACTIVE);
    }
}

TEST(a_wait_that_ended_before_it_was_named_has_the_role_of_its_call_site)
{
    g_autoptr(Script) script = script_new();
    ThreadId thread = script_thread(script, 1, 1, "app");
    script_block(script, thread, 300, "main;loop;epoll_wait", (WaitSpec){WAIT_POLL, .syscall = "epoll_wait"});
    script_block(script, thread, 300, "main;loop;epoll_wait",
                 (WaitSpec){WAIT_POLL, "epoll_wait", .resource = "tcp *:80", .flags = WAIT_LISTENING});
    script_run(script, thread, 400, "main;work");
    script_end(script, 1000);
    assert_int_equal(first_role(script, 0), ROLE_IDLE);
}

TEST(a_helper_that_never_woke_is_parked_unless_it_wants_a_lock)
{
    g_autoptr(Script) script = script_new();
    script_block(script, script_thread(script, 1, 1, "app"), 1000, "main" COND_WAIT, condition);
    script_block(script, script_thread(script, 1, 2, "app"), 1000, START "app+0x10;app+0x20" COND_WAIT,
                 condition);
    script_block(script, script_thread(script, 1, 3, "app"), 1000, START "serve;pool_acquire" COND_WAIT,
                 condition);
    script_block(script, script_thread(script, 1, 4, "app"), 1000, START "serve",
                 (WaitSpec){WAIT_LOCK, .syscall = "futex"});
    script_end(script, 1000);
    assert_int_equal(first_role(script, 0), ROLE_DELEGATING);
    assert_int_equal(first_role(script, 1), ROLE_PARKED);
    assert_int_equal(first_role(script, 2), ROLE_ACTIVE);
    assert_int_equal(first_role(script, 3), ROLE_ACTIVE);
}

/* 20 threads that each go round ten times in a second. */
static Role role_in_pool(uint64_t work_ms, const char *frames)
{
    g_autoptr(Script) script = script_new();
    for (uint32_t tid = 2; tid < 22; tid++) {
        ThreadId thread = script_thread(script, 1, tid, "pool");
        for (int round = 0; round < 10; round++) {
            script_block(script, thread, 100 - work_ms, frames, condition);
            script_run(script, thread, work_ms, "work");
        }
    }
    script_end(script, 1000);
    return first_role(script, 0);
}

TEST(a_pool_with_little_to_do_is_idle_and_a_queue_for_a_scarce_thing_is_not)
{
    assert_int_equal(role_in_pool(1, START "app+0x10;app+0x20" COND_WAIT), ROLE_IDLE);
    assert_int_equal(role_in_pool(5, START "app+0x10;app+0x20" COND_WAIT), ROLE_ACTIVE);
    assert_int_equal(role_in_pool(50, START "app+0x10" COND_WAIT), ROLE_IDLE);
    assert_int_equal(role_in_pool(50, START "app+0x10;libc.so.6!sem_wait"), ROLE_ACTIVE);
    assert_int_equal(role_in_pool(1, START "app+0x10;libc.so.6!sem_wait"), ROLE_IDLE);
    assert_int_equal(role_in_pool(1, START "settings;libstdc++.so.6!__cxa_guard_acquire"), ROLE_ACTIVE);
}

static Role role_of_python_threads(bool same_lock)
{
    g_autoptr(Script) script = script_new();
    for (uint32_t tid = 2; tid < 6; tid++) {

        script_block(script, script_thread(script, 1, tid, "python3"), 1000,
                     START "_PyEval_EvalFrameDefault;PyThread_acquire_lock_timed",
                     (WaitSpec){WAIT_CONDITION, "futex", "semaphore", .flags = same_lock ? WAIT_CROWDED : 0});
    }
    script_end(script, 1000);
    return first_role(script, 0);
}

TEST(python_threads_on_an_event_each_are_parked_and_on_one_lock_are_not)
{
    assert_int_equal(role_of_python_threads(false), ROLE_PARKED);
    assert_int_equal(role_of_python_threads(true), ROLE_ACTIVE);
}

static Script *builder_with_a_pool(void)
{
    Script *script = script_new();
    script_block(script, script_thread(script, 1, 1, "forge"), 1000, "main;reap@job.c:7",
                 (WaitSpec){WAIT_CHILD, .syscall = "wait4"});
    ThreadId compiler = script_process(script, (ProcessEvent){.pid = 2, .parent_pid = 1, .name = "cc1"});
    script_run(script, compiler, 1000, "main;parse@parse.c:3");
    for (uint32_t tid = 3; tid < 103; tid++)
        script_block(script, script_thread(script, 2, tid, "pool"), 1000, START "worker" COND_WAIT,
                     condition);
    script_end(script, 1000);
    return script;
}

TEST(idle_threads_and_waiting_parents_do_not_dilute_the_answer)
{
    g_autoptr(Script) script = builder_with_a_pool();
    assert_contains(script_view(script, "summary", (Filter){0}),
                    "forge (pid 1), 1.0 s, 2 processes, 102 threads, 100 idle\n"
                    "  running 100%   runnable 0%   blocked 0%\n"
                    "\n"
                    "  cc1 (pid 2) computes for 100% of the time, in parse.\n"
                    "\n"
                    "Where it computes\n"
                    "  1.0 s 100%  parse parse.c:3 < main\n"
                    "Where it waits for its own threads and children\n"
                    "  1.0 s       child  wait4  [forge]\n"
                    "              reap job.c:7 < main\n"
                    "Idle: 100 threads in worker (--idle show)\n");
    assert_contains(script_view(script, "summary", (Filter){.idle = IDLE_SHOW}),
                    "  100 s  98%  idle   futex  [100 x pool]\n");
}

TEST(a_process_that_is_all_idle_shows_where)
{
    g_autoptr(Script) script = script_new();
    script_block(script, script_thread(script, 1, 1, "server"), 1000, "main;serve@net.c:4",
                 (WaitSpec){WAIT_NETWORK, .syscall = "accept"});
    script_end(script, 1000);
    assert_contains(script_view(script, "summary", (Filter){0}),
                    "  1.0 s 100%  idle   accept\n              serve net.c:4 < main\n");
}

static Role role_of_parked_threads(uint32_t count, const char *frames)
{
    g_autoptr(Script) script = script_new();
    for (uint32_t tid = 2; tid < 2 + count; tid++)
        script_block(script, script_thread(script, 1, tid, "app"), 1000, frames, condition);
    script_end(script, 1000);
    return first_role(script, 0);
}

#define SIX_NAMES "connection;command;parse;execute;update;next_row;"
#define SIX_ADDRESSES "app+0x10;app+0x20;app+0x30;app+0x40;app+0x50;app+0x60"

TEST(threads_that_wait_deep_in_their_work_are_held_up)
{
    for (uint32_t count = 1; count < 10; count += 8) {
        assert_int_equal(role_of_parked_threads(count, START SIX_NAMES SIX_ADDRESSES COND_WAIT), ROLE_ACTIVE);
        assert_int_equal(role_of_parked_threads(count, START SIX_NAMES "app+0x10" COND_WAIT), ROLE_PARKED);
        assert_int_equal(role_of_parked_threads(count, START SIX_ADDRESSES ";" SIX_ADDRESSES COND_WAIT),
                         ROLE_PARKED);
        assert_int_equal(
            role_of_parked_threads(count, START "libjvm.so!call;" SIX_NAMES SIX_ADDRESSES COND_WAIT),
            ROLE_PARKED);
    }
}

TEST(a_few_frames_without_a_name_do_not_hide_a_lock)
{
    assert_int_equal(
        role_of_parked_threads(
            3, START "rb_mutex_synchronize;app+0x10;app+0x20;app+0x30;rb_native_cond_wait" COND_WAIT),
        ROLE_ACTIVE);
    assert_int_equal(role_of_parked_threads(3, START "with_lock;" SIX_ADDRESSES COND_WAIT), ROLE_PARKED);
}

static Role role_of_worker_reading(const char *pipe, bool from_its_child)
{
    g_autoptr(Script) script = script_new();
    ThreadId worker = script_process(script, (ProcessEvent){.pid = 2, .parent_pid = 1, .name = "httpd"});
    script_run(script, script_thread(script, 2, 3, "httpd"), 1000, "serve");
    ThreadId child = script_process(script, (ProcessEvent){.pid = 4, .parent_pid = 2, .name = "httpd"});
    script_block(script, worker, 1000, "main",
                 (WaitSpec){WAIT_PIPE, "read", pipe, .holder = from_its_child ? child : 0});
    script_end(script, 1000);
    return first_role(script, 0);
}

TEST(a_worker_that_awaits_word_from_its_server_is_idle)
{
    assert_int_equal(role_of_worker_reading("pipe from httpd", false), ROLE_IDLE);
    assert_int_equal(role_of_worker_reading("pipe from httpd", true), ROLE_ACTIVE);
    assert_int_equal(role_of_worker_reading("pipe from gzip", false), ROLE_ACTIVE);
}

static Role role_of_helper_seen_ten_times(uint64_t still_ms, bool awaits_child)
{
    g_autoptr(Script) script = script_new();
    ThreadId helper = script_thread(script, 1, 2, "app");
    ThreadId other =
        script_process(script, (ProcessEvent){.pid = 3, .parent_pid = awaits_child, .name = "tool"});
    WaitId wait = script_wait(script, (WaitSpec){WAIT_PIPE, "poll", "pipe from tool", .holder = other});
    for (uint64_t ms = 0; ms < 1000; ms += 100)
        script_sample(script,
                      (SampleEvent){helper, ms * MS, SAMPLE_BLOCKED, .stack = script_stack(script, "watch"),
                                    .wait = wait, .still_ns = ms ? still_ms * MS : 0});
    script_end(script, 1000);
    return first_role(script, 0);
}

TEST(news_of_a_holder_is_no_wake_up)
{
    assert_int_equal(role_of_helper_seen_ten_times(100, false), ROLE_PARKED);
    assert_int_equal(role_of_helper_seen_ten_times(90, false), ROLE_ACTIVE);
    assert_int_equal(role_of_helper_seen_ten_times(100, true), ROLE_ACTIVE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_and_flags_decide_for_known_programs),
        cmocka_unit_test(a_java_job_that_only_takes_from_a_queue_is_idle),
        cmocka_unit_test(a_lone_consumer_is_idle_on_its_queue_however_much_it_works),
        cmocka_unit_test(a_wait_that_ended_before_it_was_named_has_the_role_of_its_call_site),
        cmocka_unit_test(a_helper_that_never_woke_is_parked_unless_it_wants_a_lock),
        cmocka_unit_test(a_pool_with_little_to_do_is_idle_and_a_queue_for_a_scarce_thing_is_not),
        cmocka_unit_test(python_threads_on_an_event_each_are_parked_and_on_one_lock_are_not),
        cmocka_unit_test(idle_threads_and_waiting_parents_do_not_dilute_the_answer),
        cmocka_unit_test(a_process_that_is_all_idle_shows_where),
        cmocka_unit_test(threads_that_wait_deep_in_their_work_are_held_up),
        cmocka_unit_test(a_few_frames_without_a_name_do_not_hide_a_lock),
        cmocka_unit_test(a_worker_that_awaits_word_from_its_server_is_idle),
        cmocka_unit_test(news_of_a_holder_is_no_wake_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
