/* Keeps the task table in step with a service: the processes that enter or leave its cgroups, or come to have
 * its name. Their children are left to discovery.h, which sees them sooner. */
#pragma once

#include "sampler/service/cgroup_set.h"
#include "sampler/tasks/discovery.h"

typedef struct Roster Roster;

/* One of `cgroups` and `names` is NULL. All must outlive it. */
Roster *roster_new(TaskTable *tasks, Discovery *discovery, CgroupSet *cgroups, const GPtrArray *names);
void roster_free(Roster *roster);

/* On every tick. It looks up to ten times a second, or `slowdown` times less often, down to once. */
void roster_update(Roster *roster, uint64_t now_ns, double slowdown);
