#include "proc/mounts.h"

#include "proc/process.h"

#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* The caller frees. A line of mountinfo is "ID PARENT MAJOR:MINOR ... - TYPE ...". */
static char *type_of(pid_t tid, uint64_t device)
{
    g_autofree char *text = process_read_all(tid, "mountinfo");
    char *rest = text;
    for (char *line; (line = strsep(&rest, "\n"));) {
        unsigned major_number, minor_number;
        const char *separator = strstr(line, " - ");
        if (separator && sscanf(line, "%*u %*u %u:%u", &major_number, &minor_number) == 2 &&
            makedev(major_number, minor_number) == device)
            return g_strndup(separator + 3, strcspn(separator + 3, " "));
    }
    return NULL;
}

/* FUSE and NFS name one after their anonymous device, and keep it after a lazy unmount. */
static bool has_own_backing_device(uint64_t device)
{
    g_autofree char *path = g_strdup_printf("/sys/class/bdi/0:%u", minor(device));
    return major(device) == 0 && access(path, F_OK) == 0;
}

MountKind mounts_kind_of(pid_t tid, uint64_t device)
{
    static const char *const patterns[] = {"fuse*",  "nfs*", "cifs",   "smb3",     "9p", "ceph",
                                           "lustre", "gpfs", "beegfs", "virtiofs", "afs"};
    g_autofree char *type = type_of(tid, device) ?: type_of(PROC_SELF, device);
    for (size_t i = 0; type && i < G_N_ELEMENTS(patterns); i++)
        if (g_pattern_match_simple(patterns[i], type))
            return MOUNT_REMOTE;
    return type ? MOUNT_LOCAL : has_own_backing_device(device) ? MOUNT_REMOTE : MOUNT_UNLISTED;
}
