#include "sampler/cause/calls.h"

#include "kernel-syms/syscalls.h"
#include "sampler/cause/child/children.h"
#include "sampler/cause/child/stops.h"
#include "sampler/cause/common/wchan.h"
#include "sampler/cause/io/epoll.h"
#include "sampler/cause/io/files.h"
#include "sampler/cause/io/io_uring.h"
#include "sampler/cause/io/polls.h"
#include "sampler/cause/io/transfers.h"
#include "sampler/cause/locks/file_locks.h"
#include "sampler/cause/locks/futex.h"
#include "sampler/cause/locks/retries.h"
#include "sampler/cause/locks/sysv.h"
#include "sampler/cause/net/network.h"
#include "sampler/cause/runtime/runtime_waits.h"

#include <sys/syscall.h>

enum {
    MOST_CALLS = 1024
};

typedef struct {
    const char *names; /* an architecture may lack some */
    WaitKind kind;     /* unless `inquire` knows better */
    void (*inquire)(const Inquiry *inquiry);
    uint32_t flags;
    /* The argument that holds a timeout, which is never the first: */
    uint8_t timeout_pointer;
    uint8_t timeout_ms;
} SyscallFamily;

static const SyscallFamily calls[] = {
    {"read readv pread64 preadv preadv2 ioctl", WAIT_OTHER, .inquire = transfers_single},
    {"write writev pwrite64 pwritev pwritev2", WAIT_OTHER, transfers_single, .flags = WAIT_WRITING},
    {"sendfile", WAIT_OTHER, .inquire = transfers_sendfile},
    {"splice copy_file_range", WAIT_OTHER, .inquire = transfers_splice},
    {"tee", WAIT_PIPE, .inquire = transfers_tee},
    {"vmsplice", WAIT_PIPE, .inquire = files_by_descriptor},

    {"fsync fdatasync sync_file_range syncfs fallocate ftruncate readahead fadvise64 lseek getdents "
     "getdents64 "
     "fstat fstatfs fchmod fchown fchdir fgetxattr fsetxattr flistxattr fremovexattr",
     WAIT_DISK, .inquire = files_by_descriptor},
    {"open creat stat lstat statfs access readlink truncate rename link unlink mkdir rmdir mknod chdir chmod "
     "chown lchown utime utimes getxattr lgetxattr setxattr lsetxattr listxattr llistxattr removexattr "
     "lremovexattr execve umount2 swapon swapoff",
     WAIT_DISK, .inquire = files_by_path},
    {"openat openat2 newfstatat statx faccessat faccessat2 readlinkat renameat renameat2 linkat unlinkat "
     "mkdirat mknodat fchmodat fchownat utimensat futimesat execveat",
     WAIT_DISK, .inquire = files_by_path_at},
    {"sync symlink symlinkat mount", .kind = WAIT_DISK},
    {"msync", WAIT_DISK, .inquire = files_by_address},
    {"madvise mlock mlock2", WAIT_OTHER, .inquire = files_by_address},
    {"io_submit", WAIT_DISK, .inquire = files_io_submit},
    {"io_getevents io_pgetevents", WAIT_DISK, .timeout_pointer = 4},

    {"accept accept4", WAIT_NETWORK, transfers_single, .flags = WAIT_LISTENING},
    {"connect", WAIT_NETWORK, network_connect, .flags = WAIT_OUTBOUND},
    {"recvfrom recvmsg", WAIT_NETWORK, .inquire = transfers_single},
    {"recvmmsg", WAIT_NETWORK, transfers_single, .timeout_pointer = 4},
    {"sendto sendmsg sendmmsg", WAIT_NETWORK, transfers_single, .flags = WAIT_WRITING},

    {"mq_timedreceive", WAIT_PIPE, files_by_descriptor, .timeout_pointer = 4},
    {"mq_timedsend", WAIT_PIPE, files_by_descriptor, WAIT_WRITING, .timeout_pointer = 4},
    {"msgrcv", WAIT_PIPE, .inquire = sysv_message_queue},
    {"msgsnd", WAIT_PIPE, sysv_message_queue, .flags = WAIT_WRITING},

    {"poll", WAIT_POLL, polls_poll, .timeout_ms = 2},
    {"ppoll", WAIT_POLL, polls_poll, .timeout_pointer = 2},
    {"select pselect6", WAIT_POLL, polls_select, .timeout_pointer = 4},
    {"epoll_wait epoll_pwait", WAIT_POLL, epoll_inquire, .timeout_ms = 3},
    {"epoll_pwait2", WAIT_POLL, epoll_inquire, .timeout_pointer = 3},
    {"io_uring_enter", WAIT_POLL, .inquire = io_uring_inquire},

    {"futex", WAIT_CONDITION, futex_inquire, .timeout_pointer = 3},
    {"futex_waitv", WAIT_CONDITION, .timeout_pointer = 3},
    {"semop", WAIT_CONDITION, .inquire = sysv_semaphore},
    {"semtimedop", WAIT_CONDITION, sysv_semaphore, .timeout_pointer = 3},
    {"flock", WAIT_LOCK, .inquire = file_locks_flock},
    {"fcntl", WAIT_OTHER, .inquire = file_locks_fcntl},

    {"wait4", WAIT_CHILD, .inquire = children_wait4},
    {"waitid", WAIT_CHILD, .inquire = children_waitid},
    {"vfork", WAIT_CHILD, .inquire = children_vfork},
    {"clone", WAIT_OTHER, .inquire = children_clone},
    {"clone3", WAIT_OTHER, .inquire = children_clone3},

    {"nanosleep clock_nanosleep", WAIT_SLEEP, .flags = WAIT_TIMED},
    {"pause", .kind = WAIT_SLEEP},
    {"rt_sigsuspend", WAIT_SLEEP, .inquire = children_sigsuspend},
    {"rt_sigtimedwait", WAIT_SLEEP, .timeout_pointer = 2},
};

GPtrArray *calls_by_number(void)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++) {
        g_autofree char **names = g_strsplit(calls[i].names, " ", 0);
        for (char **name = names; *name; name++)
            g_hash_table_insert(by_name, *name, (void *)&calls[i]);
    }
    GPtrArray *rows = g_ptr_array_sized_new(MOST_CALLS);
    for (long number = 0; number < MOST_CALLS; number++)
        g_ptr_array_add(rows,
                        syscall_name(number) ? g_hash_table_lookup(by_name, syscall_name(number)) : NULL);
    return rows;
}

/* A call that was interrupted before we first saw it has lost its number, but its arguments are still there.
 */
static long restarted_number(const Inquiry *inquiry)
{
    switch (wchan_wait_kind(inquiry->waiter->wchan)) {
    case WAIT_CONDITION:
        return SYS_futex;
    case WAIT_SLEEP:
        return SYS_clock_nanosleep;
#ifdef SYS_poll
    case WAIT_POLL:
        return SYS_poll;
#endif
    default:
        return SYS_restart_syscall;
    }
}

static void inquire_call(const Inquiry *inquiry, long number)
{
    const SyscallFamily *call =
        number < MOST_CALLS ? g_ptr_array_index(inquiry->finder->tick.calls, number) : NULL;
    if (!call)
        return;
    inquiry->cause->kind = call->kind;
    inquiry->cause->flags |= call->flags;
    if ((call->timeout_pointer && inquiry_argument(inquiry, call->timeout_pointer)) ||
        (call->timeout_ms && (int)inquiry_argument(inquiry, call->timeout_ms) >= 0))
        inquiry->cause->flags |= WAIT_TIMED;
    if (!runtime_waits_inquire(inquiry) && call->inquire)
        call->inquire(inquiry);
    const Cause *cause = inquiry->cause;
    if (cause->kind == WAIT_SLEEP && cause->flags & WAIT_TIMED && !cause->resource && !cause->detail)
        retries_inquire(inquiry);
}

void calls_inquire(const Inquiry *inquiry)
{
    const Waiter *waiter = inquiry->waiter;
    const ProcSyscall *call = waiter->call && !waiter->call->running ? waiter->call : NULL;
    if (stops_inquire(inquiry))
        return;
    if (call && call->number >= 0)
        inquire_call(inquiry, call->number == SYS_restart_syscall ? restarted_number(inquiry) : call->number);
    else if (call && call->number == PROC_NO_SYSCALL && call->pc)
        files_page_fault(inquiry);
    if (inquiry->cause->kind == WAIT_OTHER)
        inquiry->cause->kind = wchan_wait_kind(waiter->wchan);
    if (!waiter->call)
        runtime_waits_inquire(inquiry);
}
