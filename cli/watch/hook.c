#include "cli/watch/hook.h"

#include "base/error.h"
#include "base/helper_process.h"
#include "cli/common/message.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TIME_LIMIT_S = 120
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

static void serve(Fd paths, const void *command)
{
    for (char path[PATH_MAX + 1] = ""; read(paths, path, PATH_MAX) > 0;)
        run_command(command, path);
}

Hook *hook_start(const char *command, GError **error)
{
    Fd paths = helper_process_start(serve, command, NULL);
    if (paths < 0) {
        error_fail(error, "cannot prepare --exec: %s; check `ulimit -u` and `ulimit -n`", g_strerror(errno));
        return NULL;
    }
    Hook *hook = g_new(Hook, 1);
    hook->paths = paths;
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
