/* Whether a process is being throttled by a CPU quota. Its threads are then runnable although CPUs may be
 * idle. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct Quotas Quotas;
typedef struct Quota Quota;

Quotas *quotas_new(void);
void quotas_free(Quotas *quotas);

/* NULL if neither the thread's cgroup nor one above it has a quota now. It lives as long as `quotas`. */
Quota *quotas_find(Quotas *quotas, pid_t tid);

/* Whether the cgroup was throttled just before `now_ns`. False for NULL. */
bool quota_was_hit(Quota *quota, uint64_t now_ns);
