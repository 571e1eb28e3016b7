/* One thread blocks and another computes, each at the end of a known chain of calls. Two builds can be told
 * apart by -DBLOCK=NAME. */
#include "tests/workloads/workload.h"

#include <pthread.h>

#ifndef BLOCK
#define BLOCK block
#endif

static volatile uint64_t sink;

FRAME void BLOCK(void);
FRAME void exported_before(void);

FRAME void BLOCK(void)
{
    announce_ready();
    await_input(); /* line: block */
}

__attribute__((always_inline)) static inline void inlined(void)
{
    BLOCK(); /* line: inlined */
}

FRAME void exported_before(void)
{
    sink = 1;
}

FRAME static void hidden(void)
{
    inlined(); /* line: hidden */
    sink = 2;
}

FRAME static void compute(void)
{
    for (int i = 0; i < 100000; i++)
        sink += (uint64_t)i;
}

FRAME static void *worker(void *unused)
{
    while (sink != 3)
        compute();
    return unused;
}

/* With an argument, it only blocks. */
int main(int argc, __attribute__((unused)) char **argv)
{
    pthread_t thread;
    if (argc == 1)
        CHECK(pthread_create(&thread, NULL, worker, NULL) == 0);
    hidden(); /* line: main */
    return 0;
}
