#include "sampler/cause/locks/file_locks.h"

#include "sampler/cause/common/owners.h"
#include "sampler/cause/locks/contenders.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

enum {
    MOST_LOCKERS = 16
};

static bool stands_in_the_way(Opening opening, const void *subject)
{
    const FileLockWait *wait = subject;
    bool is_own = opening.pid == wait->wanted.pid && opening.number == wait->file.number;
    g_autofree char *info = is_own ? NULL : descriptor_info(opening.pid, opening.number);
    g_autoptr(GArray) locks = lock_list_conflicts(info ? info : "", &wait->wanted);
    return locks->len > 0;
}

Opening file_locks_recent_holder(CauseFinder *finder, const FileLockWait *wait)
{
    ContenderList list = contenders_for(finder->contenders, wait->file.inode);
    for (size_t i = 0; i < CONTENDERS_KEPT && list.latest_first[i].pid; i++) {
        Opening opening = list.latest_first[i];
        if (stands_in_the_way(opening, wait) && descriptor_is_same(&wait->file, opening.pid, opening.number))
            return opening;
    }
    return (Opening){0};
}

static Opening find_in_locker(const FileLockWait *wait, const FileLock *held)
{
    g_autoptr(DIR) descriptors = process_open_folder(held->pid, "fd");
    /* Another user's descriptors are hidden, so there the list has to be believed. */
    if (!descriptors && errno == EACCES && held->device == wait->file.device)
        return (Opening){held->pid, -1};
    for (int number; (number = process_next_number(descriptors)) >= 0;) {
        g_autofree char *link = descriptor_link(held->pid, number);
        Opening opening = {held->pid, number};
        if (link && link[0] == '/' && stands_in_the_way(opening, wait) &&
            descriptor_is_same(&wait->file, held->pid, number))
            return opening;
    }
    return (Opening){0};
}

/* Such a lock belongs to an open file, which outlives the process that took it and passes to children. Of the
 * processes that share it, the eldest stands for all. */
static Opening find_heir(const Completion *completion, const FileLockWait *wait)
{
    OwnerQuery query = {.descriptor = &wait->file, .accept = stands_in_the_way, .context = wait};
    g_autoptr(GArray) openings = owners_find(completion->finder->later.owners, &query);
    Opening eldest = {0};
    uint64_t eldest_start = UINT64_MAX;
    for (unsigned i = 0; openings && i < openings->len; i++) {
        Opening opening = g_array_index(openings, Opening, i);
        ProcStat stat;
        if (proc_read_stat(opening.pid, opening.pid, &stat) && stat.start_ticks < eldest_start) {
            eldest = opening;
            eldest_start = stat.start_ticks;
        }
    }
    return eldest;
}

Opening file_locks_listed_holder(const Completion *completion, const FileLockWait *wait, const GArray *locks)
{
    Opening holder = {0};
    for (unsigned i = 0; i < MIN(locks->len, MOST_LOCKERS) && !holder.pid; i++)
        holder = find_in_locker(wait, &g_array_index(locks, FileLock, i));
    if (!holder.pid)
        holder = find_heir(completion, wait);
    if (holder.pid && holder.number >= 0)
        contenders_note(completion->finder->contenders, wait->file.inode, holder);
    return holder;
}

static Opening find_in_list(const Completion *completion, const FileLockWait *wait)
{
    g_auto(Spending) spending = budget_spend_waiting(&completion->finder->later.lock_lists);
    if (!spending_allowed(&spending))
        return (Opening){0};
    g_autofree char *text = lock_list_read();
    g_autoptr(GArray) locks = lock_list_conflicts(text, &wait->wanted);
    return file_locks_listed_holder(completion, wait, locks);
}

static bool complete(const Completion *completion, const void *subject)
{
    const FileLockWait *wait = subject;
    if (completion->cause->holder_pid)
        return false;
    Opening holder = file_locks_recent_holder(completion->finder, wait);
    if (holder.pid)
        contenders_note(completion->finder->contenders, wait->file.inode, holder);
    else
        holder = find_in_list(completion, wait);
    /* If the waiter has run since, this is the holder of a later moment. */
    if (process_runs(completion->tid) == wait->runs)
        cause_set_holder(completion->cause, holder.pid, 0, true);
    return true;
}

static void clear(void *subject)
{
    descriptor_clear(&((FileLockWait *)subject)->file);
}

static void look(const Inquiry *inquiry, const void *subject)
{
    static const FollowUp follow_up = {
        .subject_size = sizeof(FileLockWait),
        .clear = clear,
        .look = look,
        .longest_pause_ns = 500 * NS_PER_MS,
        .complete = complete,
    };
    FileLockWait wait = *(const FileLockWait *)subject;
    wait.file = descriptor_copy(&wait.file);
    Opening holder = file_locks_recent_holder(inquiry->finder, &wait);
    if (holder.pid)
        contenders_note(inquiry->finder->contenders, wait.file.inode, holder);
    else
        wait.runs = process_runs(inquiry->waiter->tid);
    cause_set_resource(inquiry->cause, descriptor_name(&wait.file));
    cause_set_holder(inquiry->cause, holder.pid, 0, true);
    inquiry_follow_up(inquiry, &follow_up, &wait);
}

static void wait_for(const Inquiry *inquiry, const Descriptor *file, FileLock wanted)
{
    if (!file->inode)
        return;
    wanted.pid = inquiry->waiter->pid;
    wanted.inode = file->inode;
    look(inquiry, &(FileLockWait){.file = *file, .wanted = wanted});
    contenders_note(inquiry->finder->contenders, file->inode, (Opening){wanted.pid, file->number});
}

void file_locks_flock(const Inquiry *inquiry)
{
    g_auto(Descriptor) file = descriptor_identify(inquiry->waiter->tid, (int)inquiry_argument(inquiry, 0));
    bool exclusive = inquiry_argument(inquiry, 1) & LOCK_EX;
    wait_for(inquiry, &file, (FileLock){.type = FILE_LOCK_FLOCK, .exclusive = exclusive, .last = UINT64_MAX});
}

static uint64_t origin_of(const Inquiry *inquiry, const Descriptor *file, int whence)
{
    uint64_t origin = whence == SEEK_END ? file->size : 0;
    g_autofree char *info = whence == SEEK_CUR ? descriptor_info(inquiry->waiter->tid, file->number) : NULL;
    if (info)
        proc_parse_field(info, "pos:", 10, &origin);
    return origin;
}

void file_locks_fcntl(const Inquiry *inquiry)
{
    int command = (int)inquiry_argument(inquiry, 1);
    if (command != F_SETLKW && command != F_OFD_SETLKW)
        return;
    g_auto(Descriptor) file = descriptor_identify(inquiry->waiter->tid, (int)inquiry_argument(inquiry, 0));
    inquiry->cause->kind = WAIT_LOCK;
    cause_set_resource(inquiry->cause, descriptor_name(&file));
    struct flock request;
    if (!inquiry_read(inquiry, inquiry_argument(inquiry, 2), &request, sizeof request))
        return;

    /* A length of 0 means the rest of the file, and a negative one the bytes before the start. */
    uint64_t start = origin_of(inquiry, &file, request.l_whence) + request.l_start;
    FileLock wanted = {
        .type = command == F_SETLKW ? FILE_LOCK_POSIX : FILE_LOCK_OFD,
        .exclusive = request.l_type == F_WRLCK,
        .first = start + MIN(request.l_len, 0),
        .last = request.l_len == 0 ? UINT64_MAX : start + MAX(request.l_len, 0) - 1,
    };
    wait_for(inquiry, &file, wanted);
}
