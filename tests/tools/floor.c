/* The least that a sampler could cost: it wakes at 99 Hz and reads three files of a process's first thread,
 * until it is killed.
 *
 *     floor PID */
#include "base/clock.h"
#include "proc/thread_files.h"

#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    pid_t pid = (pid_t)strtol(argv[1], NULL, 10);
    long spare_descriptors = FILE_COUNT;
    ThreadFiles files = thread_files_init(pid, pid, &spare_descriptors);
    Fd timer = timerfd_create(CLOCK_MONOTONIC, 0);
    struct timespec interval = timespec_from_ns(NS_PER_S / 99);
    timerfd_settime(timer, 0, &(struct itimerspec){interval, interval}, NULL);

    char text[1024];
    for (uint64_t ticks; read(timer, &ticks, sizeof ticks) > 0;)
        if (!thread_files_read(&files, FILE_SCHEDSTAT, text, sizeof text) ||
            !thread_files_read(&files, FILE_STAT, text, sizeof text) ||
            !thread_files_read(&files, FILE_WCHAN, text, sizeof text))
            break;
    return 1;
}
