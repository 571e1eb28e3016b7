#include "proc/cgroup.h"

#include "base/fd.h"
#include "proc/parsers.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PROC_CGROUP_INIT_INO 0xEFFFFFFBU

/* Where we can see the hierarchy that has the CPU controller. */
typedef struct {
    char *root;        /* the cgroup that is mounted */
    char *mount_point; /* NULL if there is none */
    bool is_v1;
    bool in_first_namespace; /* so that "/" is the real root, which has no quota */
} CgroupMount;

static bool lists_cpu(const char *names)
{
    g_auto(GStrv) words = g_strsplit(names, ",", -1);
    return g_strv_contains((const char *const *)words, "cpu");
}

/* The CPU controller is in a v1 hierarchy if there is one for it, and else in the v2 one. */
static char *read_cpu_cgroup(pid_t tid, bool *is_v1)
{
    g_autofree char *text = fd_read_file(NULL, "/proc/%d/cgroup", tid);
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    g_autofree char *unified = NULL;
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        *is_v1 = g_strv_length(fields) == 3 && lists_cpu(fields[1]);
        if (*is_v1)
            return g_strdup(fields[2]);
        if (!unified && g_str_has_prefix(*line, "0::"))
            unified = g_strdup(fields[2]);
    }
    return g_steal_pointer(&unified);
}

static gpointer find_mount(G_GNUC_UNUSED gpointer unused)
{
    enum {
        ROOT = 3,
        MOUNT_POINT = 4,
        MIN_FIELDS = 10
    };
    CgroupMount *mount = g_new0(CgroupMount, 1);
    g_free(read_cpu_cgroup(getpid(), &mount->is_v1));
    struct stat namespace;
    mount->in_first_namespace =
        stat("/proc/self/ns/cgroup", &namespace) == 0 && namespace.st_ino == PROC_CGROUP_INIT_INO;

    g_autofree char *text = fd_read_file(NULL, "/proc/self/mountinfo");
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    for (char **line = lines; *line && g_strcmp0(mount->root, "/") != 0; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, " ", -1);
        guint count = g_strv_length(fields);
        if (count < MIN_FIELDS || !strstr(*line, mount->is_v1 ? " - cgroup " : " - cgroup2 ") ||
            (mount->is_v1 && !lists_cpu(fields[count - 1])))
            continue;
        g_free(mount->root);
        g_free(mount->mount_point);
        mount->root = g_strcompress(fields[ROOT]);
        mount->mount_point = g_strcompress(fields[MOUNT_POINT]);
    }
    return mount;
}

static const CgroupMount *cgroup_mount(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, find_mount, NULL);
}

/* False if it cannot be told whether the directory has a quota. */
static bool add_if_limited(GPtrArray *directories, const char *directory, bool is_v1)
{
    g_autofree char *limit = fd_read_file(NULL, "%s/%s", directory, is_v1 ? "cpu.cfs_quota_us" : "cpu.max");
    if (!limit) {
        /* A cgroup has no such file while the controller is off in its parent. */
        g_autofree char *members = errno == ENOENT ? g_strconcat(directory, "/cgroup.procs", NULL) : NULL;
        return members && access(members, F_OK) == 0;
    }
    if (!g_str_has_prefix(limit, "max") && !g_str_has_prefix(limit, "-1"))
        g_ptr_array_add(directories, g_strdup(directory));
    return true;
}

/* Under v1, a thread that is exiting shows as "/" wherever it is. */
static bool is_exiting(pid_t tid)
{
    ProcStat stat;
    return !proc_read_stat(tid, tid, &stat) || (stat.flags & PROC_EXITING);
}

CpuLimits cgroup_cpu_limits(pid_t tid)
{
    const CgroupMount *mount = cgroup_mount();
    CpuLimits limits = {.directories = g_ptr_array_new_with_free_func(g_free)};
    bool is_v1 = false;
    g_autofree char *cgroup = read_cpu_cgroup(tid, &is_v1);
    if (!cgroup || strstr(cgroup, "/.."))
        return limits;
    if (mount->in_first_namespace && g_str_equal(cgroup, "/")) {
        limits.is_complete = !is_v1 || !is_exiting(tid);
        return limits;
    }
    if (!mount->mount_point || is_v1 != mount->is_v1 || !g_str_has_prefix(cgroup, mount->root))
        return limits;

    limits.is_complete = mount->in_first_namespace && g_str_equal(mount->root, "/");
    g_autofree char *level = g_build_filename(mount->mount_point, cgroup + strlen(mount->root), "/", NULL);
    for (char *slash; (slash = strrchr(level + strlen(mount->mount_point), '/'));) {
        *slash = '\0';
        limits.is_complete &= add_if_limited(limits.directories, level, is_v1);
    }
    return limits;
}

void cpu_limits_clear(CpuLimits *limits)
{
    g_ptr_array_unref(limits->directories);
}
