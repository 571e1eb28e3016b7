/* Rounds of computing and waiting, for diff: `regression ROUNDS`. Built with -DREGRESSED, it also sleeps. */
#include "tests/workloads/workload.h"

#include <poll.h>
#include <pthread.h>

static FRAME void compute(void)
{
    spin_ns(10000000);
}

static FRAME void await_reply(void)
{
    poll(NULL, 0, 15);
}

#ifdef REGRESSED
static FRAME void back_off(void)
{
    usleep(15000);
}
#endif

static FRAME void *serve(void *rounds)
{
    for (long i = 0; i < *(long *)rounds; i++) {
        compute();
        await_reply();
#ifdef REGRESSED
        back_off();
#endif
    }
    return NULL;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    long rounds = strtol(argv[1], NULL, 10);
    pthread_t server;
    CHECK(pthread_create(&server, NULL, serve, &rounds) == 0);
    announce_ready();
    CHECK(pthread_join(server, NULL) == 0);
    return 0;
}
