/* Waits at several call sites, and counts and times its own waits.
 *
 * Usage: counted_waits ROUNDS THREAD...
 * A THREAD is up to four steps, as in "100x200,1x5000": 100 sleeps of 200 us, then one of 5 ms. Each step has
 * a function of its own, site_0 to site_15. Prints "FUNCTION COUNT LONGEST_NS" for each. */
#include "workload.h"

#include <pthread.h>
#include <string.h>

enum {
    MAX_THREADS = 4,
    STEPS = 4,
};

typedef struct {
    long times;
    long length_us;
    long count;
    uint64_t longest_ns;
} Step;

#define SITE(number)                                                                                         \
    FRAME static void site_##number(Step *step)                                                              \
    {                                                                                                        \
        uint64_t began_ns = now_ns();                                                                        \
        usleep(step->length_us);                                                                             \
        uint64_t length_ns = now_ns() - began_ns;                                                            \
        step->longest_ns = length_ns > step->longest_ns ? length_ns : step->longest_ns;                      \
        step->count++;                                                                                       \
    }
#define SITES(EACH)                                                                                          \
    EACH(0)                                                                                                  \
    EACH(1)                                                                                                  \
    EACH(2)                                                                                                  \
    EACH(3)                                                                                                  \
    EACH(4) EACH(5) EACH(6) EACH(7) EACH(8) EACH(9) EACH(10) EACH(11) EACH(12) EACH(13) EACH(14) EACH(15)
#define ADDRESS(number) site_##number,

SITES(SITE)

static void (*const sites[])(Step *) = {SITES(ADDRESS)};
static Step steps[MAX_THREADS * STEPS];
static long rounds;

static void *take_steps(void *first)
{
    for (long round = 0; round < rounds; round++)
        for (Step *step = first; step < (Step *)first + STEPS; step++)
            for (long i = 0; i < step->times; i++)
                sites[step - steps](step);
    return NULL;
}

int main(int argc, char **argv)
{
    int count = argc - 2;
    CHECK(count > 0 && count <= MAX_THREADS);
    rounds = atol(argv[1]);
    pthread_t threads[MAX_THREADS];
    for (int i = 0; i < count; i++) {
        Step *first = &steps[i * STEPS], *step = first;
        for (char *text; step < first + STEPS && (text = strsep(&argv[2 + i], ",")); step++)
            CHECK(sscanf(text, "%ldx%ld", &step->times, &step->length_us) == 2);
        CHECK(pthread_create(&threads[i], NULL, take_steps, first) == 0);
    }
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < count * STEPS; i++)
        if (steps[i].count)
            printf("site_%d %ld %llu\n", i, steps[i].count, (unsigned long long)steps[i].longest_ns);
}
