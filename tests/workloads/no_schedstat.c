/* no_schedstat COMMAND...: runs a command for which no file named schedstat exists, as under gVisor. */
#include "tests/workloads/seccomp.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <sys/wait.h>

static void *answer_opens(void *data)
{
    for (int listener = *(int *)data;;) {
        struct seccomp_notif call = {0};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0)
            continue;
        char path[64] = "";
        struct iovec here = {path, sizeof path - 1}, there = {(void *)call.data.args[1], sizeof path - 1};
        process_vm_readv((pid_t)call.pid, &here, 1, &there, 1, 0);
        struct seccomp_notif_resp answer = {.id = call.id};
        if (strstr(path, "/schedstat"))
            answer.error = -ENOENT;
        else
            answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
    }
}

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    static int listener;
    listener = filter_syscall(SYS_openat, SECCOMP_RET_USER_NOTIF, SECCOMP_FILTER_FLAG_NEW_LISTENER);
    pid_t child = fork();
    if (child == 0)
        CHECK(execvp(argv[1], argv + 1) == 0);
    pthread_t thread;
    int status;
    CHECK(pthread_create(&thread, NULL, answer_opens, &listener) == 0 && waitpid(child, &status, 0) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 99;
}
