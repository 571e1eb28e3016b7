/* Waits for locks that their calls do not give away. The argument chooses one. */
#include "tests/workloads/workload.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t journal_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t table_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t row_freed = PTHREAD_COND_INITIALIZER;
static pthread_cond_t timer_due = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t step;

static void *lock_journal(void *unused)
{
    pthread_mutex_lock(&journal_lock);
    return unused;
}

static void *hold_journal_over_fork(void *unused)
{
    lock_journal(NULL);
    pthread_barrier_wait(&step);
    pthread_barrier_wait(&step);
    pthread_mutex_unlock(&journal_lock);
    pause();
    return unused;
}

static void announce(void)
{
    printf("%d\n", getpid());
    fflush(stdout);
}

static void fork_while_locked(void)
{
    pthread_t thread;
    pthread_barrier_init(&step, NULL, 2);
    pthread_create(&thread, NULL, hold_journal_over_fork, NULL);
    pthread_barrier_wait(&step);
    if (fork() == 0) {
        announce();
        lock_journal(NULL);
    }
    pthread_barrier_wait(&step);
    wait(NULL);
}

static void outlive_owner(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, lock_journal, NULL);
    pthread_join(thread, NULL);
    announce();
    lock_journal(NULL);
}

static FRAME void row_lock_wait(void)
{
    pthread_mutex_lock(&table_mutex);
    for (;;)
        pthread_cond_wait(&row_freed, &table_mutex);
}

static void *lock_wait_timeout_thread(void *unused)
{
    pthread_mutex_lock(&table_mutex);
    while (pthread_cond_wait(&timer_due, &table_mutex) == 0) {
    }
    return unused;
}

static void wait_for_row(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, lock_wait_timeout_thread, NULL);
    announce();
    row_lock_wait();
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "fork") == 0)
        fork_while_locked();
    else if (argc == 2 && strcmp(argv[1], "exit") == 0)
        outlive_owner();
    else
        wait_for_row();
}
