#include "proc/freeze_bug.h"

#include "base/sched_attr.h"
#include "proc/cgroup.h"

#include <linux/version.h>
#include <stdlib.h>
#include <sys/utsname.h>

/* Vendors backport fixes and bugs without changing the numbers, so every kernel counts that delays dequeues
 * and is not of a release seen to be sound. */
bool freeze_bug_may_be_in(const char *release, bool has_custom_slice)
{
    unsigned long part[3] = {0};
    char *end = (char *)release;
    for (size_t i = 0; i < G_N_ELEMENTS(part) && (i == 0 || *end++ == '.'); i++)
        part[i] = strtoul(end, &end, 10);
    unsigned long version = KERNEL_VERSION(part[0], part[1], MIN(part[2], 255));
    if (version < KERNEL_VERSION(3, 0, 0)) /* not its real release, as under `setarch --uname-2.6` */
        return true;
    if (version < KERNEL_VERSION(6, 12, 0))
        return has_custom_slice;
    return version < KERNEL_VERSION(6, 12, 57) ||
           (version >= KERNEL_VERSION(6, 13, 0) && version < KERNEL_VERSION(6, 18, 0));
}

static gpointer examine_kernel(G_GNUC_UNUSED gpointer unused)
{
    struct utsname system;
    uname(&system);
    SchedAttr own;
    /* A real-time thread is not told its slice. */
    bool lacks_slice = sched_attr_get(&own) && own.priority == 0 && own.slice_ns == 0;
    return GINT_TO_POINTER(freeze_bug_may_be_in(system.release, !lacks_slice));
}

bool freeze_bug_is_suspected(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, examine_kernel, NULL) != NULL;
}

FreezeRisk freeze_bug_risk(pid_t tid)
{
    if (!freeze_bug_is_suspected())
        return FREEZE_IMPOSSIBLE;
    g_auto(CpuLimits) limits = cgroup_cpu_limits(tid);
    if (limits.directories->len > 0)
        return FREEZE_UNDER_QUOTA;
    return limits.is_complete ? FREEZE_IMPOSSIBLE : FREEZE_QUOTA_UNKNOWN;
}

char *freeze_bug_explain(FreezeRisk risk, const char *subject)
{
    return g_strdup_printf("%s %s, and on this kernel reading /proc/PID/syscall may freeze such a thread for "
                           "good; Linux 6.12.57 "
                           "and 6.18 are fixed, and --risk-freeze reads it anyway",
                           subject,
                           risk == FREEZE_UNDER_QUOTA
                               ? "is under a CPU quota"
                               : "may be under a CPU quota that cannot be seen from here");
}
