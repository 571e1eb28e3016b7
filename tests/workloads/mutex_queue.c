/* Four threads queue on a mutex whose holder sleeps or syncs, beside 100 idle ones. With "chain", the holder
 * itself waits for a second mutex, whose holder sleeps. */
#include "tests/workloads/workload.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t archive_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t pool_changed = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t archive_taken;
static void (*while_locked)(void);

FRAME static void throttle(void)
{
    usleep(20 * 1000);
}

FRAME static void flush_journal(void)
{
    static char block[64 * 1024];
    int fd = open("journal", O_WRONLY | O_CREAT, 0600);
    CHECK(write(fd, block, sizeof block) > 0 && fsync(fd) == 0);
    close(fd);
}

FRAME static void consult_archive(void)
{
    pthread_mutex_lock(&archive_lock);
}

FRAME static void *compact_archive(void *unused)
{
    pthread_mutex_lock(&archive_lock);
    pthread_barrier_wait(&archive_taken);
    sleep(1000);
    return unused;
}

FRAME static void *post_entries(void *unused)
{
    for (;;) {
        pthread_mutex_lock(&ledger_lock); /* mark: queue */
        while_locked();
        pthread_mutex_unlock(&ledger_lock);
    }
    return unused;
}

FRAME static void *pool_thread(void *unused)
{
    pthread_mutex_lock(&pool_lock);
    for (;;)
        pthread_cond_wait(&pool_changed, &pool_lock);
    return unused;
}

static void start(int count, void *(*function)(void *))
{
    for (pthread_t thread; count > 0; count--)
        CHECK(pthread_create(&thread, NULL, function, NULL) == 0);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    while_locked = strcmp(argv[1], "sync") == 0 ? flush_journal : throttle;
    if (strcmp(argv[1], "chain") == 0) {
        while_locked = consult_archive;
        pthread_barrier_init(&archive_taken, NULL, 2);
        start(1, compact_archive);
        pthread_barrier_wait(&archive_taken);
    }
    start(100, pool_thread);
    start(4, post_entries);
    announce_ready();
    await_input();
}
