#include "analysis/model/usual_wait.h"

typedef struct UsualWait {
    Wait wait;
    int detail; /* of the waits that it is made of: 0 for none, 2 if they name a resource */
} UsualWait;

static void keep_what_is_common(const Profile *profile, UsualWait *seen, const Wait *wait)
{
    Wait *usual = &seen->wait;
    const Wait *unknown = &profile->no_wait;
    int detail = *wait->resource ? 2 : 1;
    if (detail < seen->detail)
        return;
    if (detail > seen->detail) {
        *seen = (UsualWait){*wait, detail};
        usual->wchan = usual->holder_state = unknown->wchan;
        usual->holder = NULL;
    }
    usual->kind = usual->kind == wait->kind ? wait->kind : unknown->kind;
    usual->syscall = usual->syscall == wait->syscall ? wait->syscall : unknown->syscall;
    usual->flags = (usual->flags | wait->flags) & ~(WAIT_HOLDER_IS_PROCESS | WAIT_HOLDER_EXCLUSIVE);
    if (usual->resource != wait->resource) {
        usual->resource = usual->peer = unknown->resource;
        usual->resource_type = unknown->resource_type;
    }
}

/* The call of the innermost function. Where in that function a woken thread is may be known only roughly. */
static const Stack *call_site_of(const Stack *stack)
{
    const Stack *leaf = stack;
    while (leaf->caller && (leaf->frame->flags & FRAME_INLINED))
        leaf = leaf->caller;
    return leaf->caller && !stack->truncated ? leaf->caller : stack;
}

const Wait *usual_wait_settle(Profile *profile, const Stack *stack, const Wait *wait)
{
    if (!stack)
        return wait ?: &profile->no_wait;
    Stack *site = profile->stacks->pdata[call_site_of(stack)->id - 1];
    if (!site->usual)
        site->usual = arena_copy(&profile->items, &(UsualWait){.wait = profile->no_wait}, sizeof(UsualWait));
    if (wait)
        keep_what_is_common(profile, site->usual, wait);
    return wait ?: &site->usual->wait;
}

const Wait *stack_usual_wait(const Stack *stack)
{
    const UsualWait *usual = stack ? call_site_of(stack)->usual : NULL;
    return usual ? &usual->wait : NULL;
}
