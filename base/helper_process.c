#include "base/helper_process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SOCKET_FD = STDERR_FILENO + 1
};

static void do_nothing(G_GNUC_UNUSED int signal)
{
}

_Noreturn static void run_helper(HelperFunction *serve, Fd socket, const void *data)
{
    /* It has our name, so `pkill -USR2 wallprof` reaches it too. A command would inherit SIG_IGN. */
    const struct sigaction harmless = {.sa_handler = do_nothing, .sa_flags = SA_RESTART};
    sigaction(SIGUSR1, &harmless, NULL);
    sigaction(SIGUSR2, &harmless, NULL);
    dup2(socket, SOCKET_FD);
    fcntl(SOCKET_FD, F_SETFD, FD_CLOEXEC);
    fd_close_from(SOCKET_FD + 1);
    serve(SOCKET_FD, data);
    _exit(EXIT_SUCCESS);
}

/* Returns the new session, or 0. */
static pid_t fork_twice(HelperFunction *serve, Fd socket, const void *data)
{
    /* Under an inherited SIG_IGN, no exit status could be had. */
    sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
    pid_t parent = fork();
    if (parent == 0) {
        setsid();
        pid_t helper = fork();
        if (helper == 0)
            run_helper(serve, socket, data);
        _exit(helper < 0 ? errno : 0);
    }
    int status = 0;
    if (parent > 0 && waitpid(parent, &status, 0) == parent)
        errno = WEXITSTATUS(status);
    signal(SIGCHLD, inherited);
    return parent > 0 && !status ? parent : 0;
}

Fd helper_process_start(HelperFunction *serve, const void *data, pid_t *session)
{
    Fd ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    g_auto(Fd) ours = ends[0];
    g_auto(Fd) theirs = ends[1];
    pid_t started = fork_twice(serve, theirs, data);
    if (session)
        *session = started;
    return started ? fd_steal(&ours) : -1;
}
