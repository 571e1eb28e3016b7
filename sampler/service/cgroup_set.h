/* The cgroups that are being profiled. Each is kept as a path, since a manager removes a service's cgroup
 * when it stops, and makes it again when it starts. */
#pragma once

#include "proc/process.h"
#include "sampler/service/cgroup_search.h"

typedef struct CgroupSet CgroupSet;

CgroupSet *cgroup_set_new(void);
void cgroup_set_free(CgroupSet *set);

/* With `may_wait`, one that does not exist yet is looked for until it does. The name must outlive the set. */
bool cgroup_set_add(CgroupSet *set, CgroupChoice choice, bool may_wait, GError **error);

/* The processes in them and below them now, in no order. NULL if that cannot be told. */
PidList *cgroup_set_members(CgroupSet *set);
