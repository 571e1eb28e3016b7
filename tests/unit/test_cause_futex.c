#include "tests/unit/scene.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* A forked process has them at the same addresses as the test. */
static pthread_mutex_t mutex;
static pthread_rwlock_t rwlock;
static pthread_cond_t condition;
static pthread_mutex_t *shared_mutex;

static const struct timespec far_future = {.tv_sec = INT64_C(1) << 33};

static const char *at(const char *noun, const void *address)
{
    static char text[64];
    snprintf(text, sizeof text, "%s at %p", noun, address);
    return text;
}

static pthread_t start_holder(Board *board, void *(*hold)(void *))
{
    pthread_t thread;
    board->holder = 0;
    MUST(pthread_create(&thread, NULL, hold, board) == 0);
    await_change(&board->holder, 0);
    return thread;
}

static void *just_exist(void *board)
{
    ((Board *)board)->holder = gettid();
    sleep_forever();
}

static void *hold_mutex(void *board)
{
    MUST(pthread_mutex_lock(&mutex) == 0);
    return just_exist(board);
}

static const struct {
    int type, protocol, robust;
    bool timed;
} mutex_kinds[] = {
    {.type = PTHREAD_MUTEX_NORMAL},
    {.type = PTHREAD_MUTEX_RECURSIVE},
    {.type = PTHREAD_MUTEX_ERRORCHECK},
    {.type = PTHREAD_MUTEX_ADAPTIVE_NP},
    {.protocol = PTHREAD_PRIO_INHERIT},
    {.robust = PTHREAD_MUTEX_ROBUST},
    {.timed = true},
    {.protocol = PTHREAD_PRIO_INHERIT, .timed = true},
    {.robust = PTHREAD_MUTEX_ROBUST, .timed = true},
};

static void wait_for_mutex(Board *board)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, mutex_kinds[board->variant].type);
    pthread_mutexattr_setprotocol(&attributes, mutex_kinds[board->variant].protocol);
    pthread_mutexattr_setrobust(&attributes, mutex_kinds[board->variant].robust);
    pthread_mutex_init(&mutex, &attributes);
    start_holder(board, hold_mutex);
    board->ready = true;
    if (mutex_kinds[board->variant].timed)
        pthread_mutex_timedlock(&mutex, &far_future);
    else
        pthread_mutex_lock(&mutex);
}

SCENE_TEST(every_kind_of_mutex_names_its_owner)
{
    for (; board->variant < (int)G_N_ELEMENTS(mutex_kinds); board->variant++) {
        const Cause *cause = scene_play(scene, wait_for_mutex);
        assert_cause(cause, WAIT_LOCK, at("mutex", &mutex), board->holder);
        assert_int_equal(cause->flags,
                         (mutex_kinds[board->variant].timed ? WAIT_TIMED : WAIT_HOLDER_EXCLUSIVE) |
                             (mutex_kinds[board->variant].robust ? 0 : WAIT_PRIVATE));
        assert_non_null(cause->variable.module);
        assert_null(scene_tick(scene));
    }
}

static void *queue_first(void *data)
{
    Board *board = data;
    board->next_holder = gettid();
    return hold_mutex(board);
}

static void *hold_until_told(void *data)
{
    Board *board = data;
    pthread_mutex_lock(&mutex);
    board->holder = gettid();
    await_change(&board->step, 0);
    pthread_mutex_unlock(&mutex);
    sleep_forever();
}

static void queue_second(Board *board)
{
    pthread_t thread;
    start_holder(board, hold_until_told);
    pthread_create(&thread, NULL, queue_first, board);
    await_change(&board->next_holder, 0);
    await_blocked(board->next_holder);
    board->ready = true;
    pthread_mutex_lock(&mutex);
}

SCENE_TEST(a_mutex_is_followed_as_it_changes_hands)
{
    assert_cause(scene_play(scene, queue_second), WAIT_LOCK, at("mutex", &mutex), board->holder);
    board->step = 1;
    scene_expect_in_time(scene, at("mutex", &mutex), board->next_holder);
}

static void *lock_and_exit(void *board)
{
    pthread_mutex_lock(&mutex);
    ((Board *)board)->holder = gettid();
    return NULL;
}

static void wait_for_abandoned_mutex(Board *board)
{
    pthread_join(start_holder(board, lock_and_exit), NULL);
    while (tgkill(getpid(), board->holder, 0) == 0)
        sched_yield();
    board->ready = true;
    pthread_mutex_lock(&mutex);
}

SCENE_TEST(an_owner_that_has_exited_is_no_holder)
{
    assert_cause(scene_play(scene, wait_for_abandoned_mutex), WAIT_LOCK, at("mutex", &mutex), 0);
}

static void take_shared_mutex(Board *board)
{
    board->ready = true;
    pthread_mutex_lock(shared_mutex);
    sleep_forever();
}

SCENE_TEST(a_shared_mutex_names_the_other_process)
{
    shared_mutex = mmap(NULL, sizeof mutex, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(shared_mutex, &attributes);
    pid_t holder = scene_start(scene, take_shared_mutex);

    const Cause *cause = scene_play(scene, take_shared_mutex);
    assert_cause(cause, WAIT_LOCK, at("mutex", shared_mutex), holder);
    assert_int_equal(cause->holder_pid, holder);
    assert_string_equal(cause->holder_state, "sleeping in rt_sigsuspend");
}

static void wait_in_pid_namespace(Board *board)
{
    if (unshare(CLONE_NEWUSER | CLONE_NEWPID) != 0) {
        board->ready = true;
        sleep_forever();
    }
    pid_t child = fork();
    if (child == 0)
        wait_for_mutex(board);
    board->next_holder = child;
    wait(NULL);
}

SCENE_TEST(an_owner_in_another_pid_namespace_gets_our_number)
{
    scene_start(scene, wait_in_pid_namespace);
    pid_t waiter = board->next_holder;
    if (!waiter)
        skip();
    const Cause *cause = scene_look(scene, waiter);
    assert_int_equal(board->holder, 2);
    assert_int_equal(cause->holder_pid, waiter);
    assert_int_not_equal(cause->holder_tid, waiter);
    assert_int_equal(tgkill(waiter, cause->holder_tid, 0), 0);
}

enum {
    HOLDER_WRITES = 1,
    WAITER_WRITES = 2,
};

static void lock_rwlock(bool writing)
{
    MUST((writing ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&rwlock) == 0);
}

static void *hold_rwlock(void *board)
{
    lock_rwlock(((Board *)board)->variant & HOLDER_WRITES);
    return just_exist(board);
}

static void wait_for_rwlock(Board *board)
{
    start_holder(board, hold_rwlock);
    board->ready = true;
    lock_rwlock(board->variant & WAITER_WRITES);
}

SCENE_TEST(an_rwlock_has_one_name_and_only_a_writer_holds_it)
{
    for (board->variant = 1; board->variant <= (HOLDER_WRITES | WAITER_WRITES); board->variant++)
        assert_cause(scene_play(scene, wait_for_rwlock), WAIT_LOCK, at("rwlock", &rwlock),
                     board->variant & HOLDER_WRITES ? board->holder : 0);
}

static void *hold_stream(void *board)
{
    flockfile(stdout);
    return just_exist(board);
}

static void wait_for_stream(Board *board)
{
    start_holder(board, hold_stream);
    board->ready = true;
    flockfile(stdout);
}

SCENE_TEST(a_stream_lock_names_its_owner)
{
    assert_cause(scene_play(scene, wait_for_stream), WAIT_LOCK, at("lock", stdout->_lock), board->holder);
}

static void join(Board *board)
{
    pthread_t thread = start_holder(board, just_exist);
    board->ready = true;
    pthread_join(thread, NULL);
}

SCENE_TEST(a_join_names_the_thread)
{
    assert_cause(scene_play(scene, join), WAIT_CONDITION, "thread exit", board->holder);
}

/* glibc 2.43 joins on a field that lies 840 bytes behind the head of the thread's robust list. */
static void wait_in_descriptor(Board *board)
{
    start_holder(board, just_exist);
    char *head;
    MUST(syscall(SYS_get_robust_list, board->holder, &head, &(size_t){0}) == 0);
    uint32_t *joinstate = (uint32_t *)(head + 840);
    *joinstate = 2;
    board->ready = true;
    syscall(SYS_futex, joinstate, board->variant, 2, NULL, NULL, FUTEX_BITSET_MATCH_ANY);
}

SCENE_TEST(a_join_on_another_field_names_the_thread)
{
    board->variant = FUTEX_WAIT_BITSET;
    assert_cause(scene_play(scene, wait_in_descriptor), WAIT_CONDITION, "thread exit", board->holder);
    board->variant = FUTEX_WAIT_BITSET_PRIVATE;
    assert_int_equal(scene_play(scene, wait_in_descriptor)->holder_tid, 0);
}

static void *signal_once(void *board)
{
    pthread_mutex_lock(&mutex);
    pthread_cond_signal(&condition);
    pthread_mutex_unlock(&mutex);
    return just_exist(board);
}

/* Each signal moves the next waiter to the condition's other futex word. */
static void wait_for_condition(Board *board)
{
    pthread_mutex_lock(&mutex);
    for (int i = 0; i < board->variant; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, signal_once, board);
        pthread_cond_wait(&condition, &mutex);
    }
    board->ready = true;
    pthread_cond_wait(&condition, &mutex);
}

SCENE_TEST(a_condition_is_one_variable_and_has_no_holder)
{
    uint64_t mutex_address = scene_play(scene, wait_for_mutex)->variable.address;
    for (; board->variant < 3; board->variant++) {
        const Cause *cause = scene_play(scene, wait_for_condition);
        assert_cause(cause, WAIT_CONDITION, "condition variable", 0);
        assert_int_equal(cause->variable.address - mutex_address, (uintptr_t)&condition - (uintptr_t)&mutex);
    }
}

static void wait_for_semaphore(Board *board)
{
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    board->ready = true;
    sem_wait(&semaphore);
}

SCENE_TEST(a_semaphore_has_no_holder)
{
    assert_cause(scene_play(scene, wait_for_semaphore), WAIT_CONDITION, "semaphore", 0);
}

/* Another library's lock, whose neighbours happen to look just like a mutex's fields. */
static void wait_for_lookalike(Board *board)
{
    start_holder(board, hold_mutex);
    mutex.__data.__lock = 2;
    board->ready = true;
    syscall(SYS_futex, &mutex, FUTEX_WAIT_PRIVATE, 2, NULL);
}

SCENE_TEST(a_futex_of_another_library_gets_no_holder)
{
    assert_cause(scene_play(scene, wait_for_lookalike), WAIT_CONDITION, at("futex", &mutex), 0);
}

SCENE_TEST(a_timed_wait_is_still_known_after_a_stop)
{
    board->variant = 6;
    assert_true(mutex_kinds[board->variant].timed);
    pid_t waiter = scene_start(scene, wait_for_mutex);
    kill(waiter, SIGSTOP);
    waitpid(waiter, NULL, WUNTRACED);
    assert_cause(scene_look(scene, waiter), WAIT_STOPPED, "", 0);
    kill(waiter, SIGCONT);
    assert_cause(scene_look(scene, waiter), WAIT_LOCK, at("mutex", &mutex), board->holder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scene_test(every_kind_of_mutex_names_its_owner),
        scene_test(a_mutex_is_followed_as_it_changes_hands),
        scene_test(an_owner_that_has_exited_is_no_holder),
        scene_test(a_shared_mutex_names_the_other_process),
        scene_test(an_owner_in_another_pid_namespace_gets_our_number),
        scene_test(an_rwlock_has_one_name_and_only_a_writer_holds_it),
        scene_test(a_stream_lock_names_its_owner),
        scene_test(a_join_names_the_thread),
        scene_test(a_join_on_another_field_names_the_thread),
        scene_test(a_condition_is_one_variable_and_has_no_holder),
        scene_test(a_semaphore_has_no_holder),
        scene_test(a_futex_of_another_library_gets_no_holder),
        scene_test(a_timed_wait_is_still_known_after_a_stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
