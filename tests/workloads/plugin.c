/* A library whose function, named by -DWAIT=NAME, blocks on standard input. */
#include "tests/workloads/workload.h"

#ifndef WAIT
#define WAIT plugin_wait
#endif

void WAIT(void);
void plugin_run(void);

FRAME void WAIT(void)
{
    announce_ready();
    await_input();
}

void plugin_run(void)
{
    WAIT();
}
