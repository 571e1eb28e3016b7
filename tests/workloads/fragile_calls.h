/* The calls that fragile.c makes. One with a size moves that many units; the others time out. */
#pragma once

#include "tests/workloads/threads.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <pty.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

enum {
    BULK_SIZE = 512 * 1024,
    PIECE_SIZE = 1024,
    PIECES = 8
};

typedef struct {
    long timeout_us;
    int fds[2];
    int extra;
    aio_context_t aio;
    struct sockaddr_un address;
    socklen_t address_size;
    char *buffer;
} Fixture;

typedef struct {
    const char *name;
    bool (*prepare)(Fixture *fixture); /* false if this kernel cannot */
    long (*make)(Fixture *fixture);
    long size;
    bool restarts_timeout;
} FragileCall;

#define TIMEOUT(fixture) (&(struct timespec){.tv_nsec = (fixture)->timeout_us * 1000})
#define MAKE(name, call)                                                                                     \
    static FRAME long name(Fixture *f)                                                                       \
    {                                                                                                        \
        return call;                                                                                         \
    }

static void set_timeout(const Fixture *f, int socket, int option)
{
    struct timeval timeout = {.tv_usec = f->timeout_us};
    CHECK(setsockopt(socket, SOL_SOCKET, option, &timeout, sizeof timeout) == 0);
}

static void *drain(void *data)
{
    char *buffer = malloc(BULK_SIZE);
    while (read(((Fixture *)data)->fds[0], buffer, BULK_SIZE) != 0) {
    }
    return buffer;
}

static void *trickle(void *data)
{
    static const char piece[PIECE_SIZE];
    for (;; usleep(300))
        CHECK(send(((Fixture *)data)->fds[1], piece, sizeof piece, 0) == sizeof piece);
}

static void *touch_watched_file(void *data)
{
    for (const Fixture *f = data;; usleep(f->timeout_us))
        CHECK(pwrite(f->extra, "x", 1, 0) == 1);
}

static bool open_buffer(Fixture *f)
{
    return (f->buffer = calloc(1, BULK_SIZE));
}
static bool open_epoll(Fixture *f)
{
    return (f->fds[0] = epoll_create1(0)) >= 0;
}
static bool open_aio(Fixture *f)
{
    return syscall(SYS_io_setup, 1, &f->aio) == 0;
}
static bool open_ring(Fixture *f)
{
    return (f->fds[0] = (int)syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0})) >= 0;
}
static bool open_zero(Fixture *f)
{
    return open_buffer(f) && (f->fds[0] = open("/dev/zero", O_RDONLY)) >= 0;
}
static bool open_pair(Fixture *f)
{
    return open_buffer(f) && socketpair(AF_UNIX, SOCK_STREAM, 0, f->fds) == 0;
}
static bool open_drained_pipe(Fixture *f)
{
    return open_buffer(f) && pipe(f->fds) == 0 && start_thread(drain, f);
}
static bool open_drained_pair(Fixture *f)
{
    return open_pair(f) && start_thread(drain, f);
}
static bool open_trickle(Fixture *f)
{
    return open_pair(f) && start_thread(trickle, f);
}

/* In an IPC namespace of this thread's own, so that nothing outlives it. */
static bool open_semaphore(Fixture *f)
{
    return unshare(CLONE_NEWIPC) == 0 && (f->extra = semget(IPC_PRIVATE, 1, 0600)) >= 0;
}

static bool open_datagrams(Fixture *f)
{
    return open_buffer(f) && socketpair(AF_UNIX, SOCK_DGRAM, 0, f->fds) == 0 && start_thread(trickle, f);
}

static bool open_low_water(Fixture *f)
{
    return open_trickle(f) &&
           setsockopt(f->fds[0], SOL_SOCKET, SO_RCVLOWAT, &(int){PIECES * PIECE_SIZE}, sizeof(int)) == 0;
}

static bool open_file_to_send(Fixture *f)
{
    f->extra = memfd_create("bulk", 0);
    return open_drained_pair(f) && ftruncate(f->extra, BULK_SIZE) == 0;
}

static bool open_timed_pair(Fixture *f)
{
    CHECK(open_pair(f));
    set_timeout(f, f->fds[0], SO_RCVTIMEO);
    return true;
}

static bool open_listener(Fixture *f)
{
    f->fds[0] = socket(AF_UNIX, SOCK_STREAM, 0);
    set_timeout(f, f->fds[0], SO_RCVTIMEO);
    f->address.sun_family = AF_UNIX;
    f->address_size = sizeof f->address;
    /* Binding to no name picks an unused abstract one. */
    return bind(f->fds[0], (void *)&f->address, sizeof(sa_family_t)) == 0 && listen(f->fds[0], 0) == 0 &&
           getsockname(f->fds[0], (void *)&f->address, &f->address_size) == 0;
}

static bool open_full_listener(Fixture *f)
{
    CHECK(open_listener(f));
    f->fds[1] = socket(AF_UNIX, SOCK_STREAM, 0);
    set_timeout(f, f->fds[1], SO_SNDTIMEO);
    return connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&f->address, f->address_size) == 0;
}

static bool open_inotify(Fixture *f)
{
    char path[] = "watched-XXXXXX";
    f->extra = mkstemp(path);
    f->fds[0] = inotify_init();
    return open_buffer(f) && inotify_add_watch(f->fds[0], path, IN_MODIFY) >= 0 &&
           start_thread(touch_watched_file, f);
}

static bool open_terminal(Fixture *f)
{
    struct termios raw = {.c_cc[VTIME] = 1};
    return open_buffer(f) && openpty(&f->fds[1], &f->fds[0], NULL, &raw, NULL) == 0;
}

MAKE(in_epoll_wait, epoll_wait(f->fds[0], &(struct epoll_event){0}, 1, (int)(f->timeout_us / 1000 + 1)))
MAKE(in_epoll_pwait2, epoll_pwait2(f->fds[0], &(struct epoll_event){0}, 1, TIMEOUT(f), NULL))
MAKE(in_sigtimedwait, sigtimedwait(&(sigset_t){0}, NULL, TIMEOUT(f)))
MAKE(in_semop, semtimedop(f->extra, &(struct sembuf){.sem_op = -1}, 1, TIMEOUT(f)))
MAKE(in_io_getevents, syscall(SYS_io_getevents, f->aio, 1, 1, &(struct io_event){0}, TIMEOUT(f)))
MAKE(in_io_uring, syscall(SYS_io_uring_enter, f->fds[0], 0, 1, IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG,
                          &(struct io_uring_getevents_arg){.ts = (uintptr_t)TIMEOUT(f)},
                          sizeof(struct io_uring_getevents_arg)))
MAKE(in_read, read(f->fds[0], f->buffer, PIECE_SIZE))
MAKE(in_accept, accept(f->fds[0], NULL, NULL))
MAKE(in_connect, connect(f->fds[1], (void *)&f->address, f->address_size))
MAKE(in_poll, ppoll(NULL, 0, TIMEOUT(f), NULL))
MAKE(in_select, pselect(0, NULL, NULL, NULL, TIMEOUT(f), NULL))
MAKE(in_nanosleep, nanosleep(TIMEOUT(f), NULL))
MAKE(in_futex, syscall(SYS_futex, &f->extra, FUTEX_WAIT_PRIVATE, 0, TIMEOUT(f)))
MAKE(in_bulk_write, write(f->fds[1], f->buffer, BULK_SIZE))
MAKE(in_bulk_send, send(f->fds[1], f->buffer, BULK_SIZE, 0))
MAKE(in_sendfile, sendfile(f->fds[1], f->extra, &(off_t){0}, BULK_SIZE))
MAKE(in_bulk_read, read(f->fds[0], f->buffer, BULK_SIZE))
MAKE(in_getrandom, syscall(SYS_getrandom, f->buffer, BULK_SIZE / 8, 0))
MAKE(in_wait_all, recv(f->fds[0], f->buffer, PIECES *PIECE_SIZE, MSG_WAITALL))
MAKE(in_low_water, recv(f->fds[0], f->buffer, PIECES *PIECE_SIZE, 0))

static FRAME long in_recvmmsg(Fixture *f)
{
    struct iovec piece = {.iov_base = f->buffer, .iov_len = PIECE_SIZE};
    struct mmsghdr messages[PIECES];
    for (int i = 0; i < PIECES; i++)
        messages[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &piece, .msg_iovlen = 1}};
    return recvmmsg(f->fds[0], messages, PIECES, 0, NULL);
}

static const FragileCall fragile_calls[] = {
    {"epoll_wait", open_epoll, in_epoll_wait, .restarts_timeout = true},
    {"epoll_pwait2", open_epoll, in_epoll_pwait2, .restarts_timeout = true},
    {"sigtimedwait", NULL, in_sigtimedwait, .restarts_timeout = true},
    {"semop", open_semaphore, in_semop, .restarts_timeout = true},
    {"io_getevents", open_aio, in_io_getevents, .restarts_timeout = true},
    {"io_uring", open_ring, in_io_uring, .restarts_timeout = true},
    {"timed read", open_timed_pair, in_read, .restarts_timeout = true},
    {"timed accept", open_listener, in_accept, .restarts_timeout = true},
    {"timed connect", open_full_listener, in_connect, .restarts_timeout = true},
    {"terminal", open_terminal, in_read, .restarts_timeout = true},
    {"inotify", open_inotify, in_read, .size = 0},
    {"ppoll", NULL, in_poll, .size = 0},
    {"select", NULL, in_select, .size = 0},
    {"nanosleep", NULL, in_nanosleep, .size = 0},
    {"futex", NULL, in_futex, .size = 0},
    {"bulk write", open_drained_pipe, in_bulk_write, .size = BULK_SIZE},
    {"bulk send", open_drained_pair, in_bulk_send, .size = BULK_SIZE},
    {"bulk sendfile", open_file_to_send, in_sendfile, .size = BULK_SIZE},
    {"bulk /dev/zero", open_zero, in_bulk_read, .size = BULK_SIZE},
    {"bulk getrandom", open_buffer, in_getrandom, .size = BULK_SIZE / 8},
    {"MSG_WAITALL", open_trickle, in_wait_all, .size = PIECES * PIECE_SIZE},
    {"SO_RCVLOWAT", open_low_water, in_low_water, .size = PIECES * PIECE_SIZE},
    {"recvmmsg", open_datagrams, in_recvmmsg, .size = PIECES},
};

enum {
    FRAGILE_CALL_COUNT = sizeof fragile_calls / sizeof *fragile_calls
};
