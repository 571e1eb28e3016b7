/* Works as fast as it can, by computing, or by bouncing a byte or a semaphore's post between two threads. On
 * an `r` of input it prints the rounds so far; on a `p`, the median of its 50 longest pauses since the last
 * `p`, in microseconds.
 *
 *     throughput compute|bounce|signal [SLEEPING_THREADS] */
#include "tests/workloads/threads.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>

enum {
    MAX_PAUSES = 4096,
    PAUSE_NS = 10 * 1000,
    LONGEST = 50
};

static atomic_ulong rounds;
static _Atomic uint64_t pauses_ns[MAX_PAUSES];
static atomic_uint pause_count;
static int there[2];
static int back[2];
static sem_t turns[2];

static FRAME void *compute(void *unused)
{
    for (uint64_t last_ns = now_ns();; rounds++) {
        for (volatile int i = 0; i < 500; i = i + 1) {
        }
        uint64_t pause_ns = now_ns() - last_ns;
        last_ns += pause_ns;
        if (pause_ns > PAUSE_NS)
            pauses_ns[pause_count++ % MAX_PAUSES] = pause_ns;
    }
    return unused;
}

static FRAME void *serve(void *unused)
{
    for (char byte = 0; write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1;)
        rounds++;
    return unused;
}

static FRAME void *return_serve(void *unused)
{
    for (char byte; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;) {
    }
    return unused;
}

static FRAME void *take_turns(void *own)
{
    while (sem_wait(own) == 0 && sem_post(own == turns ? &turns[1] : &turns[0]) == 0)
        rounds++;
    return NULL;
}

static FRAME void *sleep_for_ever(void *unused)
{
    for (;;)
        pause();
    return unused;
}

static int longer_first(const void *a, const void *b)
{
    return (*(const uint64_t *)a < *(const uint64_t *)b) - (*(const uint64_t *)a > *(const uint64_t *)b);
}

static double take_median_pause_us(void)
{
    static uint64_t sorted[MAX_PAUSES];
    for (int i = 0; i < MAX_PAUSES; i++)
        sorted[i] = atomic_exchange(&pauses_ns[i], 0);
    qsort(sorted, MAX_PAUSES, sizeof *sorted, longer_first);
    size_t middle = LONGEST / 2;
    return (double)sorted[middle] / 1000;
}

int main(int argc, char **argv)
{
    CHECK(argc >= 2 && pipe(there) == 0 && pipe(back) == 0);
    for (unsigned long sleepers = argc > 2 ? strtoul(argv[2], NULL, 10) : 0; sleepers > 0; sleepers--)
        start_thread(sleep_for_ever, NULL);
    if (strcmp(argv[1], "compute") == 0) {
        start_thread(compute, NULL);
    } else if (strcmp(argv[1], "signal") == 0) {
        CHECK(sem_init(&turns[0], 0, 1) == 0 && sem_init(&turns[1], 0, 0) == 0);
        start_thread(take_turns, &turns[0]);
        start_thread(take_turns, &turns[1]);
    } else {
        start_thread(serve, NULL);
        start_thread(return_serve, NULL);
    }
    announce_ready();
    for (char byte; read(STDIN_FILENO, &byte, 1) == 1;) {
        printf("%f\n", byte == 'p' ? take_median_pause_us() : (double)rounds);
        fflush(stdout);
    }
    return 0;
}
