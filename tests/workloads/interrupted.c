/* One thread waits in epoll_pwait with two signals unblocked only there, so that each signal must end exactly
 * one wait with EINTR. Another sends it the next signal, or a byte, as soon as the last has been seen. Once
 * its input has a byte, it prints the signals sent, the EINTRs seen, and any other failures.
 * With an argument, it calls nothing deep between waits, so that old signal frames stay on its stack. */
#include "tests/workloads/seccomp.h"
#include "tests/workloads/threads.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/epoll.h>

static atomic_long sent, interrupted, failed;
static atomic_bool finishing;
static bool is_shallow;
static sem_t seen;
static int ends[2];

static void ignore(__attribute__((unused)) int signal)
{
}

static FRAME void use_stack(void)
{
    char bytes[8192];
    explicit_bzero(bytes, sizeof bytes);
}

/* Deeper than the other calls, and not through a wrapper that goes on to use the stack. */
static FRAME long await_event(int epoll)
{
    struct epoll_event events[64];
    sigset_t none;
    sigemptyset(&none);
    return syscall(SYS_epoll_pwait, epoll, events, 1, -1, &none, _NSIG / 8);
}

static void *serve(void *unused)
{
    static char other_stack[64 * 1024];
    CHECK(sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL) == 0);
    int epoll = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    CHECK(epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0], &event) == 0);
    for (char byte;; sem_post(&seen)) {
        long result = await_event(epoll);
        if (result < 0 && errno == EINTR)
            interrupted++;
        else if (result != 1 || read(ends[0], &byte, 1) != 1)
            failed++;
        if (!is_shallow)
            use_stack();
    }
    return unused;
}

/* It gives up on a signal that is never seen. */
static void *pester(void *server)
{
    for (long round = 0; !finishing; round++) {
        usleep(round % 7 * 200);
        if (round % 2)
            CHECK(write(ends[1], "x", 1) == 1);
        else
            sent += pthread_kill(*(pthread_t *)server, round % 4 ? SIGUSR1 : SIGUSR2) == 0;
        while (sem_timedwait(&seen, &(struct timespec){.tv_sec = time(NULL) + 20}) != 0)
            if (errno == ETIMEDOUT)
                return NULL;
    }
    return NULL;
}

int main(int argc, __attribute__((unused)) char **argv)
{
    is_shallow = argc > 1;
    /* The sender's timed waits would go on as this call. */
    forbid_syscall(SYS_restart_syscall, SECCOMP_RET_KILL_PROCESS);
    sigset_t both;
    sigemptyset(&both);
    sigaddset(&both, SIGUSR1);
    sigaddset(&both, SIGUSR2);
    CHECK(sigprocmask(SIG_BLOCK, &both, NULL) == 0 && pipe(ends) == 0 && sem_init(&seen, 0, 0) == 0);
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore}, NULL) == 0);
    CHECK(sigaction(SIGUSR2, &(struct sigaction){.sa_handler = ignore, .sa_flags = SA_ONSTACK}, NULL) == 0);
    pthread_t server = start_thread(serve, NULL), sender = start_thread(pester, &server);
    announce_ready();
    await_input();
    finishing = true;
    pthread_join(sender, NULL);
    printf("%ld %ld %ld\n", sent, interrupted, failed);
    fflush(stdout);
    _exit(0);
}
