#include "sampler/stop/stopped.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum {
    SYSCALL_TRAP = SIGTRAP | 0x80
};

static Stopped await_stop(const atomic_bool *cancelled)
{
    /* P_ALL, because an exec may yet change the TID. WNOWAIT leaves a signal with the thread, so that it is
     * delivered even if we are killed, and leaves an exit status for its parent. */
    siginfo_t info = {0};
    while (waitid(P_ALL, 0, &info, WSTOPPED | WEXITED | WNOWAIT | __WALL | __WNOTHREAD) != 0)
        if (errno != EINTR || *cancelled)
            return (Stopped){0};
    if (info.si_code != CLD_TRAPPED)
        return (Stopped){0};
    Stopped stopped = {.tid = info.si_pid, .cancelled = cancelled};
    if (info.si_status >> 8 != 0) {
        stopped.reason = (info.si_status & 0xff) == SIGTRAP ? STOPPED_BY_US : STOPPED_BY_JOB_CONTROL;
    } else if (info.si_status == SYSCALL_TRAP) {
        stopped.reason = STOPPED_AT_SYSCALL;
    } else {
        stopped.reason = STOPPED_AT_SIGNAL;
        stopped.signal = info.si_status;
    }
    return stopped;
}

Stopped stopped_by_interrupt(pid_t tid, const atomic_bool *cancelled)
{
    /* This fails if an exec has just changed the TID, and then no stop will come. */
    return ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0 ? await_stop(cancelled) : (Stopped){0};
}

bool stopped_advance(Stopped *stopped)
{
    /* Without the option, a thread whose tracer dies at such a stop gets a real SIGTRAP. */
    if (ptrace(PTRACE_SETOPTIONS, stopped->tid, NULL, (long)PTRACE_O_TRACESYSGOOD) != 0 ||
        ptrace(PTRACE_SYSCALL, stopped->tid, NULL, (long)stopped->signal) != 0)
        return false;
    *stopped = await_stop(stopped->cancelled);
    return stopped->tid != 0;
}

bool stopped_resume(Stopped *stopped)
{
    pid_t tid = stopped->tid;
    stopped->tid = 0;
    /* Unlike PTRACE_CONT, this leaves a thread stopped if its user has stopped it. */
    return tid && ptrace(PTRACE_DETACH, tid, NULL, (long)stopped->signal) == 0;
}
