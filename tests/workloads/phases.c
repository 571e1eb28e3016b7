/* Goes round four phases, times each, and prints the seconds as JSON.
 *
 *     phases SECONDS UNIT_US [PERIOD_US]
 *
 * With a period, the sleep lasts until the next multiple of it, so that the rounds keep step with a timer. */
#include "tests/workloads/workload.h"

#include <fcntl.h>
#include <pthread.h>

enum {
    COMPUTE,
    READ_PIPE,
    SYNC_FILE,
    SLEEP,
    PHASE_COUNT
};

static uint64_t unit_ns;
static uint64_t period_ns;
static int requests[2];
static int replies[2];
static int file;

static struct timespec as_timespec(uint64_t ns)
{
    return (struct timespec){.tv_sec = ns / 1000000000, .tv_nsec = ns % 1000000000};
}

static void *reply_slowly(void *unused)
{
    struct timespec delay = as_timespec(unit_ns);
    for (char byte; read(requests[0], &byte, 1) == 1;) {
        nanosleep(&delay, NULL);
        CHECK(write(replies[1], &byte, 1) == 1);
    }
    return unused;
}

static FRAME void phase_compute(void)
{
    spin_ns(2 * unit_ns);
}

static FRAME void phase_read_pipe(void)
{
    char byte = 0;
    CHECK(write(requests[1], &byte, 1) == 1 && read(replies[0], &byte, 1) == 1);
}

static FRAME void phase_sync_file(void)
{
    CHECK(pwrite(file, "x", 1, 0) == 1 && fdatasync(file) == 0);
}

static FRAME void phase_sleep(void)
{
    struct timespec wake =
        as_timespec(period_ns ? (now_ns() / period_ns + 1) * period_ns : now_ns() + unit_ns);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &wake, NULL);
}

int main(int argc, char **argv)
{
    static void (*const phases[])(void) = {phase_compute, phase_read_pipe, phase_sync_file, phase_sleep};
    CHECK(argc >= 3);
    unit_ns = strtoull(argv[2], NULL, 10) * 1000;
    period_ns = argc > 3 ? strtoull(argv[3], NULL, 10) * 1000 : 0;
    file = open("phases.log", O_WRONLY | O_CREAT, 0600);
    pthread_t replier;
    CHECK(file >= 0 && pipe(requests) == 0 && pipe(replies) == 0);
    CHECK(pthread_create(&replier, NULL, reply_slowly, NULL) == 0);

    double seconds[PHASE_COUNT] = {0};
    uint64_t mark_ns = now_ns();
    for (uint64_t end_ns = mark_ns + (uint64_t)(strtod(argv[1], NULL) * 1e9); mark_ns < end_ns;) {
        for (int phase = 0; phase < PHASE_COUNT; phase++) {
            phases[phase]();
            uint64_t began_ns = mark_ns;
            mark_ns = now_ns();
            seconds[phase] += (double)(mark_ns - began_ns) / 1e9;
        }
    }
    printf("{\"phase_compute\": %f, \"phase_read_pipe\": %f, \"phase_sync_file\": %f, \"phase_sleep\": %f}\n",
           seconds[COMPUTE], seconds[READ_PIPE], seconds[SYNC_FILE], seconds[SLEEP]);
    return 0;
}
