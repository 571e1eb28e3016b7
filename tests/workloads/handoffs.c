/* Waits that have no holder, each ended in its own way.
 *
 *     handoffs queue     a producer that mostly rests wakes four consumers
 *     handoffs turns     four threads queue on a condition for a turn, in which each sleeps
 *     handoffs timeout   a wait times out again and again, while another thread computes on the same CPU
 *     handoffs outside   a child posts a semaphore; its PID is printed after "ready" */
#include "tests/workloads/threads.h"

#include <semaphore.h>
#include <string.h>
#include <sys/mman.h>

enum {
    STEP_US = 20 * 1000
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static unsigned jobs, next_ticket, now_serving;

static FRAME void *produce(void *unused)
{
    for (;;) {
        usleep(STEP_US);
        pthread_mutex_lock(&mutex);
        jobs++;
        pthread_mutex_unlock(&mutex);
        pthread_cond_signal(&changed); /* line: signal */
    }
    return unused;
}

static FRAME void *consume(void *unused)
{
    pthread_mutex_lock(&mutex);
    for (;; jobs--)
        while (jobs == 0)
            pthread_cond_wait(&changed, &mutex);
    return unused;
}

static FRAME void acquire_turn(void)
{
    pthread_mutex_lock(&mutex);
    for (unsigned ticket = next_ticket++; ticket != now_serving;)
        pthread_cond_wait(&changed, &mutex);
    pthread_mutex_unlock(&mutex);
}

static FRAME void use_turn(void)
{
    usleep(STEP_US);
}

static FRAME void pass_turn(void)
{
    pthread_mutex_lock(&mutex);
    now_serving++;
    pthread_mutex_unlock(&mutex);
    pthread_cond_broadcast(&changed);
}

static FRAME void *take_turns(void *unused)
{
    for (;;) {
        acquire_turn();
        use_turn();
        pass_turn();
    }
    return unused;
}

static FRAME void *time_out(void *unused)
{
    pthread_mutex_lock(&mutex);
    for (;;) {
        uint64_t end_ns = now_ns() + STEP_US * UINT64_C(1000);
        struct timespec end = {.tv_sec = (time_t)(end_ns / 1000000000),
                               .tv_nsec = (long)(end_ns % 1000000000)};
        pthread_cond_clockwait(&changed, &mutex, CLOCK_MONOTONIC, &end);
    }
    return unused;
}

static FRAME void *compute(void *unused)
{
    for (;;)
        spin_ns(1000000);
    return unused;
}

static FRAME void *await_posts(void *semaphore)
{
    for (;;)
        sem_wait(semaphore);
    return NULL;
}

static FRAME void post_from_outside(sem_t *semaphore)
{
    for (;;) {
        usleep(STEP_US);
        sem_post(semaphore);
    }
}

static pid_t start_outsider(void)
{
    sem_t *semaphore =
        mmap(NULL, sizeof *semaphore, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(semaphore != MAP_FAILED && sem_init(semaphore, 1, 0) == 0);
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0)
        post_from_outside(semaphore);
    start_thread(await_posts, semaphore);
    return child;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    if (strcmp(argv[1], "queue") == 0) {
        for (int i = 0; i < 4; i++)
            start_thread(consume, NULL);
        pthread_setname_np(start_thread(produce, NULL), "producer");
    }
    for (int i = 0; i < 4 && strcmp(argv[1], "turns") == 0; i++)
        start_thread(take_turns, NULL);
    if (strcmp(argv[1], "timeout") == 0) {
        start_thread(time_out, NULL);
        start_thread(compute, NULL);
    }
    pid_t child = strcmp(argv[1], "outside") == 0 ? start_outsider() : 0;
    announce_ready();
    printf("%d\n", child);
    fflush(stdout);
    pthread_exit(NULL);
}
