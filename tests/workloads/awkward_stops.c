/* Waits that a stop is needed for, or does harm to. The first argument picks one. */
#include "tests/workloads/seccomp.h"
#include "tests/workloads/workload.h"

#include <alloca.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>

/* Only its frame pointer says how large this frame is, and it is too large to search. */
static FRAME void wait_in_huge_frame(int timeout_ms)
{
    volatile char *room = alloca(600000 + timeout_ms % 7);
    room[0] = 1;
    poll(NULL, 0, timeout_ms);
}

static FRAME void wait_often(void)
{
    for (int i = 0; i < 30; i++) {
        wait_in_huge_frame(20);
        spin_ns(2000000);
    }
}

/* Submits a timer and waits for it in one call. Returns how often that call came back early. */
static int submit_and_wait(void)
{
    struct io_uring_params layout = {0};
    int ring = (int)syscall(SYS_io_uring_setup, 1, &layout);
    if (ring < 0)
        return 77;
    char *queues = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    struct io_uring_sqe *entry = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
    struct __kernel_timespec delay = {.tv_nsec = 100000000};
    *entry = (struct io_uring_sqe){.opcode = IORING_OP_TIMEOUT, .addr = (uintptr_t)&delay, .len = 1};
    int early = 0;
    for (unsigned round = 1; round <= 5; round++) {
        *(volatile unsigned *)(queues + layout.sq_off.tail) = round;
        syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0);
        early += *(volatile unsigned *)(queues + layout.cq_off.tail) != round;
        *(volatile unsigned *)(queues + layout.cq_off.head) = round;
    }
    return early;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    if (strcmp(argv[1], "io_uring") == 0)
        return submit_and_wait();
    if (strcmp(argv[1], "once") == 0) {
        announce_ready();
        wait_in_huge_frame(-1);
    }
    if (strcmp(argv[1], "filtered") == 0)
        forbid_syscall(SYS_restart_syscall, SECCOMP_RET_KILL_PROCESS);
    wait_often();
    return 0;
}
