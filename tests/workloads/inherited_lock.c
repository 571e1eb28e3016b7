/* Forks while another thread holds a mutex. That thread then lets go, but the child's copy stays locked. */
#include "tests/workloads/threads.h"

#include <sys/wait.h>

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t step;

FRAME static void *refresh_cache(void *unused)
{
    pthread_mutex_lock(&cache_lock);
    pthread_barrier_wait(&step);
    pthread_barrier_wait(&step);
    pthread_mutex_unlock(&cache_lock);
    announce_ready();
    sleep(1000);
    return unused;
}

FRAME static void read_cache(void)
{
    pthread_mutex_lock(&cache_lock);
}

int main(void)
{
    pthread_barrier_init(&step, NULL, 2);
    start_thread(refresh_cache, NULL);
    pthread_barrier_wait(&step);
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        read_cache();
        return 0;
    }
    pthread_barrier_wait(&step);
    waitpid(child, NULL, 0);
}
