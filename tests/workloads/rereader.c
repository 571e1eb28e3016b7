/* Reads the start of a device over and over, past any cache, and so computes mostly in the kernel. */
#include "tests/workloads/workload.h"

#include <fcntl.h>

enum {
    SIZE = 256 * 1024
};

FRAME static void reread(int fd, void *buffer)
{
    CHECK(pread(fd, buffer, SIZE, 0) > 0);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    int fd = open(argv[1], O_RDONLY);
    void *buffer = aligned_alloc(SIZE, SIZE);
    CHECK(fd >= 0 && buffer);
    fcntl(fd, F_SETFL, O_DIRECT); /* refused by a device that has no cache */
    announce_ready();
    for (;;)
        reread(fd, buffer);
}
