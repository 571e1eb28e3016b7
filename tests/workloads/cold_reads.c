/* Waits for the disk in calls that do not say so. The argument is "ring", "ring-timer", "ring-empty" or
 * "fault". */
#include "tests/workloads/workload.h"

#include <fcntl.h>
#include <linux/io_uring.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum {
    PAGE = 64 * 1024,
    FILE_SIZE = 64 * PAGE,
};

typedef struct {
    int fd;
    struct io_uring_params layout;
    char *submissions;
    char *completions;
    struct io_uring_sqe *entry;
} Ring;

static void *map(int fd, size_t size, int flags, off_t offset)
{
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, offset);
    CHECK(start != MAP_FAILED);
    return start;
}

static void run_in_ring(const Ring *ring, struct io_uring_sqe request)
{
    *ring->entry = request;
    atomic_fetch_add((atomic_uint *)(ring->submissions + ring->layout.sq_off.tail), 1);
    CHECK(syscall(SYS_io_uring_enter, ring->fd, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1);
    atomic_fetch_add((atomic_uint *)(ring->completions + ring->layout.cq_off.head), 1);
}

static void sync_through_ring(int file, const char *mode)
{
    Ring ring = {0};
    ring.fd = (int)syscall(SYS_io_uring_setup, 1, &ring.layout);
    puts(ring.fd < 0 ? "refused" : "ready");
    CHECK(fflush(stdout) == 0 && ring.fd >= 0);
    ring.submissions = map(ring.fd, 1, MAP_SHARED, IORING_OFF_SQ_RING);
    ring.completions = map(ring.fd, 1, MAP_SHARED, IORING_OFF_CQ_RING);
    ring.entry = map(ring.fd, 1, MAP_SHARED, IORING_OFF_SQES);
    const struct __kernel_timespec hour = {.tv_sec = 3600};
    for (;;) {
        CHECK(pwrite(file, "x", 1, 0) == 1);
        run_in_ring(&ring, (struct io_uring_sqe){.opcode = IORING_OP_FSYNC, .fd = file});
        if (strcmp(mode, "ring") != 0)
            CHECK(puts("synced") >= 0 && fflush(stdout) == 0);
        if (strcmp(mode, "ring-empty") == 0)
            syscall(SYS_io_uring_enter, ring.fd, 0, 1, IORING_ENTER_GETEVENTS, NULL, 0);
        if (strcmp(mode, "ring-timer") == 0)
            run_in_ring(&ring, (struct io_uring_sqe){
                                   .opcode = IORING_OP_TIMEOUT, .addr = (uintptr_t)&hour, .len = 1});
    }
}

static void read_into_cold_pages(int file)
{
    int zeros = open("/dev/zero", O_RDONLY);
    puts("ready");
    CHECK(fflush(stdout) == 0 && zeros >= 0);
    for (;;) {
        posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
        char *pages = map(file, FILE_SIZE, MAP_PRIVATE, 0);
        madvise(pages, FILE_SIZE, MADV_RANDOM);
        for (size_t at = 0; at < FILE_SIZE; at += PAGE)
            CHECK(read(zeros, pages + at, 1) == 1);
        munmap(pages, FILE_SIZE);
    }
}

int main(int argc, char **argv)
{
    static char content[FILE_SIZE];
    memset(content, 'x', sizeof content);
    int file = open("table.bin", O_RDWR | O_CREAT, 0600);
    CHECK(argc == 2 && file >= 0 && write(file, content, sizeof content) == sizeof content &&
          fsync(file) == 0);
    if (strcmp(argv[1], "fault") == 0)
        read_into_cold_pages(file);
    else
        sync_through_ring(file, argv[1]);
}
