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
    GMutex lock;      /* of `held`, and of each root's `users` */
    GHashTable *held; /* by key */
};

struct HeldRoot {
    TargetRoots *roots; /* a reference */
    char *key;
    Fd directory;
    unsigned users;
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

/* By what the kernel has cached, so that a dead mount is not asked. */
static bool identify(Fd directory, const char *path, struct statx *status)
{
    return statx(directory, path, AT_STATX_DONT_SYNC | AT_EMPTY_PATH, STATX_INO, status) == 0;
}

static bool shares_with_us(pid_t tid, const char *entry)
{
    struct statx theirs, ours;
    if (!identify(AT_FDCWD, process_path(tid, "%s", entry).text, &theirs) ||
        !identify(AT_FDCWD, process_path(PROC_SELF, "%s", entry).text, &ours))
        return true;
    return theirs.stx_dev_major == ours.stx_dev_major && theirs.stx_dev_minor == ours.stx_dev_minor &&
           theirs.stx_ino == ours.stx_ino;
}

char *target_file_root(pid_t tid)
{
    /* Our own root has the merit of outlasting the process. */
    if (shares_with_us(tid, "ns/mnt") && shares_with_us(tid, "root"))
        return g_strdup("");
    return g_strdup(process_path(tid, "root").text);
}

TargetRoots *target_roots_new(void)
{
    TargetRoots *roots = g_atomic_rc_box_new0(TargetRoots);
    g_mutex_init(&roots->lock);
    roots->held = g_hash_table_new(g_str_hash, g_str_equal);
    return roots;
}

static void clear_roots(gpointer data)
{
    TargetRoots *roots = data;
    g_hash_table_unref(roots->held);
    g_mutex_clear(&roots->lock);
}

void target_roots_free(TargetRoots *roots)
{
    g_atomic_rc_box_release_full(roots, clear_roots);
}

/* One directory has other mounts below it in each namespace. A mount's id is not reused while it is held. */
static char *root_key(Fd directory)
{
    g_autofree char *info = process_read_all(PROC_SELF, "fdinfo/%d", directory);
    const char *mount = info ? strstr(info, "mnt_id:") : NULL;
    struct statx status;
    if (!mount || !identify(directory, "", &status))
        return NULL;
    return g_strdup_printf("%.*s %u:%u %ju", (int)strcspn(mount, "\n"), mount, status.stx_dev_major,
                           status.stx_dev_minor, (uintmax_t)status.stx_ino);
}

static bool has_room(const TargetRoots *roots)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
           g_hash_table_size(roots->held) < MIN(limit.rlim_cur / DESCRIPTORS_PER_HELD_ROOT, MAX_HELD_ROOTS);
}

HeldRoot *target_roots_hold(TargetRoots *roots, pid_t tid, char **root)
{
    *root = target_file_root(tid);
    g_auto(Fd) directory = **root ? open(*root, O_PATH | O_CLOEXEC) : -1;
    g_autofree char *key = directory >= 0 ? root_key(directory) : NULL;
    if (!key)
        return NULL;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&roots->lock);
    HeldRoot *held = g_hash_table_lookup(roots->held, key);
    if (!held) {
        if (!has_room(roots))
            return NULL;
        held = g_new(HeldRoot, 1);
        *held = (HeldRoot){g_atomic_rc_box_acquire(roots), g_steal_pointer(&key),
                           .directory = fd_steal(&directory)};
        g_hash_table_insert(roots->held, held->key, held);
    }
    held->users++;
    g_free(*root);
    *root = g_strdup(fd_path(held->directory).text);
    return held;
}

static bool drop_user(HeldRoot *root)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&root->roots->lock);
    return --root->users == 0 && g_hash_table_remove(root->roots->held, root->key);
}

void held_root_release(HeldRoot *root)
{
    if (!root || !drop_user(root))
        return;
    fd_close(&root->directory);
    target_roots_free(root->roots);
    g_free(root->key);
    g_free(root);
}
