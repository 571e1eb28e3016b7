/* Finds the cgroup of a systemd unit or a container by the names in the cgroup tree. It asks no daemon. */
#pragma once

#include <glib.h>

typedef enum {
    CGROUP_BY_PATH, /* in the file system, or as /proc/PID/cgroup gives it */
    CGROUP_BY_UNIT,
    CGROUP_BY_CONTAINER, /* its ID or the start of that, or a pod's UID */
} CgroupKey;

typedef struct {
    CgroupKey key;
    const char *name;
} CgroupChoice;

/* The cgroup's folder, in the first of the hierarchies `roots` that has it. An ERROR_NOT_YET if none has. */
char *cgroup_search(char **roots, CgroupChoice choice, GError **error);

/* The system's running services for CGROUP_BY_UNIT, or the running containers for CGROUP_BY_CONTAINER. */
GStrv cgroup_search_names(char **roots, CgroupKey key);
