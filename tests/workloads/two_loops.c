/* One function with a loop that computes and a loop that waits. It prints the seconds that each took. */
#include "tests/workloads/workload.h"

#define NS_PER_S 1e9

static volatile uint64_t sink;

FRAME static void work(uint64_t computing_ns, int naps)
{
    uint64_t start_ns = now_ns();
    while (now_ns() - start_ns < computing_ns) { /* computing { */
        for (uint64_t i = 0; i < 20000; i++)     /* inner { */
            sink = sink * 31 + i;                /* inner } computing } */
    }
    uint64_t middle_ns = now_ns();
    for (int i = 0; i < naps; i++) /* waiting { */
        usleep(7000);              /* waiting } */
    printf("%f %f\n", (double)(middle_ns - start_ns) / NS_PER_S, (double)(now_ns() - middle_ns) / NS_PER_S);
}

int main(void)
{
    announce_ready();
    await_input();
    work(1500000000, 200);
    fflush(stdout);
    await_input();
}
