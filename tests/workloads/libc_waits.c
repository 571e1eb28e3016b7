/* Waits in the C library in the way that its argument names. */
#include "tests/workloads/workload.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>

static pthread_mutex_t state_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_job = PTHREAD_COND_INITIALIZER;

static pthread_t start(void *(*function)(void *))
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, function, NULL) == 0);
    return thread;
}

static void print_tid(void)
{
    dprintf(STDOUT_FILENO, "%ld\n", syscall(SYS_gettid));
}

FRAME static void *save_state(void *unused)
{
    print_tid();
    pthread_mutex_lock(&state_lock);
    return unused;
}

/* A deadlock, whose two members print their TIDs. */
FRAME static void join_while_locked(void)
{
    pthread_mutex_lock(&state_lock);
    print_tid();
    pthread_join(start(save_state), NULL);
}

FRAME static void *await_job(void *unused)
{
    pthread_mutex_lock(&state_lock);
    pthread_cond_wait(&has_job, &state_lock);
    return unused;
}

FRAME static void *read_zeros(void *unused)
{
    static char buffer[4 * 1024 * 1024];
    for (int fd = open("/dev/zero", O_RDONLY); read(fd, buffer, sizeof buffer) > 0;)
        for (volatile int i = 0; i < 5000; i = i + 1) {
        }
    return unused;
}

FRAME static void *wait_at_barrier(void *unused)
{
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_barrier_wait(&barrier);
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    if (strcmp(argv[1], "join") == 0)
        join_while_locked();
    else if (strcmp(argv[1], "zeros") == 0)
        start(read_zeros);
    else if (strcmp(argv[1], "barrier") == 0)
        start(wait_at_barrier);
    else
        for (int i = 0; i < 3; i++)
            start(await_job);
    announce_ready();
    await_input();
}
