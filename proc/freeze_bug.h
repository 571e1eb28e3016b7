/* The kernel bug by which reading /proc/PID/syscall freezes a thread for good.
 *
 * That read calls wait_task_inactive(), which since commit b7ca5743a260 dequeues a thread that has gone to
 * sleep but is still on its runqueue (sched_delayed). If the thread's cgroup is throttled just then, the
 * scheduler loses it, and not even SIGKILL ends it. ptrace makes the same call, but only on a thread in
 * __TASK_TRACED, which is never sched_delayed (DEQUEUE_SPECIAL). Nothing else that we use makes it. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef enum {
    FREEZE_IMPOSSIBLE,
    FREEZE_UNDER_QUOTA,
    FREEZE_QUOTA_UNKNOWN,
} FreezeRisk;

/* Ask just before each read of that file, since a quota can be set at any time. Any thread may. */
FreezeRisk freeze_bug_risk(pid_t tid);

/* "CAUSE; FIX", for a risk other than FREEZE_IMPOSSIBLE. `subject` names the process. */
char *freeze_bug_explain(FreezeRisk risk, const char *subject);

/* Whether this kernel may have the bug. */
bool freeze_bug_is_suspected(void);

/* The same for a release as uname gives it. `has_custom_slice` gives away a backport of 6.12's scheduler. */
bool freeze_bug_may_be_in(const char *release, bool has_custom_slice);
