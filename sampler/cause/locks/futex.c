#include "sampler/cause/locks/futex.h"

#include "base/fd.h"
#include "base/kernel_abi.h"
#include "proc/pid_map.h"
#include "proc/process.h"
#include "sampler/cause/locks/bare_futex.h"
#include "sampler/cause/locks/libc_sync.h"
#include "sampler/cause/locks/script_locks.h"
#include "unwind/target/glibc.h"

#include <inttypes.h>
#include <linux/futex.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    /* In glibc's thread descriptor, the head of the robust list lies this far behind the TID. */
    TID_TO_ROBUST_LIST = 16,
    /* Its futex_offset leads from a mutex's place in that list to its lock word. */
    ROBUST_FUTEX_OFFSET = -32,
    /* The descriptor goes on for more than this behind the TID. */
    DESCRIPTOR_REACH = 1024,
    TID_OFFSET_X86_64 = 720,
    TID_OFFSET_ARM64 = 208,
    SMALLEST_PAGE = 4096,
};

typedef struct {
    uint64_t field; /* as read from the lock */
    pid_t pid;      /* 0 unless that names a live thread */
    pid_t tid;
    uint32_t absence; /* WAIT_LOCKED_AT_FORK, WAIT_OWNER_GONE or 0 */
} Owner;

typedef struct {
    SyncObject object;
    bool is_private;
    char *file;  /* that a shared lock is mapped from */
    Owner owner; /* for the tick only */
} LockWait;

/* Where the kernel knows a thread's descriptor to hold its TID; 0 if unknown. */
static uint64_t tid_address(pid_t tid)
{
    void *head = NULL;
    size_t size;
    return syscall(SYS_get_robust_list, tid, &head, &size) == 0 && head ? (uintptr_t)head - TID_TO_ROBUST_LIST
                                                                        : 0;
}

uint64_t futex_thread_pointer(pid_t tid)
{
    uint64_t address = tid_address(tid);
    return address ? address - TID_OFFSET_X86_64 : 0;
}

static bool is_thread_of(pid_t pid, pid_t tid)
{
    return access(process_path(pid, "task/%d", tid).text, F_OK) == 0;
}

/* Our TID for the thread whose descriptor holds its TID at `address`; 0 if there is none. */
static pid_t thread_with_tid_at(const Inquiry *inquiry, uint64_t address)
{
    pid_t inner;
    if (!inquiry_read(inquiry, address, &inner, sizeof inner))
        return 0;
    pid_t tid = pid_map_translate(inquiry->finder->tick.pids, inquiry->waiter->tid, inner);
    return tid && tid_address(tid) == address && is_thread_of(inquiry->waiter->pid, tid) ? tid : 0;
}

static pid_t thread_with_descriptor(const Inquiry *inquiry, uint64_t descriptor)
{
    static const uint64_t tid_offsets[] = {TID_OFFSET_X86_64, TID_OFFSET_ARM64};
    pid_t tid = 0;
    for (size_t i = 0; descriptor && !tid && i < G_N_ELEMENTS(tid_offsets); i++)
        tid = thread_with_tid_at(inquiry, descriptor + tid_offsets[i]);
    return tid;
}

/* The thread whose descriptor holds `address` behind its TID; 0 if there is none. */
static pid_t thread_with_field_at(const Inquiry *inquiry, uint64_t address)
{
    int64_t words[DESCRIPTOR_REACH / sizeof(int64_t)];
    uint64_t start = address - address % sizeof *words - sizeof words;
    if (!inquiry_read(inquiry, start, words, sizeof words))
        return 0;
    size_t from_tid = TID_TO_ROBUST_LIST + offsetof(struct robust_list_head, futex_offset);
    pid_t tid = 0;
    for (size_t i = from_tid / sizeof *words; !tid && i < G_N_ELEMENTS(words); i++)
        if (words[i] == ROBUST_FUTEX_OFFSET)
            tid = thread_with_tid_at(inquiry, start + i * sizeof *words - from_tid);
    return tid;
}

static uint64_t read_owner_field(const Inquiry *inquiry, const SyncObject *object)
{
    uint64_t field = 0;
    bool is_tid = object->owner_field == OWNER_TID;
    if (!inquiry_read(inquiry, object->owner_address, &field, is_tid ? sizeof(pid_t) : sizeof field))
        return 0;
    return is_tid ? field & FUTEX_TID_MASK : field;
}

/* Why a lock that only one process can use names `tid`, which is none of its threads. */
static uint32_t explain_absence(const Inquiry *inquiry, const LockWait *lock, uint64_t field, pid_t tid)
{
    ProcStat stat;
    /* An owner that has just unlocked it and exited is no longer in the field. */
    if (read_owner_field(inquiry, &lock->object) != field ||
        !proc_read_stat(inquiry->waiter->pid, inquiry->waiter->pid, &stat))
        return 0;
    bool is_copy = stat.flags & PROC_FORKED_WITHOUT_EXEC;
    return is_copy && is_thread_of(stat.parent_pid, tid) ? WAIT_LOCKED_AT_FORK : WAIT_OWNER_GONE;
}

static Owner resolve_owner(const Inquiry *inquiry, const LockWait *lock, uint64_t field)
{
    const Waiter *waiter = inquiry->waiter;
    if (lock->object.owner_field == OWNER_DESCRIPTOR) {
        pid_t tid = thread_with_descriptor(inquiry, field);
        return (Owner){field, tid ? waiter->pid : 0, .tid = tid};
    }
    pid_t tid = pid_map_translate(inquiry->finder->tick.pids, waiter->tid, (pid_t)field);
    if (tid && is_thread_of(waiter->pid, tid))
        return (Owner){field, waiter->pid, .tid = tid};
    if (tid && lock->is_private)
        return (Owner){field, .absence = explain_absence(inquiry, lock, field, tid)};
    pid_t pid = tid && lock->file ? (pid_t)process_status_field(tid, "Tgid:") : 0;
    return (Owner){field, pid, .tid = pid ? tid : 0};
}

/* However many threads wait for a lock, it is read once a tick. */
static Owner owner_now(const Inquiry *inquiry, const LockWait *lock, uint64_t now_ns)
{
    GHashTable *locks = inquiry->finder->tick.locks;
    if (inquiry->finder->tick.locks_read_ns != now_ns)
        g_hash_table_remove_all(locks);
    inquiry->finder->tick.locks_read_ns = now_ns;

    typedef struct {
        pid_t pid;
        Owner owner;
    } TimeReading;
    void *key = GSIZE_TO_POINTER(lock->object.owner_address);
    const TimeReading *known = g_hash_table_lookup(locks, key);
    if (known && known->pid == inquiry->waiter->pid)
        return known->owner;

    uint64_t field = read_owner_field(inquiry, &lock->object);
    TimeReading reading = {inquiry->waiter->pid,
                           field == lock->owner.field ? lock->owner : resolve_owner(inquiry, lock, field)};
    g_hash_table_insert(locks, key, g_memdup2(&reading, sizeof reading));
    return reading.owner;
}

static void set_owner(Cause *cause, Owner owner)
{
    cause_set_holder(cause, owner.pid, owner.tid, true);
    cause->flags = (cause->flags & ~(WAIT_LOCKED_AT_FORK | WAIT_OWNER_GONE)) | owner.absence;
}

static bool track(const Inquiry *inquiry, void *subject, uint64_t now_ns)
{
    LockWait *lock = subject;
    uint32_t absence = lock->owner.absence;
    lock->owner = owner_now(inquiry, lock, now_ns);
    if (lock->owner.tid == inquiry->cause->holder_tid && lock->owner.absence == absence)
        return false;
    set_owner(inquiry->cause, lock->owner);
    return true;
}

/* The owner of a shared lock may have died, or be of another PID namespace, so that its TID means a stranger.
 */
static bool check_other_process(const Completion *completion, const void *subject)
{
    const LockWait *lock = subject;
    Cause *cause = completion->cause;
    if (!cause->holder_pid || cause->holder_pid == completion->pid)
        return false;
    g_autofree char *maps = mm_guard_read_maps(NULL, cause->holder_tid, cause->holder_tid);
    if (!maps || !strstr(maps, lock->file))
        cause_set_holder(cause, 0, 0, false);
    return false;
}

static void clear(void *subject)
{
    g_free(((LockWait *)subject)->file);
}

static const FollowUp follow_up = {
    .subject_size = sizeof(LockWait),
    .clear = clear,
    .longest_pause_ns = NS_PER_S,
    .track = track,
    .complete = check_other_process,
};

static LockWait find_owner(const Inquiry *inquiry, const FutexWait *wait, const SyncObject *object)
{
    LockWait lock = {.object = *object, .is_private = wait->is_private};
    if (!wait->is_private)
        lock.file = g_strdup(address_space_file_at(inquiry->waiter->space, wait->address));
    lock.owner = resolve_owner(inquiry, &lock, read_owner_field(inquiry, object));
    return lock;
}

static bool read_around(const Inquiry *inquiry, FutexWait *wait)
{
    if (inquiry_read(inquiry, wait->address - SYNC_REACH, wait->around, sizeof wait->around))
        return true;
    memset(wait->around, 0, sizeof wait->around);
    size_t before = MIN(wait->address % SMALLEST_PAGE, SYNC_REACH);
    size_t after = MIN(SMALLEST_PAGE - wait->address % SMALLEST_PAGE, SYNC_REACH);
    return inquiry_read(inquiry, wait->address - before, wait->around + SYNC_REACH - before, before + after);
}

static bool is_generic_call(const Inquiry *inquiry)
{
    uint8_t code[GENERIC_CALL_SIZE];
    return inquiry_read(inquiry, inquiry->waiter->call->pc - sizeof code, code, sizeof code) &&
           libc_sync_is_generic_call(code);
}

static const CodeModule *calling_module(const Inquiry *inquiry)
{
    return address_space_locate(inquiry->waiter->space, inquiry->waiter->call->pc).module;
}

static bool is_in_known_glibc(const Inquiry *inquiry)
{
    int release = module_glibc_release(calling_module(inquiry));
    return release >= OLDEST_KNOWN_GLIBC && release <= NEWEST_KNOWN_GLIBC;
}

static void note_unknown_library(const Inquiry *inquiry)
{
    if (module_is_c_library(calling_module(inquiry)) && !is_in_known_glibc(inquiry) &&
        !is_generic_call(inquiry))
        inquiry->cause->note =
            "Some locks and joins may lack their holders, and deadlocks be missed: the C library "
            "is not one of glibc 2." G_STRINGIFY(OLDEST_KNOWN_GLIBC) " to 2." G_STRINGIFY(
                NEWEST_KNOWN_GLIBC) ".";
}

static void name_object(const Inquiry *inquiry, const SyncObject *object, bool with_address)
{
    Cause *cause = inquiry->cause;
    cause->kind = object->is_lock ? WAIT_LOCK : WAIT_CONDITION;
    cause->is_semaphore = object->is_semaphore;
    cause->flags |= object->is_crowded ? WAIT_CROWDED : 0;
    cause_set_resource(cause, with_address ? g_strdup_printf("%s at 0x%" PRIx64, object->noun, object->start)
                                           : g_strdup(object->noun));
    ModuleAddress place = address_space_locate(inquiry->waiter->space, object->start);
    if (module_ref(place.module)) {
        module_unref(cause->variable.module);
        cause->variable = place;
    }
}

/* A join waits on the word that the kernel clears as the thread exits: the TID, or since glibc 2.43
 * `joinstate`. The kernel's wake-up is not private, unlike those of the descriptor's other futexes. */
static bool name_join(const Inquiry *inquiry, const FutexWait *wait)
{
    if (wait->is_private || !wait->expected)
        return false;
    pid_t tid = thread_with_tid_at(inquiry, wait->address) ?: thread_with_field_at(inquiry, wait->address);
    if (!tid)
        return false;
    cause_set_resource(inquiry->cause, g_strdup("thread exit"));
    cause_set_holder(inquiry->cause, inquiry->waiter->pid, tid, true);
    return true;
}

static bool name_libc_object(const Inquiry *inquiry, const FutexWait *wait)
{
    SyncObject object;
    if (!libc_sync_recognize(wait, &object) || (!object.is_certain && is_generic_call(inquiry)))
        return false;
    bool has_owner = object.owner_field != OWNER_NOWHERE;
    LockWait lock = has_owner ? find_owner(inquiry, wait, &object) : (LockWait){0};
    /* In a static program or an unknown library, only a live owner tells a lock from other layouts. */
    bool is_owned = lock.owner.tid || lock.owner.absence == WAIT_LOCKED_AT_FORK;
    if (object.is_lock && !object.is_certain && !is_owned && !is_in_known_glibc(inquiry)) {
        clear(&lock);
        return false;
    }
    set_owner(inquiry->cause, lock.owner);
    if (has_owner)
        inquiry_follow_up(inquiry, &follow_up, &lock);
    /* Pools have a condition for each thread, and Python a new semaphore for each wait. */
    name_object(inquiry, &object, object.is_lock);
    return true;
}

static bool name_bare_lock(const Inquiry *inquiry, const FutexWait *wait)
{
    SyncObject object;
    if (!is_generic_call(inquiry) || !bare_futex_recognize(inquiry, wait, &object))
        return false;
    name_object(inquiry, &object, true);
    return true;
}

void futex_inquire(const Inquiry *inquiry)
{
    int operation = (int)inquiry_argument(inquiry, 1);
    FutexWait wait = {
        .address = inquiry_argument(inquiry, 0),
        .expected = (uint32_t)inquiry_argument(inquiry, 2),
        .command = operation & FUTEX_CMD_MASK,
        .is_private = operation & FUTEX_PRIVATE_FLAG,
    };
    inquiry->cause->flags |= wait.is_private ? WAIT_PRIVATE : 0;
    if (wait.command == FUTEX_LOCK_PI2)
        wait.command = FUTEX_LOCK_PI;
    if (script_locks_inquire(inquiry) || !read_around(inquiry, &wait) || name_join(inquiry, &wait) ||
        name_libc_object(inquiry, &wait) || name_bare_lock(inquiry, &wait))
        return;
    note_unknown_library(inquiry);
    name_object(inquiry, &(SyncObject){.noun = "futex", .start = wait.address}, true);
    inquiry->cause->resource_type = RESOURCE_FUTEX;
}
