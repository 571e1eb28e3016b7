#include "sampler/cause/cause.h"

#include "kernel-syms/syscalls.h"
#include "sampler/cause/descriptor.h"

struct CauseFinder {
    GHashTable *kinds; /* system call name -> WaitKind */
};

/* The first argument of a WAIT_DISK or WAIT_NETWORK call is a descriptor. */
static const char *const calls[WAIT_KIND_COUNT] = {
    [WAIT_DISK] = "read write readv writev pread64 pwrite64 preadv pwritev fsync fdatasync sync_file_range "
                  "fallocate ftruncate getdents64 sendfile",
    [WAIT_NETWORK] = "accept accept4 connect recvfrom recvmsg recvmmsg sendto sendmsg sendmmsg",
    [WAIT_LOCK] = "flock fcntl semop semtimedop",
    [WAIT_CONDITION] = "futex",
    [WAIT_CHILD] = "wait4 waitid vfork clone clone3",
    [WAIT_SLEEP] = "nanosleep clock_nanosleep pause rt_sigsuspend rt_sigtimedwait",
    [WAIT_POLL] = "poll ppoll select pselect6 epoll_wait epoll_pwait epoll_pwait2 io_uring_enter",
};

CauseFinder *cause_finder_new(void)
{
    CauseFinder *finder = g_new0(CauseFinder, 1);
    finder->kinds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int kind = 0; kind < WAIT_KIND_COUNT; kind++) {
        g_autofree char **names = g_strsplit(calls[kind] ? calls[kind] : "", " ", 0);
        for (char **name = names; *name; name++)
            g_hash_table_insert(finder->kinds, *name, GINT_TO_POINTER(kind));
    }
    return finder;
}

void cause_finder_free(CauseFinder *finder)
{
    g_hash_table_unref(finder->kinds);
    g_free(finder);
}

void cause_clear(Cause *cause)
{
    g_free(cause->resource);
    g_free(cause->holder_name);
    g_free(cause->holder_state);
    *cause = (Cause){0};
}

Cause cause_copy(const Cause *cause)
{
    Cause copy = *cause;
    copy.resource = g_strdup(cause->resource);
    copy.holder_name = g_strdup(cause->holder_name);
    copy.holder_state = g_strdup(cause->holder_state);
    return copy;
}

Cause cause_find(CauseFinder *finder, const Waiter *waiter)
{
    Cause cause = {.flags = waiter->state == 'D' ? WAIT_UNINTERRUPTIBLE : 0};
    const char *name = waiter->call ? syscall_name(waiter->call->number) : NULL;
    if (waiter->state == 'T' || waiter->state == 't')
        cause.kind = WAIT_STOPPED;
    else if (name)
        cause.kind = GPOINTER_TO_INT(g_hash_table_lookup(finder->kinds, name));
    else if (waiter->call && waiter->call->number == PROC_NO_SYSCALL)
        cause.kind = WAIT_PAGE_FAULT;

    Descriptor descriptor;
    if (name && (cause.kind == WAIT_DISK || cause.kind == WAIT_NETWORK) &&
        descriptor_identify(waiter->tid, (int)waiter->call->arguments[0], &descriptor)) {
        cause.kind = descriptor_wait_kind(&descriptor);
        cause.resource = g_strdup(descriptor.name);
    }
    return cause;
}

bool cause_refresh(G_GNUC_UNUSED CauseFinder *finder, G_GNUC_UNUSED const Waiter *waiter,
                   G_GNUC_UNUSED Cause *cause, G_GNUC_UNUSED uint64_t now_ns)
{
    return false;
}

void cause_complete(G_GNUC_UNUSED CauseFinder *finder, G_GNUC_UNUSED Cause *cause)
{
}
