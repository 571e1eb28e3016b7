/* sched_getattr(2) and sched_setattr(2) for the calling thread, which older C libraries lack. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice_ns; /* sched_runtime, which Linux before 6.12 ignores for ordinary threads */
    uint64_t deadline_ns, period_ns;
} SchedAttr;

static inline bool sched_attr_get(SchedAttr *attributes)
{
    return syscall(SYS_sched_getattr, 0, attributes, sizeof *attributes, 0) == 0;
}

static inline void sched_attr_set(const SchedAttr *attributes)
{
    syscall(SYS_sched_setattr, 0, attributes, 0);
}

/* Asks that this thread, and those that it starts, get a CPU promptly when they wake: by a short slice, and
 * by a higher priority if that is allowed and the user has not chosen one. Late ticks are biased, and slow
 * tracers make long stops. */
void sched_request_promptness(void);
