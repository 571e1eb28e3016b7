#include "sampler/launch.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "proc/parsers.h"
#include "proc/process.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct Launch {
    const char *program;
    pid_t pid;
    bool adopts_orphans;
    Fd channel; /* takes a byte to start the child; gives the exec's errno, or closes on success */
};

static _Noreturn void run_child(char **command, Fd channel)
{
    char go;
    if (TEMP_FAILURE_RETRY(read(channel, &go, 1)) == 1) {
        execvp(command[0], command);
        int error_number = errno;
        send(channel, &error_number, sizeof error_number, MSG_NOSIGNAL);
    }
    _exit(127);
}

Launch *launch_prepare(char **command, GError **error)
{
    Fd ends[2] = {-1, -1};
    pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    g_auto(Fd) ours = ends[0];
    g_auto(Fd) theirs = ends[1];
    if (pid < 0) {
        error_fail(error, "cannot start %s: %s; check `ulimit -u` and `ulimit -n`", command[0],
                   g_strerror(errno));
        return NULL;
    }
    if (pid == 0) {
        fd_close(&ours);
        run_child(command, theirs);
    }
    Launch *launch = g_new(Launch, 1);
    *launch = (Launch){.program = command[0], .pid = pid, .channel = fd_steal(&ours)};
    return launch;
}

void launch_free(Launch *launch)
{
    if (launch->channel >= 0) {
        fd_close(&launch->channel);
        waitpid(launch->pid, NULL, 0);
    }
    g_free(launch);
}

bool launch_start(Launch *launch, GError **error)
{
    int error_number;
    send(launch->channel, "", 1, MSG_NOSIGNAL);
    if (TEMP_FAILURE_RETRY(read(launch->channel, &error_number, sizeof error_number)) !=
        sizeof error_number) {
        fd_close(&launch->channel);
        return true;
    }
    if (error_number == ENOENT)
        g_set_error(error, WALLPROF_ERROR, ERROR_NO_COMMAND,
                    "cannot run %s: it or its interpreter was not found; check the name and PATH",
                    launch->program);
    else
        g_set_error(error, WALLPROF_ERROR, ERROR_NOT_EXECUTABLE,
                    "cannot run %s: %s; check that it is an executable file (chmod +x)", launch->program,
                    g_strerror(error_number));
    return false;
}

pid_t launch_pid(const Launch *launch)
{
    return launch->pid;
}

bool launch_adopt_orphans(Launch *launch)
{
    /* An init gets strangers' orphans too, and so does a process that had children before its exec. */
    g_autoptr(PidList) children = process_children_of_thread(getpid());
    launch->adopts_orphans = getpid() != 1 && children->len == 1 && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
    return launch->adopts_orphans;
}

void launch_reap_orphans(pid_t command_pid)
{
    g_autoptr(PidList) children = process_children_of_thread(getpid());
    for (unsigned i = 0; i < children->len; i++) {
        /* A wait for one that lives could take a ptrace stop from the tracer that expects it. */
        pid_t pid = pid_list_at(children, i);
        ProcStat stat;
        if (pid != command_pid && proc_read_stat(pid, pid, &stat) && proc_has_exited(&stat))
            waitpid(pid, NULL, WNOHANG);
    }
}

bool launch_has_orphans(pid_t command_pid)
{
    /* One that exits after this still counts, since it may just have forked. */
    launch_reap_orphans(command_pid);
    g_autoptr(PidList) children = process_children_of_thread(getpid());
    for (unsigned i = 0; i < children->len; i++)
        if (pid_list_at(children, i) != command_pid)
            return true;
    return false;
}

bool launch_wait(Launch *launch, int timeout_ms, int *status)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    uint64_t deadline_ns = clock_now_ns() + (uint64_t)MAX(timeout_ms, 0) * NS_PER_MS;
    int raw;
    pid_t reaped;
    while ((reaped = waitpid(launch->pid, &raw, WNOHANG)) == 0) {
        if (launch->adopts_orphans)
            launch_reap_orphans(launch->pid);
        uint64_t now_ns = clock_now_ns();
        struct timespec timeout = timespec_from_ns(deadline_ns - MIN(now_ns, deadline_ns));
        if (sigtimedwait(&child, NULL, timeout_ms < 0 ? NULL : &timeout) < 0 && timeout_ms >= 0)
            return false;
    }
    if (reaped < 0)
        return false;
    *status = WIFSIGNALED(raw) ? 128 + WTERMSIG(raw) : WEXITSTATUS(raw);
    return true;
}
