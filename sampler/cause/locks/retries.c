#include "sampler/cause/locks/retries.h"

#include "proc/process.h"
#include "sampler/cause/locks/file_locks.h"
#include "sampler/cause/locks/futex.h"
#include "unwind/target/glibc.h"

#include <errno.h>
#include <linux/kcmp.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Between searches for one process. It doubles while they find nothing. */
#define FIRST_PAUSE_NS (100 * NS_PER_MS)
#define LONGEST_PAUSE_NS (3 * NS_PER_S)

enum {
    MOST_PROCESSES = 1024,
    MOST_DESCRIPTORS = 1024,
    LOCK_FILE_SIZE = 32, /* room for a PID */
};

/* The file of a process that was last found locked by another. */
typedef struct {
    FileLockWait wait; /* its file has no inode if there is none */
    uint64_t pause_ns;
    uint64_t search_due_ns;
} Suspect;

static void suspect_free(void *suspect)
{
    descriptor_clear(&((Suspect *)suspect)->wait.file);
    g_free(suspect);
}

Cache retries_cache_new(void)
{
    return cache_new(MOST_PROCESSES, suspect_free);
}

/* A worker inherits its master's locked PID file, and does not want it. */
static bool is_inherited(const FileLockWait *wait, Opening holder)
{
    long order = syscall(SYS_kcmp, wait->wanted.pid, holder.pid, KCMP_FILE, wait->file.number, holder.number);
    return order < 0 ? wait->file.number == holder.number : order == 0;
}

static bool is_rival(const FileLockWait *wait, Opening holder)
{
    return holder.pid && holder.pid != wait->wanted.pid && !is_inherited(wait, holder);
}

/* What was asked for is unknown, so only a write lock is sure to be in the way. */
static bool is_locked_by_rival(const Completion *completion, const char *list, FileLockWait *wait)
{
    static const FileLockType types[] = {FILE_LOCK_POSIX, FILE_LOCK_FLOCK};
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        wait->wanted =
            (FileLock){types[i], .pid = completion->pid, .inode = wait->file.inode, .last = UINT64_MAX};
        g_autoptr(GArray) locks = lock_list_conflicts(list, &wait->wanted);
        if (locks->len == 0 || g_array_index(locks, FileLock, 0).pid == completion->pid)
            continue;
        if (is_rival(wait, file_locks_listed_holder(completion, wait, locks)))
            return true;
    }
    return false;
}

/* EAGAIN may be old, and from anything. So either the stack must show code that can be retrying, or the file
 * is good for nothing but its lock. */
static bool may_be_wanted(const Completion *completion, const Descriptor *file)
{
    return file->type == DESCRIPTOR_FILE && file->inode && file->number > STDERR_FILENO &&
           (completion->cause->caller_may_retry || file->size <= LOCK_FILE_SIZE);
}

static FileLockWait search(const Completion *completion)
{
    g_auto(Spending) spending = budget_spend_waiting(&completion->finder->later.lock_lists);
    g_autoptr(DIR) descriptors = process_open_folder(completion->tid, "fd");
    g_autofree char *list = NULL;
    for (int seen = 0, number; seen < MOST_DESCRIPTORS && spending_allowed(&spending) &&
                               (number = process_next_number(descriptors)) >= 0;
         seen++) {
        FileLockWait wait = {.file = descriptor_identify(completion->tid, number)};
        if (may_be_wanted(completion, &wait.file)) {
            list = list ?: lock_list_read();
            if (is_locked_by_rival(completion, list, &wait))
                return wait;
        }
        descriptor_clear(&wait.file);
    }
    return (FileLockWait){0};
}

static pid_t present_holder(const Completion *completion, const FileLockWait *wait)
{
    if (!may_be_wanted(completion, &wait->file) ||
        !descriptor_is_same(&wait->file, completion->tid, wait->file.number))
        return 0;
    Opening holder = file_locks_recent_holder(completion->finder, wait);
    return is_rival(wait, holder) ? holder.pid : 0;
}

static bool complete(const Completion *completion, G_GNUC_UNUSED const void *subject)
{
    /* Without the stack's word, nothing tells which of several threads has opened the file. */
    ProcStat stat;
    if (!completion->cause->caller_may_retry &&
        (!proc_read_stat(completion->pid, completion->tid, &stat) || stat.thread_count > 1))
        return false;
    Cache suspects = completion->finder->later.retries;
    Suspect *suspect =
        cache_get(suspects, completion->pid) ?: cache_put(suspects, completion->pid, g_new0(Suspect, 1));
    pid_t holder = present_holder(completion, &suspect->wait);
    if (!holder && clock_now_ns() >= suspect->search_due_ns) {
        descriptor_clear(&suspect->wait.file);
        suspect->wait = search(completion);
        holder = present_holder(completion, &suspect->wait);
        suspect->pause_ns = CLAMP(holder ? 0 : 2 * suspect->pause_ns, FIRST_PAUSE_NS, LONGEST_PAUSE_NS);
        suspect->search_due_ns = clock_now_ns() + suspect->pause_ns;
    }
    if (!holder)
        return false;
    Cause *cause = completion->cause;
    cause->kind = WAIT_LOCK;
    cause->flags |= WAIT_RETRYING;
    cause_set_resource(cause, descriptor_name(&suspect->wait.file));
    cause_set_holder(cause, holder, 0, false);
    return true;
}

/* 0 if it cannot be read. */
static int last_error(const Inquiry *inquiry)
{
    const Waiter *waiter = inquiry->waiter;
    ModuleAddress call = address_space_locate(waiter->space, waiter->call->pc);
    uint64_t slot = module_errno_slot(call.module), offset;
    uint64_t thread_pointer = slot ? futex_thread_pointer(waiter->tid) : 0;
    int error_number;
    bool is_read = thread_pointer &&
                   inquiry_read(inquiry, waiter->call->pc - call.address + slot, &offset, sizeof offset) &&
                   inquiry_read(inquiry, thread_pointer + offset, &error_number, sizeof error_number);
    return is_read ? error_number : 0;
}

void retries_inquire(const Inquiry *inquiry)
{
    static const FollowUp follow_up = {.longest_pause_ns = NS_PER_S, .complete = complete};
    int error_number = inquiry->waiter->space ? last_error(inquiry) : 0;
    if (error_number == EAGAIN)
        inquiry_follow_up(inquiry, &follow_up, NULL);
    else if (error_number == ECONNREFUSED)
        cause_set_resource(inquiry->cause, g_strdup("after ECONNREFUSED"));
    else if (error_number == EHOSTUNREACH)
        cause_set_resource(inquiry->cause, g_strdup("after EHOSTUNREACH"));
}
