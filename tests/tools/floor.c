/* The least that a sampler could cost: it wakes at 99 Hz and reads three files of each thread, until it is
 * killed.
 *
 *     floor TID... */
#include "base/clock.h"
#include "proc/thread_files.h"

#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

static bool read_files(ThreadFiles *files)
{
    char text[1024];
    return thread_files_read(files, FILE_SCHEDSTAT, text, sizeof text) &&
           thread_files_read(files, FILE_STAT, text, sizeof text) &&
           thread_files_read(files, FILE_WCHAN, text, sizeof text);
}

int main(int argc, char **argv)
{
    int count = argc - 1;
    if (count < 1)
        return 2;
    long spare_descriptors = count * FILE_COUNT;
    g_autofree ThreadFiles *files = g_new(ThreadFiles, count);
    for (int i = 0; i < count; i++) {
        pid_t tid = (pid_t)strtol(argv[1 + i], NULL, 10);
        files[i] = thread_files_init(tid, tid, &spare_descriptors);
    }
    Fd timer = timerfd_create(CLOCK_MONOTONIC, 0);
    struct timespec interval = timespec_from_ns(NS_PER_S / 99);
    timerfd_settime(timer, 0, &(struct itimerspec){interval, interval}, NULL);

    for (uint64_t ticks; read(timer, &ticks, sizeof ticks) > 0;)
        for (int i = 0; i < count; i++)
            if (!read_files(&files[i]))
                return 1;
    return 1;
}
