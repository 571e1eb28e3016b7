/* hidden_calls write|receive|epoll: after some input, makes calls whose nature only their arguments show. Its
 * status is 1 if a transfer was short. */
#include "tests/workloads/workload.h"

#include <stdbool.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum {
    PIECE = 4096
};

static char buffer[100 << 20];

/* The other end holds back for a while, and then keeps the transfer busy. */
static bool transfer(bool is_write)
{
    int ends[2];
    CHECK((is_write ? pipe(ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, ends)) == 0);
    if (fork() == 0) {
        close(ends[is_write]);
        usleep(is_write ? 2500000 : 500000);
        while ((is_write ? read(ends[0], buffer, PIECE) : send(ends[1], buffer, PIECE, MSG_NOSIGNAL)) > 0) {
        }
        _exit(0);
    }
    spin_ns(100000000);
    return (is_write ? write(ends[1], buffer, sizeof buffer)
                     : recv(ends[0], buffer, sizeof buffer, MSG_WAITALL)) == sizeof buffer;
}

FRAME static void nap(void)
{
    usleep(30000);
}

/* With no call instruction, so that the frames of the nap stay on the stack. */
__attribute__((always_inline)) static inline void wait_inline(long epoll, struct epoll_event *event)
{
#ifdef __x86_64__
    long result = SYS_epoll_wait;
    register long timeout_ms __asm__("r10") = 100;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(epoll), "S"(event), "d"(1), "r"(timeout_ms)
                     : "rcx", "r11", "memory");
#else
    epoll_wait((int)epoll, event, 1, 100);
#endif
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    announce_ready();
    await_input();
    if (strcmp(argv[1], "epoll") != 0)
        return !transfer(strcmp(argv[1], "write") == 0);
    struct epoll_event event;
    for (int epoll = epoll_create1(0), round = 0; round < 6; round++) {
        nap();
        wait_inline(epoll, &event);
    }
    return 0;
}
