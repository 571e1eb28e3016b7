#include "sampler/cause/locks/runtime_locks.h"

#include "proc/pid_map.h"

static void look_again(const Inquiry *inquiry, G_GNUC_UNUSED const void *subject)
{
    runtime_locks_inquire(inquiry);
}

bool runtime_locks_inquire(const Inquiry *inquiry)
{
    /* The lock can pass from one holder to the next without waking those further back in its queue. */
    static const FollowUp follow_up = {.look = look_again, .longest_pause_ns = 100 * NS_PER_MS};
    const Waiter *waiter = inquiry->waiter;
    RuntimeLock lock;
    if (!waiter->space || !address_space_runtime_lock(waiter->space, &lock))
        return false;
    pid_t holder = lock.holder ? pid_map_translate(inquiry->finder->tick.pids, waiter->tid, lock.holder) : 0;
    inquiry->cause->kind = WAIT_LOCK;
    cause_set_resource(inquiry->cause, g_strdup(lock.name));
    cause_set_holder(inquiry->cause, holder, holder, false);
    inquiry_follow_up(inquiry, &follow_up, NULL);
    return true;
}
