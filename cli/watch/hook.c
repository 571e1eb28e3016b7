#include "cli/watch/hook.h"

#include "base/error.h"
#include "base/fd.h"
#include "cli/common/message.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TIME_LIMIT_S = 120,
    PATHS_FD = STDERR_FILENO + 1,
};

struct Hook {
    Fd paths; /* one in each packet */
};

/* The path is an argument of the shell, and never a part of its script. */
_Noreturn static void exec_command(const char *command, const char *path, const sigset_t *mask)
{
    bool names_path = strstr(command, "$1") || strstr(command, "${1") || strstr(command, "$@");
    const char *script = names_path ? command : g_strconcat(g_strchomp(g_strdup(command)), " \"$1\"", NULL);
    setpgid(0, 0);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    sigprocmask(SIG_SETMASK, mask, NULL);
    execl("/bin/sh", "sh", "-c", script, "wallprof", path, NULL);
    message_print("cannot run --exec: /bin/sh: %s", g_strerror(errno));
    _exit(127);
}

static void run_command(const char *command, const char *path)
{
    sigset_t child, mask;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child, &mask);
    pid_t pid = fork();
    if (pid == 0)
        exec_command(command, path, &mask);
    int status = 0;
    if (pid < 0)
        message_print("cannot run --exec: %s; check `ulimit -u`", g_strerror(errno));
    while (pid > 0 && waitpid(pid, &status, WNOHANG) == 0) {
        if (sigtimedwait(&child, NULL, &(struct timespec){.tv_sec = TIME_LIMIT_S}) < 0 && errno == EAGAIN) {
            message_print("the command of --exec is killed after %d s; put long work in the background",
                          TIME_LIMIT_S);
            kill(-pid, SIGKILL);
        }
    }
    sigprocmask(SIG_SETMASK, &mask, NULL);
    if (status)
        message_print("the command of --exec ended with status %d for %s",
                      WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), path);
}

static void do_nothing(G_GNUC_UNUSED int signal)
{
}

_Noreturn static void serve(const char *command, Fd paths)
{
    /* It has our name, so `pkill -USR2 wallprof` reaches it too. The command would inherit SIG_IGN. */
    const struct sigaction harmless = {.sa_handler = do_nothing, .sa_flags = SA_RESTART};
    sigaction(SIGUSR1, &harmless, NULL);
    sigaction(SIGUSR2, &harmless, NULL);
    setsid();
    dup2(paths, PATHS_FD);
    fcntl(PATHS_FD, F_SETFD, FD_CLOEXEC);
    fd_close_from(PATHS_FD + 1);
    for (char path[PATH_MAX + 1] = ""; read(PATHS_FD, path, PATH_MAX) > 0;)
        run_command(command, path);
    _exit(EXIT_SUCCESS);
}

static bool fork_server(const char *command, Fd paths)
{
    /* Under an inherited SIG_IGN, no exit status could be had. */
    sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
    pid_t parent = fork();
    if (parent == 0) {
        pid_t server = fork();
        if (server == 0)
            serve(command, paths);
        _exit(server < 0 ? errno : 0);
    }
    int status = 0;
    if (parent > 0 && waitpid(parent, &status, 0) == parent)
        errno = WEXITSTATUS(status);
    signal(SIGCHLD, inherited);
    return parent > 0 && !status;
}

Hook *hook_start(const char *command, GError **error)
{
    Fd ends[2] = {-1, -1};
    bool is_open = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0;
    g_auto(Fd) ours = ends[0];
    g_auto(Fd) theirs = ends[1];
    if (!is_open || !fork_server(command, theirs)) {
        error_fail(error, "cannot prepare --exec: %s; check `ulimit -u` and `ulimit -n`", g_strerror(errno));
        return NULL;
    }
    Hook *hook = g_new(Hook, 1);
    hook->paths = fd_steal(&ours);
    return hook;
}

void hook_free(Hook *hook)
{
    fd_close(&hook->paths);
    g_free(hook);
}

bool hook_send(Hook *hook, const char *path, GError **error)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    if (send(hook->paths, absolute, strlen(absolute) + 1, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0)
        return true;
    return error_fail(error, "cannot run --exec for %s: %s", path,
                      errno == EAGAIN ? "too many files wait for it; make it quicker"
                                      : "the process that runs it has been killed; start the watch again");
}
