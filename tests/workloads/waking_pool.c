/* A pool whose threads each take a long nap and a short one in turn, of 10 to 100 ms, and time them.
 * At the end of its input it prints the seconds as JSON.
 *
 *     waking_pool THREADS */
#include "tests/workloads/threads.h"

#include <stdatomic.h>

static _Atomic uint64_t long_ns;
static _Atomic uint64_t short_ns;

static FRAME void long_nap(unsigned *seed)
{
    uint64_t began_ns = now_ns();
    usleep(55000 + rand_r(seed) % 45000);
    long_ns += now_ns() - began_ns;
}

static FRAME void short_nap(unsigned *seed)
{
    uint64_t began_ns = now_ns();
    usleep(10000 + rand_r(seed) % 45000);
    short_ns += now_ns() - began_ns;
}

static FRAME void *work(void *number)
{
    for (unsigned seed = (unsigned)(uintptr_t)number;;) {
        long_nap(&seed);
        short_nap(&seed);
    }
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    for (uintptr_t i = strtoul(argv[1], NULL, 10); i > 0; i--)
        start_thread(work, (void *)i);
    announce_ready();
    await_input();
    printf("{\"long_nap\": %f, \"short_nap\": %f}\n", (double)long_ns / 1e9, (double)short_ns / 1e9);
    return 0;
}
