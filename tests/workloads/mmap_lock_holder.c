/* Needs a file on FUSE with direct I/O, whose server stops before the first byte on standard input. At that
 * byte a thread faults, which leaves a page locked. At the second, an mmap waits for that page with the mmap
 * lock held. */
#include "tests/workloads/workload.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>

static int file;
static pthread_barrier_t started;

FRAME static void *map_file(void)
{
    void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, file, 0);
    CHECK(page != MAP_FAILED);
    return page;
}

FRAME static void *fault(void *page)
{
    pthread_barrier_wait(&started);
    (void)*(volatile char *)page;
    return NULL;
}

FRAME static void *hold_lock(void *unused)
{
    (void)unused;
    pthread_barrier_wait(&started);
    await_input();
    return map_file();
}

int main(int argc, char **argv)
{
    file = open(argv[argc - 1], O_RDONLY);
    pthread_t thread;
    pthread_barrier_init(&started, NULL, 3);
    CHECK(pthread_create(&thread, NULL, fault, map_file()) == 0);
    CHECK(pthread_create(&thread, NULL, hold_lock, NULL) == 0);
    announce_ready();
    await_input();
    pthread_barrier_wait(&started);
    for (;;)
        pause();
}
