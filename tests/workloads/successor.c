/* A second program, for lifecycles.c to exec. */
#include "tests/workloads/workload.h"

static FRAME void after_exec(void)
{
    spin_ns(300 * 1000 * 1000);
}

int main(void)
{
    after_exec();
    return 0;
}
