/* Gives every export something to trip over: `awkward_names THREAD_NAME FIFO`. The tests overwrite the names
 * of the placeholders in the program's file. */
#include "tests/workloads/workload.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/stat.h>

enum {
    NAP_US = 100000,
    DEEP_FRAMES = 300,
};

#define PLACEHOLDER(number) placeholder_##number##_with_room_for_any_awkward_name
#define DEFINE_NAPPER(number)                                                                                \
    static FRAME void PLACEHOLDER(number)(void)                                                              \
    {                                                                                                        \
        usleep(NAP_US);                                                                                      \
    }

DEFINE_NAPPER(1)
DEFINE_NAPPER(2)
DEFINE_NAPPER(3)
DEFINE_NAPPER(4)
DEFINE_NAPPER(5)
DEFINE_NAPPER(6)
DEFINE_NAPPER(7)

/* Calls nothing, so that it ends its stacks. */
static FRAME void PLACEHOLDER(0)(void)
{
    for (volatile int i = 0; i < 100000; i = i + 1) {
    }
}

__attribute__((always_inline)) static inline void inlined_nap(void)
{
    usleep(NAP_US);
}

static FRAME void descend(int frames)
{
    if (frames > 0)
        descend(frames - 1);
    else
        inlined_nap();
}

static FRAME void *await_fifo(void *arguments)
{
    char **argv = arguments, byte;
    prctl(PR_SET_NAME, argv[1]);
    CHECK(read(open(argv[2], O_RDWR), &byte, 1) == 1);
    return NULL;
}

int main(int argc, char **argv)
{
    CHECK(argc == 3 && mkfifo(argv[2], 0600) == 0);
    int fifo = open(argv[2], O_RDWR);
    pthread_t reader;
    CHECK(pthread_create(&reader, NULL, await_fifo, argv) == 0);

    for (uint64_t end_ns = now_ns() + 200000000; now_ns() < end_ns;)
        PLACEHOLDER(0)();
    void (*const nappers[])(void) = {PLACEHOLDER(1), PLACEHOLDER(2), PLACEHOLDER(3), PLACEHOLDER(4),
                                     PLACEHOLDER(5), PLACEHOLDER(6), PLACEHOLDER(7)};
    for (size_t i = 0; i < sizeof nappers / sizeof *nappers; i++)
        nappers[i]();
    descend(DEEP_FRAMES);

    CHECK(write(fifo, "x", 1) == 1 && pthread_join(reader, NULL) == 0);
    return 0;
}
