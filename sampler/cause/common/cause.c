#include "sampler/cause/common/cause.h"

#include "sampler/cause/common/inquiry.h"

static void detail_clear(void *data)
{
    CauseDetail *detail = data;
    if (detail->follow_up->clear)
        detail->follow_up->clear(detail->subject);
    g_clear_pointer(&detail->schedule, g_atomic_rc_box_release);
}

void cause_clear(Cause *cause)
{
    g_free(cause->resource);
    g_free(cause->peer);
    module_unref(cause->variable.module);
    g_free(cause->holder_name);
    g_free(cause->holder_title);
    g_free(cause->holder_state);
    if (cause->detail)
        g_atomic_rc_box_release_full(cause->detail, detail_clear);
    *cause = (Cause){0};
}

Cause cause_copy(const Cause *cause)
{
    Cause copy = *cause;
    copy.resource = g_strdup(cause->resource);
    copy.peer = g_strdup(cause->peer);
    module_ref(copy.variable.module);
    copy.holder_name = g_strdup(cause->holder_name);
    copy.holder_title = g_strdup(cause->holder_title);
    copy.holder_state = g_strdup(cause->holder_state);
    copy.detail = cause->detail ? g_atomic_rc_box_acquire(cause->detail) : NULL;
    return copy;
}
