#include "analysis/model/usual_wait.h"

#define HOLDER_FLAGS (WAIT_HOLDER_IS_PROCESS | WAIT_HOLDER_EXCLUSIVE | WAIT_HOLDER_SERVES)
#define LIMIT_FLAGS (WAIT_AT_MEMORY_LIMIT | WAIT_AT_IO_LIMIT)

typedef struct UsualWait {
    Wait wait;
    int detail;    /* of the waits that it is made of: 0 for none, 2 if they name a resource */
    bool has_disk; /* some thread has waited for the disk here */
} UsualWait;

typedef struct {
    struct {
        const Thread *thread;
        const Stack *stack;
    } key;
    const Wait *usual;
    bool is_event_loop;
} OwnWait;

Registry *own_waits_new(void)
{
    return REGISTRY_OF(OwnWait);
}

/* A poll or a sleep is at times found to be more, such as a wait for the disk or a lock. */
static WaitKind common_kind(const Wait *a, const Wait *b)
{
    if (a->kind == b->kind)
        return a->kind;
    WaitKind plain = a->kind == WAIT_POLL || a->kind == WAIT_SLEEP ? a->kind : b->kind;
    return a->syscall == b->syscall && (plain == WAIT_POLL || plain == WAIT_SLEEP) ? plain : WAIT_OTHER;
}

/* Has no holder, since that changes from one wait to the next. A cgroup is at its limit for a while, so
 * in that the later one, `b`, stands. */
static Wait common_part(const Profile *profile, const Wait *a, const Wait *b)
{
    Wait common = profile->no_wait;
    common.kind = common_kind(a, b);
    common.flags = (a->flags | LIMIT_FLAGS) & b->flags & ~HOLDER_FLAGS;
    common.syscall = a->syscall == b->syscall ? a->syscall : common.syscall;
    common.wchan = a->wchan == b->wchan ? a->wchan : common.wchan;
    common.event = a->event == b->event ? a->event : common.event;
    if (a->resource == b->resource) {
        common.resource = a->resource;
        common.resource_type = a->resource_type;
        common.peer = a->peer;
    }
    return common;
}

/* Earlier samples keep the wait that they were given, so a change makes a new one. */
static void learn_for_thread(Profile *profile, OwnWait *own, const Wait *wait)
{
    const Wait *old = own->usual ?: wait;
    /* An event loop's waits have little in common, since each names what it awaited then. So the latest
     * stands. */
    own->is_event_loop |= wait->kind == WAIT_POLL && wait->flags & (WAIT_AWAITS_REPLY | WAIT_KEPT_ALIVE);
    Wait common = common_part(profile, own->is_event_loop ? wait : old, wait);
    bool is_same = !old->holder && common.kind == old->kind && common.flags == old->flags &&
                   common.syscall == old->syscall && common.wchan == old->wchan &&
                   common.resource == old->resource && common.event == old->event;
    own->usual = is_same ? old : arena_copy(&profile->items, &common, sizeof common);
}

/* A thread that has been woken, and has yet to run, still shows its call but no longer where it slept. */
static bool is_unexplained(const Wait *wait)
{
    return wait && wait->kind == WAIT_OTHER && !*wait->wchan;
}

/* The child was caught at its birth or exit, which says nothing against the name of the others. */
static bool is_for_unnamed_child(const Wait *wait)
{
    return (wait->kind == WAIT_CHILD || wait->kind == WAIT_PIPE) && !*wait->resource;
}

/* Reads the thread's samples only when asked, since most threads never miss a wait. */
static const Wait *own_usual_wait(Profile *profile, Thread *thread, const Stack *stack)
{
    while (thread->samples_learned < thread->samples->len) {
        const Sample *seen = thread_sample(thread, thread->samples_learned++).sample;
        if (seen->wait && !(seen->flags & SAMPLE_WAIT_MISSED) && !is_unexplained(seen->wait) &&
            !is_for_unnamed_child(seen->wait) && seen->wait->resource_type != RESOURCE_UNKNOWN_SOCKET)
            learn_for_thread(
                profile,
                registry_item(profile->own_waits, &(OwnWait){.key = {thread, stack_plain(seen->stack)}}),
                seen->wait);
    }
    const OwnWait *own = registry_item(profile->own_waits, &(OwnWait){.key = {thread, stack}});
    return own->usual;
}

static void learn_for_site(const Profile *profile, UsualWait *seen, const Wait *wait)
{
    seen->has_disk |= wait->kind == WAIT_DISK;
    int detail = *wait->resource ? 2 : 1;
    if (detail < seen->detail)
        return;
    const Wait old = detail > seen->detail ? *wait : seen->wait;
    *seen = (UsualWait){common_part(profile, &old, wait), detail, seen->has_disk};
    seen->wait.flags |=
        (old.flags | wait->flags) & ~(HOLDER_FLAGS | LIMIT_FLAGS | WAIT_IN_TRANSACTION | WAIT_PARTLY_UNKNOWN);
    seen->wait.wchan = profile->no_wait.wchan;
}

/* An interpreted line is no such site, as it makes all kinds of call. */
const Stack *stack_call_site(const Stack *stack)
{
    stack = stack_plain(stack);
    const Stack *leaf = stack;
    while (leaf->caller && (leaf->frame->flags & FRAME_INLINED))
        leaf = leaf->caller;
    return leaf->caller && !leaf->caller->frame->origin && !leaf->frame->origin && !stack->truncated
               ? leaf->caller
               : stack;
}

const Wait *usual_wait_settle(Profile *profile, Thread *thread, const Sample *sample, const Wait *wait)
{
    const Stack *stack = stack_plain(sample->stack);
    if (!stack)
        return wait ?: &profile->no_wait;
    if (sample->flags & SAMPLE_WAIT_MISSED)
        wait = own_usual_wait(profile, thread, stack) ?: wait;
    Stack *site = (Stack *)stack_call_site(stack);
    /* The site is asked first, which spares most threads a second pass over their samples. */
    bool may_be_disk = is_unexplained(wait) && site->usual && site->usual->has_disk;
    const Wait *usual = may_be_disk ? own_usual_wait(profile, thread, stack) : NULL;
    wait = usual && usual->kind == WAIT_DISK && usual->syscall == wait->syscall ? usual : wait;
    if (!site->usual)
        site->usual = arena_copy(&profile->items, &(UsualWait){.wait = profile->no_wait}, sizeof(UsualWait));
    if (wait)
        learn_for_site(profile, site->usual, wait);
    return wait ?: &site->usual->wait;
}

const Wait *stack_usual_wait(const Stack *stack)
{
    const UsualWait *usual = stack ? stack_call_site(stack)->usual : NULL;
    return usual ? &usual->wait : NULL;
}
