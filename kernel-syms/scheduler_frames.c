#include "kernel-syms/scheduler_frames.h"

#include <string.h>

static bool mentions_any(const char *names, const char *const *words)
{
    for (; *words; words++)
        if (strstr(names, *words))
            return true;
    return false;
}

#define MENTIONS(names, ...) mentions_any(names, (const char *const[]){__VA_ARGS__, NULL})

bool scheduler_frames_preempted(const char *names)
{
    return MENTIONS(names, "preempt_schedule", "cond_resched", "exit_to_user", "irqentry_exit",
                    "notify_resume", "sched_yield", "ret_from_fork");
}

bool scheduler_frames_in_syscall(const char *names)
{
    return MENTIONS(names, "do_syscall", "el0_svc");
}

bool scheduler_frames_entered_itself(const char *names)
{
    return scheduler_frames_in_syscall(names) ||
           MENTIONS(names, "page_fault", "el0_da", "el0_ia", "ret_from_fork");
}

bool scheduler_frames_switching(const char *names)
{
    return MENTIONS(names, "__schedule", "finish_task_switch");
}
