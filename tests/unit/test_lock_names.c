#include "sampler/naming/lock_names.h"
#include "tests/unit/unit.h"

static void expect(const char *const *functions, bool takes_lock)
{
    for (; *functions; functions++)
        if (function_name_takes_lock(*functions) != takes_lock)
            fail_msg("%s", *functions);
}

static void functions_that_take_locks_are_known_by_their_words(G_GNUC_UNUSED void **state)
{
    expect((const char *const[]){"lock_wait", "lock_wait_suspend_thread", "LWLockAcquire", "do_mutex_lock",
                                 "MDL_context::acquire_lock(MDL_request*, double)", "ObjectMonitor::EnterI",
                                 "parking_lot::raw_mutex::RawMutex::lock_slow", "runtime.lock2",
                                 "<std::sys::sync::rwlock::futex::RwLock>::read_contended", NULL},
           true);
}

static void waits_that_only_mention_a_lock_are_not(G_GNUC_UNUSED void **state)
{
    expect((const char *const[]){"std::condition_variable::wait(std::unique_lock<std::mutex>&)",
                                 "wait<std::unique_lock<std::mutex> >", "PyThread_acquire_lock_timed",
                                 "lock_wait_timeout_thread", "_thread_lock_acquire_impl", "Monitor::wait",
                                 "rb_mutex_sleep", "clock_wait", "WaitLocked", "wait_with_lock",
                                 "acquire_timed", "block_wait", "java.util.concurrent.locks.LockSupport.park",
                                 "", "<", "))", NULL},
           false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_that_take_locks_are_known_by_their_words),
        cmocka_unit_test(waits_that_only_mention_a_lock_are_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
