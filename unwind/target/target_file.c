#include "unwind/target/target_file.h"

#include "base/kernel_abi.h"
#include "proc/process.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MAX_HELD_ROOTS = 1024,
    DESCRIPTORS_PER_HELD_ROOT = 16, /* of our limit */
};

struct TargetRoots {
    GHashTable *held; /* root_key to Fd */
};

static Fd find_under(const char *root, const char *path)
{
    if (!*root)
        return open(path, O_PATH | O_CLOEXEC);
    g_auto(Fd) directory = open(root, O_PATH | O_CLOEXEC);
    if (directory < 0)
        return -1;
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    Fd found = (Fd)syscall(SYS_openat2, directory, path, &how, sizeof how);
    if (found >= 0 || (errno != ENOSYS && errno != EPERM))
        return found;
    return openat(directory, path + strspn(path, "/"), O_PATH | O_CLOEXEC);
}

Fd target_file_open(const char *root, const char *path)
{
    g_auto(Fd) found = find_under(root, path);
    struct stat status;
    if (found < 0 || fstat(found, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    /* Without O_NONBLOCK, a lease on the file would hold up the open. */
    return open(fd_path(found).text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static bool shares_with_us(pid_t tid, const char *entry)
{
    struct stat theirs, ours;
    if (stat(process_path(tid, "%s", entry).text, &theirs) != 0 ||
        stat(process_path(PROC_SELF, "%s", entry).text, &ours) != 0)
        return true;
    return theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino;
}

char *target_file_root(pid_t tid)
{
    /* Our own root has the merit of outlasting the process. */
    if (shares_with_us(tid, "ns/mnt") && shares_with_us(tid, "root"))
        return g_strdup("");
    return g_strdup(process_path(tid, "root").text);
}

static void close_held(gpointer fd)
{
    close(GPOINTER_TO_INT(fd));
}

TargetRoots *target_roots_new(void)
{
    TargetRoots *roots = g_new(TargetRoots, 1);
    roots->held = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, close_held);
    return roots;
}

void target_roots_free(TargetRoots *roots)
{
    g_hash_table_unref(roots->held);
    g_free(roots);
}

/* One directory has other mounts below it in each namespace. A mount's id is not reused while it is held. */
static char *root_key(Fd directory)
{
    g_autofree char *info = process_read_all(PROC_SELF, "fdinfo/%d", directory);
    const char *mount = info ? strstr(info, "mnt_id:") : NULL;
    struct stat status;
    if (!mount || fstat(directory, &status) != 0)
        return NULL;
    return g_strdup_printf("%.*s %ju %ju", (int)strcspn(mount, "\n"), mount, (uintmax_t)status.st_dev,
                           (uintmax_t)status.st_ino);
}

static bool has_room(const TargetRoots *roots)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
           g_hash_table_size(roots->held) < MIN(limit.rlim_cur / DESCRIPTORS_PER_HELD_ROOT, MAX_HELD_ROOTS);
}

char *target_roots_hold(TargetRoots *roots, const char *root)
{
    g_auto(Fd) directory = *root ? open(root, O_PATH | O_CLOEXEC) : -1;
    g_autofree char *key = directory >= 0 ? root_key(directory) : NULL;
    if (!key)
        return g_strdup(root);
    gpointer held;
    if (!g_hash_table_lookup_extended(roots->held, key, NULL, &held)) {
        if (!has_room(roots))
            return g_strdup(root);
        held = GINT_TO_POINTER(fd_steal(&directory));
        g_hash_table_insert(roots->held, g_steal_pointer(&key), held);
    }
    return g_strdup(fd_path(GPOINTER_TO_INT(held)).text);
}
