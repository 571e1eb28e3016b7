/* Causes known numbers of page faults and context switches in known functions.
 * Usage: fresh_memory SCENARIO [NUMBER]. It says "ready", waits for a byte, acts, says "done" and waits
 * again. */
#include "tests/workloads/workload.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum {
    BURST_PAGES = 4000,
    TRICKLE_PAGES = 200,
    STEP_PAGES = 20,
    MAX_THREADS = 2000,
};

/* One fault for each page, in the calling function itself. */
__attribute__((always_inline)) static inline void touch(long pages, uint64_t pause_ns)
{
    long page_size = sysconf(_SC_PAGESIZE);
    volatile char *memory =
        mmap(NULL, pages * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED);
    madvise((char *)memory, pages * page_size, MADV_NOHUGEPAGE);
    for (long page = 0; page < pages; page++) {
        memory[page * page_size] = 1;
        if (pause_ns)
            spin_ns(pause_ns);
    }
    munmap((char *)memory, pages * page_size);
}

static FRAME void burst(long pages)
{
    touch(pages, 0);
}

static FRAME void trickle(long pages)
{
    touch(pages, 100000);
}

static FRAME void compute(long ms)
{
    spin_ns(ms * 1000000);
}

static FRAME void nap(long times)
{
    while (times-- > 0)
        usleep(2000);
}

static void alternate(long rounds)
{
    while (rounds-- > 0) {
        burst(BURST_PAGES);
        trickle(TRICKLE_PAGES);
    }
}

static void *work(void *barrier)
{
    pthread_setname_np(pthread_self(), "worker");
    if (barrier)
        pthread_barrier_wait(barrier);
    burst(TRICKLE_PAGES);
    return NULL;
}

static void start_threads(long count)
{
    while (count-- > 0) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
    }
}

static void start_children(long count)
{
    while (count-- > 0) {
        if (fork() == 0) {
            execl("/proc/self/exe", "child", "child", NULL);
            _exit(1);
        }
        CHECK(wait(NULL) > 0);
    }
}

static FRAME void early_step(void)
{
    touch(STEP_PAGES, 0);
}

static FRAME void middle_step(void)
{
    touch(STEP_PAGES, 0);
}

static FRAME void late_step(void)
{
    touch(STEP_PAGES, 0);
}

static void start_twins(long count)
{
    while (count-- > 0) {
        if (fork() == 0) {
            burst(3L * STEP_PAGES);
            early_step();
            middle_step();
            late_step();
            _exit(0);
        }
        CHECK(wait(NULL) > 0);
    }
}

/* Its threads are there before anyone attaches. */
static void run_crowd(long count)
{
    static pthread_t threads[MAX_THREADS];
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, count + 1);
    for (long i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], NULL, work, &barrier) == 0);
    announce_ready();
    await_input();
    pthread_barrier_wait(&barrier);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*act)(long number);
    } scenarios[] = {{"burst", burst},
                     {"trickle", trickle},
                     {"compute", compute},
                     {"nap", nap},
                     {"alternate", alternate},
                     {"threads", start_threads},
                     {"children", start_children},
                     {"twins", start_twins},
                     {"crowd", run_crowd}};
    if (argc < 3) {
        burst(TRICKLE_PAGES);
        return 0;
    }
    if (strcmp(argv[1], "crowd") != 0) {
        announce_ready();
        await_input();
    }
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(argv[1], scenarios[i].name) == 0)
            scenarios[i].act(strtol(argv[2], NULL, 10));
    puts("done");
    fflush(stdout);
    await_input();
    return 0;
}
