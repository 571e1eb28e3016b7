#include "sampler/cause/runtime/runtime_waits.h"

#include "proc/pid_map.h"
#include "sampler/cause/net/network.h"

/* WAIT_OTHER where the system call knows better. */
static const WaitKind kinds[REASON_COUNT] = {
    [REASON_LOCK] = WAIT_LOCK,   [REASON_QUEUED_LOCK] = WAIT_LOCK, [REASON_OTHER_PROCESS] = WAIT_CONDITION,
    [REASON_TIMER] = WAIT_SLEEP, [REASON_DISK] = WAIT_DISK,
};

/* Such a call is only the means to block. Any other has a file or a child to name. */
static bool only_blocks(WaitKind kind)
{
    return kind == WAIT_POLL || kind == WAIT_CONDITION || kind == WAIT_SLEEP || kind == WAIT_LOCK;
}

bool runtime_waits_apply(Cause *cause, const RuntimeWait *wait, struct PidMap *pids, pid_t pid)
{
    cause->event = wait->name;
    cause->flags |= (wait->in_transaction ? WAIT_IN_TRANSACTION : 0) |
                    (wait->in_statement ? WAIT_IN_STATEMENT : 0) |
                    (wait->reason == REASON_CLIENT_OUTPUT ? WAIT_WRITING : 0);
    if (kinds[wait->reason] == WAIT_OTHER || !only_blocks(cause->kind))
        return false;
    pid_t holder = wait->holder ? pid_map_translate(pids, pid, wait->holder) : 0;
    cause->kind = kinds[wait->reason];
    cause_set_resource(cause, g_strdup(wait->name));
    cause_set_holder(cause, holder, holder, false);
    return true;
}

static bool wait_on_client(const Inquiry *inquiry, const RuntimeWait *wait)
{
    if ((wait->reason != REASON_CLIENT_INPUT && wait->reason != REASON_CLIENT_OUTPUT) ||
        inquiry->cause->kind != WAIT_POLL)
        return false;
    g_auto(Descriptor) socket = descriptor_identify(inquiry->waiter->tid, wait->socket);
    if (socket.type != DESCRIPTOR_SOCKET)
        return false;
    network_wait(inquiry, &socket);
    return true;
}

static void look_again(const Inquiry *inquiry, G_GNUC_UNUSED const void *subject);

/* The lock can pass from one holder to the next without waking those further back in its queue. */
static const FollowUp follow_up = {.look = look_again, .longest_pause_ns = 100 * NS_PER_MS};

static bool read_wait(const Inquiry *inquiry, RuntimeWait *wait)
{
    return inquiry->waiter->space && address_space_runtime_wait(inquiry->waiter->space, wait);
}

static void look_again(const Inquiry *inquiry, G_GNUC_UNUSED const void *subject)
{
    /* If it has just been woken, it stays the wait that it was, with no holder. */
    RuntimeWait wait;
    if (!read_wait(inquiry, &wait) || wait.name != inquiry->cause->event)
        wait = (RuntimeWait){.name = inquiry->cause->event, .reason = REASON_QUEUED_LOCK};
    runtime_waits_apply(inquiry->cause, &wait, inquiry->finder->tick.pids, inquiry->waiter->tid);
    inquiry_follow_up(inquiry, &follow_up, NULL);
}

bool runtime_waits_inquire(const Inquiry *inquiry)
{
    RuntimeWait wait;
    if (!read_wait(inquiry, &wait))
        return false;
    if (!runtime_waits_apply(inquiry->cause, &wait, inquiry->finder->tick.pids, inquiry->waiter->tid))
        return wait_on_client(inquiry, &wait);
    if (wait.reason == REASON_QUEUED_LOCK)
        inquiry_follow_up(inquiry, &follow_up, NULL);
    return true;
}
