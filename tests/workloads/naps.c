/* Sleeps at one call site: `naps COUNT MICROSECONDS ...`, for each such pair in turn. */
#include "tests/workloads/workload.h"

static FRAME void nap(long us)
{
    CHECK(usleep((useconds_t)us) == 0);
}

int main(int argc, char **argv)
{
    CHECK(argc % 2 == 1);
    for (int i = 1; i < argc; i += 2)
        for (long left = strtol(argv[i], NULL, 10); left > 0; left--)
            nap(strtol(argv[i + 1], NULL, 10));
    return 0;
}
