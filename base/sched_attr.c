#include "base/sched_attr.h"

#include "base/clock.h"

#include <linux/sched.h>
#include <sys/resource.h>

enum {
    SLICE_NS = 500 * NS_PER_US,
    PROMPT_NICE = -10,
};

void sched_request_promptness(void)
{
    SchedAttr attributes;
    if (!sched_attr_get(&attributes) || attributes.policy != SCHED_NORMAL)
        return;
    attributes.slice_ns = SLICE_NS;
    sched_attr_set(&attributes);
    if (attributes.nice == 0)
        setpriority(PRIO_PROCESS, 0, PROMPT_NICE);
}
