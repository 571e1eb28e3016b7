#include "sampler/cause/locks/libc_sync.h"

#include <errno.h>
#include <glib.h>
#include <linux/futex.h>
#include <pthread.h>
#include <string.h>

/* These layouts are part of glibc's ABI, but for the condition's, of which there are two. */
typedef struct __pthread_mutex_s Mutex;
typedef struct __pthread_rwlock_arch_t Rwlock;

enum {
    CONTENDED = 2, /* a lock word that has waiters */
    MOST_THREADS = 4 * 1024 * 1024,

    MUTEX_TYPE = 3,
    MUTEX_ROBUST = 16,
    MUTEX_SHARED = 128,
    MUTEX_ELISION = 256 | 512,
    MUTEX_OPTIONS = MUTEX_TYPE | MUTEX_SHARED | MUTEX_ELISION,

    RWLOCK_WRITE_PHASE = 1,
    RWLOCK_WRITE_LOCKED = 2,
    RWLOCK_FUTEX_USED = 2,

    CONDITION_WAITER = 8, /* what each adds to `wrefs` */
};

/* `offset` is from the futex word. */
static void read_at(const FutexWait *wait, int offset, void *bytes, size_t size)
{
    memcpy(bytes, wait->around + SYNC_REACH + offset, size);
}

static uint32_t u32_at(const FutexWait *wait, int offset)
{
    uint32_t value;
    read_at(wait, offset, &value, sizeof value);
    return value;
}

static uint64_t u64_at(const FutexWait *wait, int offset)
{
    uint64_t value;
    read_at(wait, offset, &value, sizeof value);
    return value;
}

static bool is_plain_mutex(const FutexWait *wait, const Mutex *mutex)
{
    bool is_recursive = (mutex->__kind & MUTEX_TYPE) == PTHREAD_MUTEX_RECURSIVE;
    /* Between two owners, the fields are all zero, as they may be in any other lock. */
    bool is_in_use = mutex->__nusers > 0 || mutex->__owner == 0;
    return wait->expected == CONTENDED && (unsigned)mutex->__lock <= CONTENDED &&
           !(mutex->__kind & ~MUTEX_OPTIONS) && wait->is_private == !(mutex->__kind & MUTEX_SHARED) &&
           (is_recursive || mutex->__count == 0) && (unsigned)mutex->__owner <= MOST_THREADS &&
           mutex->__nusers <= MOST_THREADS && is_in_use && !mutex->__list.__prev && !mutex->__list.__next;
}

static bool is_robust_mutex(const FutexWait *wait, const Mutex *mutex)
{
    uint32_t owner = mutex->__lock & FUTEX_TID_MASK;
    return (wait->expected & FUTEX_WAITERS) && !wait->is_private &&
           (mutex->__kind & ~MUTEX_OPTIONS) == MUTEX_ROBUST && owner <= MOST_THREADS &&
           mutex->__nusers <= MOST_THREADS;
}

static bool recognize_mutex(const FutexWait *wait, SyncObject *object)
{
    Mutex mutex;
    read_at(wait, 0, &mutex, sizeof mutex);
    *object = (SyncObject){"mutex", true, wait->address, OWNER_TID, .owner_address = wait->address};
    object->is_certain = wait->command == FUTEX_LOCK_PI;
    if (wait->command == FUTEX_LOCK_PI || is_robust_mutex(wait, &mutex))
        return true;
    object->owner_address += offsetof(Mutex, __owner);
    return is_plain_mutex(wait, &mutex);
}

static bool is_rwlock_at(const FutexWait *wait, int offset)
{
    Rwlock lock;
    read_at(wait, -offset, &lock, sizeof lock);
    uint32_t most = RWLOCK_FUTEX_USED | 1;
    bool on_readers = offset == offsetof(Rwlock, __readers);
    bool expected_fits = on_readers ? lock.__flags == PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP &&
                                          (wait->expected & RWLOCK_WRITE_LOCKED)
                                    : (wait->expected | 1) == most;
    return expected_fits && (wait->address - offset) % _Alignof(Rwlock) == 0 &&
           (lock.__readers & (RWLOCK_WRITE_PHASE | RWLOCK_WRITE_LOCKED)) &&
           lock.__readers / 8 <= MOST_THREADS && lock.__wrphase_futex <= most &&
           lock.__writers_futex <= most && !lock.__pad3 && !lock.__pad4 && !lock.__pad2 &&
           (unsigned)lock.__cur_writer <= MOST_THREADS && lock.__shared == !wait->is_private &&
           lock.__flags <= PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP &&
           (on_readers || lock.__writers_futex || lock.__cur_writer);
}

static bool recognize_rwlock(const FutexWait *wait, SyncObject *object)
{
    static const int words[] = {
        offsetof(Rwlock, __wrphase_futex),
        offsetof(Rwlock, __writers_futex),
        offsetof(Rwlock, __readers),
    };
    for (size_t i = 0; wait->command == FUTEX_WAIT_BITSET && i < G_N_ELEMENTS(words); i++) {
        uint64_t start = wait->address - words[i];
        *object = (SyncObject){"rwlock", true, start, OWNER_TID,
                               .owner_address = start + offsetof(Rwlock, __cur_writer)};
        if (is_rwlock_at(wait, words[i]))
            return true;
    }
    return false;
}

/* `signals` is where the pair of futex words starts, and `size` what lies before it. */
static bool is_condition(const FutexWait *wait, int signals, int size)
{
    uint32_t references = u32_at(wait, signals - 4);
    uint64_t entered = u64_at(wait, signals - size) >> 1, left = u64_at(wait, signals - size + 8) >> 1;
    return references >= CONDITION_WAITER && references / CONDITION_WAITER <= MOST_THREADS &&
           (references & 1) == !wait->is_private && entered > left && entered / 4 < UINT64_C(1) << 40;
}

static bool recognize_condition(const FutexWait *wait, SyncObject *object)
{
    enum {
        OLD_SIZE = 40, /* until glibc 2.40, each of the two groups counted its sleepers */
        OLD_SLEEPERS = -24,
        NEW_SIZE = 32,
    };
    int signals = -(int)(wait->address % 8);
    uint32_t sleepers = u32_at(wait, OLD_SLEEPERS) / 2;
    bool is_old = wait->expected == 0 && sleepers > 0 &&
                  sleepers <= u32_at(wait, signals - 4) / CONDITION_WAITER &&
                  is_condition(wait, signals, OLD_SIZE);
    uint64_t unsignalled = (u64_at(wait, signals - NEW_SIZE) >> 1) - u64_at(wait, signals - NEW_SIZE + 8);
    bool is_new = unsignalled > 0 && unsignalled < 1 << 30 && is_condition(wait, signals, NEW_SIZE);
    *object = (SyncObject){.noun = "condition variable",
                           .start = wait->address + signals - (is_old ? OLD_SIZE : NEW_SIZE)};
    /* Until glibc 2.32, a wait with no timeout uses FUTEX_WAIT. */
    return wait->command == FUTEX_WAIT_BITSET ? is_old || is_new : wait->command == FUTEX_WAIT && is_old;
}

static bool recognize_semaphore(const FutexWait *wait, SyncObject *object)
{
    uint32_t waiters = u32_at(wait, 4), sharing = u32_at(wait, 8);
    *object = (SyncObject){
        .noun = "semaphore", .start = wait->address, .is_semaphore = true, .is_crowded = waiters > 1};
    return wait->command == FUTEX_WAIT_BITSET && wait->expected == 0 && wait->address % 8 == 0 &&
           waiters > 0 && waiters <= MOST_THREADS && sharing == (wait->is_private ? 0 : FUTEX_PRIVATE_FLAG);
}

/* The lock of a stream, a malloc arena and the like. Some go on with a count and their owner. */
static bool recognize_internal_lock(const FutexWait *wait, SyncObject *object)
{
    bool is_barrier_of_two = u32_at(wait, -4) == 3 && u32_at(wait, 4) == 2;
    bool has_owner = wait->address % 8 == 0;
    *object = (SyncObject){"lock", true, wait->address, has_owner ? OWNER_DESCRIPTOR : OWNER_NOWHERE,
                           .owner_address = wait->address + 8};
    return wait->command == FUTEX_WAIT && wait->expected == CONTENDED && !is_barrier_of_two;
}

/* A normal one does not record its owner. */
static bool recognize_musl_mutex(const FutexWait *wait, SyncObject *object)
{
    uint32_t type = u32_at(wait, -4), waiters = u32_at(wait, 4);
    *object = (SyncObject){.noun = "mutex", .is_lock = true, .start = wait->address - 4, .is_certain = true};
    return wait->command == FUTEX_WAIT && wait->expected == (FUTEX_WAITERS | EBUSY) &&
           (type & ~MUTEX_SHARED) == 0 && waiters > 0 && waiters <= MOST_THREADS;
}

bool libc_sync_recognize(const FutexWait *wait, SyncObject *object)
{
    static bool (*const recognizers[])(const FutexWait *, SyncObject *) = {
        recognize_rwlock,    recognize_mutex,         recognize_condition,
        recognize_semaphore, recognize_internal_lock, recognize_musl_mutex,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(recognizers); i++)
        if (recognizers[i](wait, object))
            return true;
    return false;
}

bool libc_sync_is_generic_call(const uint8_t code[static GENERIC_CALL_SIZE])
{
    /* It is written in assembly, and is the same in every release. */
    static const uint8_t endings[][GENERIC_CALL_SIZE] = {
        /* x86-64: mov %r8,%r10; mov %r9,%r8; mov 8(%rsp),%r9; syscall */
        {0x89, 0xc2, 0x4d, 0x89, 0xc8, 0x4c, 0x8b, 0x4c, 0x24, 0x08, 0x0f, 0x05},
        /* arm64: mov x5, x6; mov x6, x7; svc 0 */
        {0xe5, 0x03, 0x06, 0xaa, 0xe6, 0x03, 0x07, 0xaa, 0x01, 0x00, 0x00, 0xd4},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        if (memcmp(code, endings[i], GENERIC_CALL_SIZE) == 0)
            return true;
    return false;
}
