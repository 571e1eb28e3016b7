#include "sampler/cause/child/stops.h"

#include "proc/job_control.h"
#include "proc/process.h"
#include "sampler/cause/common/text_cache.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

static char *stop_signal_name(Opening process)
{
    switch (job_control_stop_signal(process.pid)) {
    case SIGSTOP:
        return g_strdup("SIGSTOP");
    case SIGTSTP:
        return g_strdup("SIGTSTP");
    case SIGTTIN:
        return g_strdup("SIGTTIN");
    case SIGTTOU:
        return g_strdup("SIGTTOU");
    default:
        return NULL;
    }
}

/* The signal shows only once the last thread has stopped. */
static bool name_signal(const Completion *completion, G_GNUC_UNUSED const void *subject)
{
    char *name = text_cache_get(completion->finder->later.stop_signals, (Opening){.pid = completion->pid},
                                stop_signal_name);
    cause_set_resource(completion->cause, name);
    return !name;
}

/* Only these calls stop a background job whatever the terminal's settings. */
static bool was_using_terminal(const Waiter *waiter)
{
    long number = waiter->call && !waiter->call->running ? waiter->call->number : PROC_NO_SYSCALL;
    if (number != SYS_read && number != SYS_readv && number != SYS_ioctl)
        return false;
    g_auto(Descriptor) descriptor = descriptor_identify(waiter->tid, (int)waiter->call->arguments[0]);
    return descriptor.type == DESCRIPTOR_TERMINAL;
}

static void inquire_signal(const Inquiry *inquiry)
{
    static const FollowUp follow_up = {.longest_pause_ns = 60 * NS_PER_S, .complete = name_signal};
    if (was_using_terminal(inquiry->waiter) && job_control_is_in_background(inquiry->waiter->tid))
        inquiry->cause->flags |= WAIT_IN_BACKGROUND;
    inquiry_follow_up(inquiry, &follow_up, NULL);
}

static void inquire_debugger(const Inquiry *inquiry)
{
    static const FollowUp describe_holder = {.longest_pause_ns = 5 * NS_PER_S};
    pid_t tracer = (pid_t)process_status_field(inquiry->waiter->tid, "TracerPid:");
    pid_t debugger = tracer ? (pid_t)process_status_field(tracer, "Tgid:") : 0;
    if (debugger && debugger != getpid()) {
        cause_set_holder(inquiry->cause, debugger, 0, false);
        inquiry_follow_up(inquiry, &describe_holder, NULL);
    }
}

bool stops_inquire(const Inquiry *inquiry)
{
    if (inquiry->waiter->state == 'T')
        inquire_signal(inquiry);
    else if (inquiry->waiter->state == 't')
        inquire_debugger(inquiry);
    else if (inquiry_sleeps_in(inquiry, "freezer") || inquiry_sleeps_in(inquiry, "refrigerator"))
        inquiry->cause->flags |= WAIT_FROZEN;
    else
        return false;
    inquiry->cause->kind = WAIT_STOPPED;
    return true;
}
