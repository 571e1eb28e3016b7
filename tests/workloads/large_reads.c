/* large_reads getrandom|DEVICE KIB COMPUTE_MS ROUNDS: takes turns at reading and computing. Its status is 1
 * if a read was short, which alone none is. */
#include "tests/workloads/workload.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>

FRAME static void compute(uint64_t duration_ms)
{
    spin_ns(duration_ms * 1000000);
}

int main(int argc, char **argv)
{
    CHECK(argc == 5);
    static char buffer[16 << 20];
    size_t size = strtoul(argv[2], NULL, 10) << 10;
    int device = strcmp(argv[1], "getrandom") == 0 ? -1 : open(argv[1], O_RDONLY);
    for (long rounds = strtol(argv[4], NULL, 10); rounds > 0; rounds--) {
        if ((device < 0 ? syscall(SYS_getrandom, buffer, size, 0) : read(device, buffer, size)) != (long)size)
            return 1;
        compute(strtoul(argv[3], NULL, 10));
    }
    return 0;
}
