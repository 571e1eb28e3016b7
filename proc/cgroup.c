#include "proc/cgroup.h"

#include "base/fd.h"
#include "proc/parsers.h"
#include "proc/process.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PROC_CGROUP_INIT_INO 0xEFFFFFFBU

/* Where we can see a hierarchy. */
typedef struct {
    char *root; /* the cgroup that is mounted */
    char *mount_point;
    char *controllers; /* among other options; NULL under v2 */
} CgroupMount;

typedef struct {
    GArray *mounts;          /* CgroupMount */
    bool in_first_namespace; /* so that "/" is the real root, which has no quota */
} CgroupView;

static gpointer read_view(G_GNUC_UNUSED gpointer unused)
{
    enum {
        ROOT = 3,
        MOUNT_POINT = 4,
        MIN_FIELDS = 10
    };
    CgroupView *view = g_new(CgroupView, 1);
    struct stat namespace;
    *view = (CgroupView){
        .mounts = g_array_new(FALSE, FALSE, sizeof(CgroupMount)),
        .in_first_namespace =
            stat("/proc/self/ns/cgroup", &namespace) == 0 && namespace.st_ino == PROC_CGROUP_INIT_INO,
    };
    g_autofree char *text = fd_read_file(NULL, "/proc/self/mountinfo");
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, " ", -1);
        guint count = g_strv_length(fields);
        bool is_v1 = strstr(*line, " - cgroup ");
        if (count < MIN_FIELDS || !(is_v1 || strstr(*line, " - cgroup2 ")))
            continue;
        CgroupMount mount = {.root = g_strcompress(fields[ROOT]),
                             .mount_point = g_strcompress(fields[MOUNT_POINT]),
                             .controllers = is_v1 ? g_strdup(fields[count - 1]) : NULL};
        g_array_append_val(view->mounts, mount);
    }
    return view;
}

static const CgroupView *cgroup_view(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, read_view, NULL);
}

static bool lists(const char *names, const char *name)
{
    g_auto(GStrv) words = g_strsplit(names, ",", -1);
    return g_strv_contains((const char *const *)words, name);
}

GStrv cgroup_roots(void)
{
    enum {
        SYSTEMD,
        UNIFIED,
        OTHER
    };
    const GArray *mounts = cgroup_view()->mounts;
    GPtrArray *roots = g_ptr_array_new();
    for (int rank = SYSTEMD; rank <= OTHER; rank++) {
        for (guint i = 0; i < mounts->len; i++) {
            const CgroupMount *mount = &g_array_index(mounts, CgroupMount, i);
            if (rank == (!mount->controllers                         ? UNIFIED
                         : lists(mount->controllers, "name=systemd") ? SYSTEMD
                                                                     : OTHER))
                g_ptr_array_add(roots, g_strdup(mount->mount_point));
        }
    }
    g_ptr_array_add(roots, NULL);
    return (GStrv)g_ptr_array_free(roots, FALSE);
}

GPtrArray *cgroup_children(const char *folder)
{
    g_autoptr(DIR) entries = opendir(folder);
    if (!entries)
        return NULL;
    GPtrArray *children = g_ptr_array_new_with_free_func(g_free);
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (entry->d_type == DT_DIR && !g_str_equal(entry->d_name, ".") && !g_str_equal(entry->d_name, ".."))
            g_ptr_array_add(children, g_build_filename(folder, entry->d_name, NULL));
    return children;
}

static bool has_file(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return access(path, F_OK) == 0;
}

bool cgroup_is_root(const char *folder)
{
    return has_file(folder, "release_agent") ||
           (has_file(folder, "cgroup.controllers") && !has_file(folder, "cgroup.events"));
}

static bool is_gone(int error_number)
{
    return error_number == ENOENT || error_number == ENODEV;
}

bool cgroup_list_members(const char *folder, GArray *pids)
{
    g_autofree char *text = fd_read_file(NULL, "%s/cgroup.procs", folder);
    if (!text)
        return is_gone(errno);
    for (char *next = text, *end;; next = end) {
        pid_t pid = (pid_t)strtol(next, &end, 10);
        if (end == next)
            break;
        g_array_append_val(pids, pid);
    }
    g_autoptr(GPtrArray) children = cgroup_children(folder);
    if (!children)
        return is_gone(errno);
    /* A threaded cgroup refuses, and its processes are listed above it. One that its owner has closed to us
     * must not hide the rest. */
    for (guint i = 0; i < children->len; i++)
        if (!cgroup_list_members(children->pdata[i], pids) && (errno == EMFILE || errno == ENFILE))
            return false;
    return true;
}

bool cgroup_is_shared(pid_t pid, pid_t other_pid)
{
    g_autofree char *own = process_read_all(pid, "cgroup");
    g_autofree char *other = process_read_all(other_pid, "cgroup");
    return own && other && g_str_equal(own, other);
}

/* A controller is in a v1 hierarchy if there is one for it, and else in the v2 one. */
static char *read_cgroup(pid_t tid, const char *controller, bool *is_v1)
{
    g_autofree char *text = fd_read_file(NULL, "/proc/%d/cgroup", tid);
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    g_autofree char *unified = NULL;
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        *is_v1 = g_strv_length(fields) == 3 && lists(fields[1], controller);
        if (*is_v1)
            return g_strdup(fields[2]);
        if (!unified && g_str_has_prefix(*line, "0::"))
            unified = g_strdup(fields[2]);
    }
    return g_steal_pointer(&unified);
}

/* The one that shows the whole hierarchy, or else the last. NULL if there is none. */
static const CgroupMount *find_mount(const char *controller, bool is_v1)
{
    const GArray *mounts = cgroup_view()->mounts;
    const CgroupMount *found = NULL;
    for (guint i = 0; i < mounts->len && !(found && g_str_equal(found->root, "/")); i++) {
        const CgroupMount *mount = &g_array_index(mounts, CgroupMount, i);
        if (mount->controllers ? is_v1 && lists(mount->controllers, controller) : !is_v1)
            found = mount;
    }
    return found;
}

/* False if it cannot be told whether the directory has a quota. */
static bool add_if_limited(GPtrArray *directories, const char *directory, bool is_v1)
{
    g_autofree char *limit = fd_read_file(NULL, "%s/%s", directory, is_v1 ? "cpu.cfs_quota_us" : "cpu.max");
    if (!limit) {
        /* A cgroup has no such file while the controller is off in its parent. */
        return errno == ENOENT && has_file(directory, "cgroup.procs");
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

CgroupLineage cgroup_lineage(pid_t tid, const char *controller)
{
    bool in_first_namespace = cgroup_view()->in_first_namespace;
    CgroupLineage lineage = {.folders = g_ptr_array_new_with_free_func(g_free)};
    g_autofree char *cgroup = read_cgroup(tid, controller, &lineage.is_v1);
    if (!cgroup || strstr(cgroup, "/.."))
        return lineage;
    if (in_first_namespace && g_str_equal(cgroup, "/")) {
        lineage.is_complete = !lineage.is_v1 || !is_exiting(tid);
        return lineage;
    }
    const CgroupMount *mount = find_mount(controller, lineage.is_v1);
    if (!mount || !g_str_has_prefix(cgroup, mount->root))
        return lineage;

    lineage.is_complete = in_first_namespace && g_str_equal(mount->root, "/");
    g_autofree char *level = g_build_filename(mount->mount_point, cgroup + strlen(mount->root), "/", NULL);
    for (char *slash; (slash = strrchr(level + strlen(mount->mount_point), '/'));) {
        *slash = '\0';
        g_ptr_array_add(lineage.folders, g_strdup(level));
    }
    return lineage;
}

void cgroup_lineage_clear(CgroupLineage *lineage)
{
    g_ptr_array_unref(lineage->folders);
}

CpuLimits cgroup_cpu_limits(pid_t tid)
{
    g_auto(CgroupLineage) lineage = cgroup_lineage(tid, "cpu");
    CpuLimits limits = {.directories = g_ptr_array_new_with_free_func(g_free),
                        .is_complete = lineage.is_complete};
    for (guint i = 0; i < lineage.folders->len; i++)
        limits.is_complete &= add_if_limited(limits.directories, lineage.folders->pdata[i], lineage.is_v1);
    return limits;
}

void cpu_limits_clear(CpuLimits *limits)
{
    g_ptr_array_unref(limits->directories);
}
