#include "sampler/cause/locks/script_locks.h"

#include "proc/pid_map.h"

#include <inttypes.h>

static const WaitKind kinds[] = {
    [SCRIPT_WAIT_LOCK] = WAIT_LOCK,
    [SCRIPT_WAIT_PAUSE] = WAIT_STOPPED,
    [SCRIPT_WAIT_SLEEP] = WAIT_SLEEP,
    [SCRIPT_WAIT_THREAD_EXIT] = WAIT_CONDITION,
};

static bool find_lock(const Inquiry *inquiry, ScriptLock *lock)
{
    const Waiter *waiter = inquiry->waiter;
    const Interpreter *interpreter = waiter->space ? address_space_interpreter(waiter->space) : NULL;
    return interpreter && interpreter->type->explain_futex &&
           interpreter->type->explain_futex(interpreter->reader, waiter->script_thread,
                                            inquiry_argument(inquiry, 0), waiter->call->sp, lock);
}

static void set_holder(const Inquiry *inquiry, const ScriptLock *lock)
{
    const Waiter *waiter = inquiry->waiter;
    pid_t tid = lock->holder ? pid_map_translate(inquiry->finder->tick.pids, waiter->tid, lock->holder) : 0;
    /* A lock that names its waiter has just been handed to it. */
    tid = tid == waiter->tid ? 0 : tid;
    cause_set_holder(inquiry->cause, tid ? waiter->pid : 0, tid, lock->is_exclusive);
}

static char *label_of(const ScriptLock *lock)
{
    return lock->address ? g_strdup_printf("%s at 0x%" PRIx64, lock->name, lock->address)
                         : g_strdup(lock->name);
}

static bool track(const Inquiry *inquiry, void *subject, G_GNUC_UNUSED uint64_t now_ns)
{
    ScriptLock *known = subject, now;
    if (!find_lock(inquiry, &now) || now.kind != known->kind)
        return false;
    /* Threads are stopped before the work begins for which they are. */
    bool has_new_reason = now.kind == SCRIPT_WAIT_PAUSE && g_strcmp0(now.name, inquiry->cause->resource) != 0;
    if (has_new_reason)
        cause_set_resource(inquiry->cause, label_of(&now));
    else if (now.holder == known->holder)
        return false;
    *known = now;
    set_holder(inquiry, known);
    return true;
}

bool script_locks_inquire(const Inquiry *inquiry)
{
    static const FollowUp follow_up = {
        .subject_size = sizeof(ScriptLock), .longest_pause_ns = NS_PER_S, .track = track};
    ScriptLock lock;
    if (!find_lock(inquiry, &lock))
        return false;
    inquiry->cause->kind = kinds[lock.kind];
    if (lock.kind == SCRIPT_WAIT_SLEEP)
        return true;
    if (lock.never_gives_up)
        inquiry->cause->flags = (inquiry->cause->flags & ~WAIT_TIMED) | WAIT_NEVER_GIVES_UP;
    cause_set_resource(inquiry->cause, label_of(&lock));
    set_holder(inquiry, &lock);
    if (lock.kind != SCRIPT_WAIT_THREAD_EXIT)
        inquiry_follow_up(inquiry, &follow_up, &lock);
    return true;
}
