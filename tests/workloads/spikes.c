/* A program that is quick but for two spikes, whose start and length it prints. Usage: spikes SHAPE SPIKE_MS
 * With a SPIKE_MS of 0 it has none. It begins when it is sent a byte, and ends at the next. */
#include "tests/workloads/workload.h"

#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>

#define MS UINT64_C(1000000)

enum {
    ROUNDS = 60,
    ROUND_MS = 20,
};

static uint64_t spike_ns;
static sem_t lock_wanted, lock_taken;

static int is_spike(int round)
{
    return spike_ns && (round == ROUNDS / 2 || round == 3 * ROUNDS / 4);
}

static void tell(int round, uint64_t begin_ns)
{
    uint64_t length_ns = now_ns() - begin_ns;
    struct timespec end;
    clock_gettime(CLOCK_REALTIME, &end);
    if (is_spike(round))
        printf("%.6f %.6f\n", (double)end.tv_sec + ((double)end.tv_nsec - (double)length_ns) / 1e9,
               (double)length_ns / 1e9);
}

FRAME static void call_backend(uint64_t ns)
{
    usleep(ns / 1000);
}

FRAME static void run_calls(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t begin_ns = now_ns();
        call_backend(is_spike(round) ? spike_ns : ROUND_MS * MS);
        tell(round, begin_ns);
    }
}

FRAME static void *rotate_log(void *unused)
{
    int fd = open("log", O_RDWR | O_CREAT, 0600);
    while (sem_wait(&lock_wanted) == 0) {
        CHECK(flock(fd, LOCK_EX) == 0);
        sem_post(&lock_taken);
        spin_ns(spike_ns);
        CHECK(flock(fd, LOCK_UN) == 0);
    }
    return unused;
}

FRAME static void append_log(int fd)
{
    CHECK(flock(fd, LOCK_EX) == 0 && flock(fd, LOCK_UN) == 0);
}

FRAME static void run_appends(void)
{
    pthread_t thread;
    CHECK(sem_init(&lock_wanted, 0, 0) == 0 && sem_init(&lock_taken, 0, 0) == 0);
    CHECK(pthread_create(&thread, NULL, rotate_log, NULL) == 0);
    int fd = open("log", O_RDWR | O_CREAT, 0600);
    for (int round = 0; round < ROUNDS; round++) {
        call_backend(ROUND_MS * MS);
        if (is_spike(round))
            CHECK(sem_post(&lock_wanted) == 0 && sem_wait(&lock_taken) == 0);
        uint64_t begin_ns = now_ns();
        append_log(fd);
        tell(round, begin_ns);
    }
}

FRAME static void handle_event(uint64_t ns)
{
    spin_ns(ns);
}

FRAME static void run_loop(void)
{
    int poller = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, eventfd(0, 0), &event) == 0);
    for (int round = 0; round < ROUNDS; round++) {
        epoll_wait(poller, &event, 1, ROUND_MS);
        uint64_t begin_ns = now_ns();
        handle_event(is_spike(round) ? spike_ns : MS);
        tell(round, begin_ns);
    }
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    spike_ns = strtoull(argv[2], NULL, 10) * MS;
    announce_ready();
    await_input();
    if (strcmp(argv[1], "call") == 0)
        run_calls();
    else if (strcmp(argv[1], "lock") == 0)
        run_appends();
    else
        run_loop();
    puts("done");
    fflush(stdout);
    await_input();
    return 0;
}
