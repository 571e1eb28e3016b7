/* Reads a mapped file whose pages are never in memory. */
#include "tests/workloads/workload.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

enum {
    SIZE = 4 << 20,
    STRIDE = 4096,
};

FRAME static void scan_table(int fd)
{
    CHECK(posix_fadvise(fd, 0, SIZE, POSIX_FADV_DONTNEED) == 0);
    static volatile char *table;
    table = table ? table : mmap(NULL, SIZE, PROT_READ, MAP_SHARED, fd, 0);
    CHECK(table != MAP_FAILED && madvise((char *)table, SIZE, MADV_RANDOM) == 0);
    for (size_t i = 0; i < SIZE; i += STRIDE)
        CHECK(table[i] == 1);
    CHECK(madvise((char *)table, SIZE, MADV_DONTNEED) == 0);
}

int main(void)
{
    static char bytes[SIZE];
    memset(bytes, 1, sizeof bytes);
    int fd = open("table.bin", O_RDWR | O_CREAT, 0600);
    CHECK(write(fd, bytes, SIZE) == SIZE && fsync(fd) == 0);
    announce_ready();
    for (;;)
        scan_table(fd);
}
