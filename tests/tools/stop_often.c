/* stop_often PID TID CALLS [blind]: stops a thread without pause, whatever it is doing, until it has
 * interrupted that many calls. Prints the stops made, and the EINTRs that were left. A blind stop does not
 * recognise the call. */
#include "proc/process.h"
#include "sampler/stop/stop.h"

#include <errno.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    pid_t pid = (pid_t)strtol(argv[1], NULL, 10), tid = (pid_t)strtol(argv[2], NULL, 10);
    long stops = 0, left = 0;
    for (long calls = strtol(argv[3], NULL, 10); left < calls;) {
        g_autoptr(Stop) stop = g_new0(Stop, 1);
        stop->pid = pid;
        stop->tid = tid;
        stop->runs = process_runs(tid);
        g_autofree char *call = fd_read_file(NULL, "/proc/%d/syscall", tid);
        if (!call || !proc_parse_syscall(call, &stop->expected))
            return 1;
        if (argc > 4)
            stop->expected.sp = 0;
        stop_perform(stop);
        if (stop->outcome == STOP_REFUSED || stop->outcome == STOP_LOST)
            return 1;
        stops += stop->outcome == STOP_TAKEN;
        calls -= stop->restarted;
        left +=
            stop->state.call.number != PROC_NO_SYSCALL && stop->state.result == -EINTR && !stop->restarted;
    }
    printf("%ld %ld\n", stops, left);
    return 0;
}
