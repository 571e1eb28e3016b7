/* A service that runs into a CPU quota: two threads compute, and eight work in bursts between naps. A worker
 * that has just had more than its share goes to sleep without leaving its runqueue. */
#include "tests/workloads/threads.h"

enum {
    WORKERS = 8,
    SPINNERS = 2,
};

static uint64_t cpu_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (uint64_t)used.tv_sec * 1000000000 + (uint64_t)used.tv_nsec;
}

FRAME static void burn(uint64_t duration_ns)
{
    for (uint64_t end_ns = cpu_ns() + duration_ns; cpu_ns() < end_ns;)
        for (volatile int i = 0; i < 20000; i = i + 1) {
        }
}

FRAME static void nap(unsigned duration_ms)
{
    usleep(duration_ms * 1000);
}

FRAME static void *serve(void *number)
{
    for (unsigned seed = (unsigned)(uintptr_t)number;;) {
        burn(100000 * (5 + (uint64_t)rand_r(&seed) % 35));
        nap(50 + (unsigned)rand_r(&seed) % 100);
    }
}

FRAME static void *spin(void *unused)
{
    for (;;)
        burn(1000000000);
    return unused;
}

int main(void)
{
    for (uintptr_t i = 0; i < WORKERS + SPINNERS; i++)
        start_thread(i < WORKERS ? serve : spin, (void *)i);
    announce_ready();
    await_input();
}
