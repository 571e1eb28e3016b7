#include "sampler/cause/common/wchan.h"

#include <glib.h>
#include <string.h>

/* Parts of names, since the names vary between kernels. The first match counts. */
static const struct {
    WaitKind kind;
    const char *parts[13];
} hints[] = {
    {WAIT_STOPPED, {"do_signal_stop", "ptrace_stop", "freezer", "refrigerator"}},
    {WAIT_PIPE, {"pipe_read", "pipe_write", "pipe_wait", "wait_for_partner", "fifo_open"}},
    {WAIT_NETWORK,
     {"sk_wait", "sk_stream", "skb_wait", "inet_csk", "inet_stream", "unix_stream", "unix_wait",
      "alloc_send"}},
    {WAIT_TERMINAL, {"n_tty_"}},
    {WAIT_LOCK, {"locks_lock", "flock_lock", "fcntl_setlk", "break_lease", "rt_mutex"}},
    {WAIT_CONDITION, {"futex", "semtimedop"}},
    {WAIT_CHILD, {"do_wait", "kernel_clone", "vfork"}},
    {WAIT_SLEEP, {"nanosleep", "sys_pause", "sigsuspend", "sigtimedwait"}},
    {WAIT_POLL, {"poll", "do_select", "io_cqring"}},
    {WAIT_PAGE_FAULT, {"userfault", "do_swap_page", "filemap_fault"}},
    {WAIT_DISK,
     {"io_schedule", "folio_wait", "wait_on_page", "wait_on_buffer", "jbd2", "xlog", "blk_", "submit_bio",
      "balance_dirty", "request_wait_answer", "rpc_wait", "filemap_"}},
};

WaitKind wchan_wait_kind(const char *wchan)
{
    for (size_t i = 0; wchan && i < G_N_ELEMENTS(hints); i++)
        for (const char *const *part = hints[i].parts; *part; part++)
            if (strstr(wchan, *part))
                return hints[i].kind;
    return WAIT_OTHER;
}
