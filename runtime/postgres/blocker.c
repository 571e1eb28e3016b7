/* The lists are in shared memory, and are read without the lock that guards them. So each walk is bounded,
 * and each entry must point back to the lock. */
#include "runtime/postgres/blocker.h"

enum {
    MOST_ENTRIES = 128,
    LOCK_MODES = 8,
};

typedef struct {
    uint64_t previous;
    uint64_t next;
} PgLinks;

/* The starts of LOCK and PROCLOCK. */
typedef struct {
    uint8_t tag[14];
    uint8_t tag_type;
    uint8_t method;
    uint32_t grant_mask;
    uint32_t wait_mask;
    PgLinks proclocks;
    PgLinks waiters; /* PGPROCs, which begin with their links */
} PgLock;

typedef struct {
    uint64_t lock;
    uint64_t proc;
    uint64_t group_leader;
    uint32_t hold_mask;
    uint32_t release_mask;
    PgLinks links;
} PgProclock;

/* What a backend waits for. Parallel workers are in their leader's group, and any other is its own leader. */
typedef struct {
    uint64_t lock;
    uint64_t leader;
    int32_t mode;
} PgRequest;

/* For each mode from AccessShareLock, 1, to AccessExclusiveLock, 8: a bit for each mode that it conflicts
 * with. */
static const uint32_t conflicts[LOCK_MODES + 1] = {0, 0x100, 0x180, 0x1e0, 0x1f0, 0x1d8, 0x1f8, 0x1fc, 0x1fe};

static bool read_request(AddressSpace *space, const PgVersion *version, uint64_t proc, PgRequest *request)
{
    if (!PG_READ(space, proc + version->wait_lock, &request->lock) ||
        !PG_READ(space, proc + version->wait_lock_mode, &request->mode) ||
        !PG_READ(space, proc + version->group_leader, &request->leader))
        return false;
    request->leader = request->leader ?: proc;
    return request->lock && request->mode >= 1 && request->mode <= LOCK_MODES;
}

/* This and the next return the PGPROC of a group's leader, or 0. */
static uint64_t find_holder(AddressSpace *space, const PgLock *lock, PgRequest request)
{
    uint64_t link = lock->proclocks.next, head = request.lock + offsetof(PgLock, proclocks);
    for (int i = 0; i < MOST_ENTRIES && link != head; i++) {
        PgProclock entry;
        if (!PG_READ(space, link - offsetof(PgProclock, links), &entry) || entry.lock != request.lock)
            return 0;
        if (entry.group_leader != request.leader && entry.hold_mask & conflicts[request.mode])
            return entry.group_leader;
        link = entry.links.next;
    }
    return 0;
}

static uint64_t find_earlier_waiter(AddressSpace *space, const PgVersion *version, const PgLock *lock,
                                    uint64_t waiter, PgRequest request)
{
    PgLinks links = lock->waiters;
    uint64_t head = request.lock + offsetof(PgLock, waiters);
    for (int i = 0; i < MOST_ENTRIES && links.next != waiter && links.next != head; i++) {
        PgRequest earlier;
        if (!read_request(space, version, links.next, &earlier) || earlier.lock != request.lock)
            return 0;
        if (earlier.leader != request.leader && 1U << earlier.mode & conflicts[request.mode])
            return earlier.leader;
        if (!PG_READ(space, links.next, &links))
            return 0;
    }
    return 0;
}

pid_t pg_find_blocker(AddressSpace *space, const PgVersion *version, uint64_t waiter, unsigned lock_type)
{
    PgRequest request;
    PgLock lock;
    if (!read_request(space, version, waiter, &request) || !PG_READ(space, request.lock, &lock) ||
        lock.tag_type != lock_type)
        return 0;
    uint64_t blocker = lock.grant_mask & conflicts[request.mode] ? find_holder(space, &lock, request) : 0;
    blocker = blocker ?: find_earlier_waiter(space, version, &lock, waiter, request);
    int32_t pid;
    uint64_t lock_after;
    bool is_certain = blocker && PG_READ(space, blocker + version->pid, &pid) && pid > 0 &&
                      PG_READ(space, waiter + version->wait_lock, &lock_after) && lock_after == request.lock;
    return is_certain ? pid : 0;
}
