/* Makes a known number of calls to `counted`, each of which calls getppid and read once. The argument is:
 *
 *   family  four threads, a fifth born later, a child, a grandchild and an exec make ROUND calls each
 *   churn   it starts threads and children all the time; those alive at the input call, and it prints how
 * many relay   children take turns on one CPU with their own: 2 * RELAYS * RELAY_LEGS calls round   ROUND
 * calls steady  calls without end
 *
 * The first three wait for a byte of input before they call. */
#include "tests/workloads/workload.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum {
    ROUND = 1000,
    EARLY_THREADS = 4,
    RELAYS = 10,
    RELAY_LEGS = 10,
    SPAWNERS = 3,
    MAX_WAITERS = 200, /* of each spawner */
};

static int empty_file;

FRAME void counted(void)
{
    char byte;
    getppid();
    CHECK(read(empty_file, &byte, 1) == 0);
}

FRAME void often(void)
{
    counted();
}

FRAME void seldom(void)
{
    counted();
}

FRAME void play_round(void)
{
    for (int i = 0; i < ROUND; i++)
        (i % 4 ? often : seldom)();
}

static void *play_after(void *barrier)
{
    if (barrier)
        pthread_barrier_wait(barrier);
    play_round();
    return NULL;
}

static void in_child(void (*work)(void))
{
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        work();
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void play_after_exec(void)
{
    CHECK(execl("/proc/self/exe", "known_calls", "round", NULL) == 0);
}

static void play_with_children(void)
{
    play_round();
    in_child(play_round);
    in_child(play_after_exec);
}

static void family(void)
{
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, EARLY_THREADS + 1);
    pthread_t threads[EARLY_THREADS + 1];
    for (int i = 0; i < EARLY_THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, play_after, &start) == 0);
    announce_ready();
    await_input();
    pthread_barrier_wait(&start);
    CHECK(pthread_create(&threads[EARLY_THREADS], NULL, play_after, NULL) == 0);
    for (int i = 0; i <= EARLY_THREADS; i++)
        pthread_join(threads[i], NULL);
    in_child(play_with_children);
}

/* When one task follows another on a CPU, the kernel may swap their inherited events. */
static void run_relay(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    for (int i = 0; i < RELAY_LEGS; i++) {
        in_child(counted);
        counted();
    }
}

static void relay(void)
{
    announce_ready();
    await_input();
    for (int i = 0; i < RELAYS; i++)
        in_child(run_relay);
}

typedef struct {
    atomic_bool is_time;
    atomic_int calls;
} Signal;

/* It waits for the signal only so long, so that its place goes to a new one. */
static void *wait_a_while(void *shared)
{
    Signal *signal = shared;
    usleep(50000);
    if (signal->is_time) {
        counted();
        signal->calls++;
    }
    return NULL;
}

static void *spawn_threads(void *shared)
{
    pthread_t waiters[MAX_WAITERS];
    int born = 0;
    for (; born == 0 || !((Signal *)shared)->is_time; born++) {
        if (born >= MAX_WAITERS)
            pthread_join(waiters[born % MAX_WAITERS], NULL);
        CHECK(pthread_create(&waiters[born % MAX_WAITERS], NULL, wait_a_while, shared) == 0);
        usleep(2000);
    }
    for (int i = 0; i < born && i < MAX_WAITERS; i++)
        pthread_join(waiters[i], NULL);
    return NULL;
}

static void *spawn_children(void *shared)
{
    while (!((Signal *)shared)->is_time) {
        pid_t child = fork();
        CHECK(child >= 0);
        if (child == 0)
            _exit(wait_a_while(shared) != NULL);
        usleep(5000);
        while (waitpid(-1, NULL, WNOHANG) > 0) {
        }
    }
    while (wait(NULL) > 0) {
    }
    return NULL;
}

static void churn(void)
{
    Signal *signal = mmap(NULL, sizeof *signal, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(signal != MAP_FAILED);
    pthread_t spawners[SPAWNERS];
    for (int i = 0; i < SPAWNERS; i++)
        CHECK(pthread_create(&spawners[i], NULL, i == 0 ? spawn_children : spawn_threads, signal) == 0);
    announce_ready();
    await_input();
    signal->is_time = true;
    for (int i = 0; i < SPAWNERS; i++)
        pthread_join(spawners[i], NULL);
    printf("%d\n", signal->calls);
}

static void steady(void)
{
    announce_ready();
    for (;; usleep(1000))
        counted();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {
        {"family", family}, {"churn", churn}, {"relay", relay}, {"steady", steady}, {"round", play_round},
    };
    empty_file = open("/dev/null", O_RDONLY);
    for (size_t i = 0; argc == 2 && i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(argv[1], modes[i].name) == 0) {
            modes[i].run();
            return 0;
        }
    }
    return 2;
}
