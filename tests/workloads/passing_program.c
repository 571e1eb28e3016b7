/* A program or library of 4 MB, which waits for a byte on standard input. */
#include "tests/workloads/workload.h"

__attribute__((used)) static const char ballast[4 << 20] = {1};

void plugin_run(void);

FRAME void plugin_run(void)
{
    announce_ready();
    await_input();
}

int main(void)
{
    plugin_run();
    return 0;
}
