/* Sits in, and races through, the system calls that a ptrace stop disturbs and some that it does not. Once
 * its input closes, it prints what it noticed as JSON. With an argument, only the calls whose names hold it
 * run. */
#include "base/kernel_abi.h"
#include "tests/workloads/fragile_calls.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>

enum {
    RACE_US = 300,
    SIT_US = 200 * 1000
};

typedef struct {
    const FragileCall *call;
    long timeout_us;
    atomic_long rounds, interrupted, cut_short, woken;
} Caller;

static pthread_barrier_t all_started;

static long voluntary_switches(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

static FRAME void *call_for_ever(void *data)
{
    Caller *caller = data;
    const FragileCall *call = caller->call;
    Fixture fixture = {.timeout_us = caller->timeout_us};
    bool is_available = !call->prepare || call->prepare(&fixture);
    pthread_barrier_wait(&all_started);
    if (!is_available)
        return NULL;
    for (;;) {
        spin_ns(5000);
        long switches = voluntary_switches();
        long result = call->make(&fixture);
        caller->interrupted += result < 0 && errno == EINTR;
        caller->cut_short += result >= 0 && result < call->size;
        /* A call that is stopped and repaired sleeps three times, and begins its timeout anew. */
        caller->woken +=
            call->restarts_timeout && caller->timeout_us == SIT_US && voluntary_switches() > switches + 2;
        caller->rounds++;
        if (call->size > 0)
            usleep(2000);
    }
}

int main(int argc, char **argv)
{
    static Caller callers[2 * FRAGILE_CALL_COUNT];
    size_t count = 0;
    for (const FragileCall *call = fragile_calls; call < fragile_calls + FRAGILE_CALL_COUNT; call++) {
        if (argc > 1 && !strstr(call->name, argv[1]))
            continue;
        callers[count++] = (Caller){.call = call, .timeout_us = RACE_US};
        if (call->size == 0)
            callers[count++] = (Caller){.call = call, .timeout_us = SIT_US};
    }
    pthread_barrier_init(&all_started, NULL, count + 1);
    for (size_t i = 0; i < count; i++)
        pthread_setname_np(start_thread(call_for_ever, &callers[i]), callers[i].call->name);
    pthread_barrier_wait(&all_started);
    announce_ready();
    await_input();

    for (size_t i = 0; i < count; i++)
        printf(
            "%c{\"call\": \"%s\", \"rounds\": %ld, \"interrupted\": %ld, \"cut_short\": %ld, \"woken\": %ld}",
            i ? ',' : '[', callers[i].call->name, callers[i].rounds, callers[i].interrupted,
            callers[i].cut_short, callers[i].woken);
    puts("]");
    fflush(stdout);
    _exit(0);
}
