#include "unwind/target_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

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
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", found);
    return open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static bool shares_with_us(pid_t tid, const char *entry)
{
    g_autofree char *their_path = g_strdup_printf("/proc/%d/%s", tid, entry);
    g_autofree char *our_path = g_strconcat("/proc/self/", entry, NULL);
    struct stat theirs, ours;
    if (stat(their_path, &theirs) != 0 || stat(our_path, &ours) != 0)
        return true;
    return theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino;
}

char *target_file_root(pid_t tid)
{
    /* Our own root has the merit of outlasting the process. */
    if (shares_with_us(tid, "ns/mnt") && shares_with_us(tid, "root"))
        return g_strdup("");
    return g_strdup_printf("/proc/%d/root", tid);
}
