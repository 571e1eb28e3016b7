/* Waits on two FIFOs and an eventfd in turn, always through the same descriptor number. */
#include "tests/workloads/workload.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

enum {
    NUMBER = 50,
    WAIT_MS = 15,
};

static void wait_on(int fd)
{
    CHECK(dup2(fd, NUMBER) == NUMBER && close(fd) == 0);
    CHECK(poll(&(struct pollfd){NUMBER, POLLIN, 0}, 1, WAIT_MS) == 0);
}

FRAME static void wait_on_first(void)
{
    wait_on(open("first", O_RDWR));
}

FRAME static void wait_on_second(void)
{
    wait_on(open("second", O_RDWR));
}

FRAME static void wait_on_eventfd(void)
{
    wait_on(eventfd(0, 0));
}

int main(void)
{
    CHECK(mkfifo("first", 0600) == 0 && mkfifo("second", 0600) == 0);
    announce_ready();
    for (;;) {
        wait_on_first();
        wait_on_second();
        wait_on_eventfd();
    }
}
