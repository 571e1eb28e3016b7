/* Computes under 500 frames, so that each of its samples is large. */
#include "tests/workloads/workload.h"

FRAME static void descend(int depth)
{
    if (depth > 0) {
        descend(depth - 1);
        return;
    }
    announce_ready();
    spin_ns(UINT64_C(600000000000));
}

int main(void)
{
    descend(500);
    return 0;
}
