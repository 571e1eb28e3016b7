#include "sampler/perf/tracefs.h"

#include "base/error.h"
#include "sampler/access/diagnosis.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

static Fd open_mounted(int access)
{
    g_auto(Fd) directory = open("/sys/kernel/tracing", O_PATH | O_CLOEXEC);
    return faccessat(directory, "events", access, AT_EACCESS) == 0 ? fd_steal(&directory) : -1;
}

static Fd mount_detached(void)
{
    g_auto(Fd) context = (Fd)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) != 0)
        return -1;
    return (Fd)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
}

static void explain_failure(int error_number, GError **error)
{
    if (error_number == ENODEV) {
        error_fail(error, "this kernel has no tracefs; use one built with CONFIG_FTRACE");
    } else if (error_number == EPERM && !privileges_of_self().can_admin) {
        g_autofree char *reason = diagnose_breakpoint(EACCES);
        error_fail(error, "%s", reason);
    } else {
        error_fail(error, "cannot reach tracefs: %s; run `sudo mount -t tracefs tracefs /sys/kernel/tracing`",
                   g_strerror(error_number));
    }
}

Fd tracefs_open(GError **error)
{
    Fd tracefs = open_mounted(R_OK | W_OK);
    if (tracefs < 0)
        tracefs = mount_detached();
    int error_number = errno;
    /* One that is only readable still gives the tracepoints. */
    if (tracefs < 0 && (tracefs = open_mounted(R_OK)) < 0)
        explain_failure(error_number, error);
    return tracefs;
}

char *tracefs_read(Fd tracefs, const char *path)
{
    return fd_read_file(NULL, "%s/%s", fd_path(tracefs).text, path);
}

uint64_t tracefs_event_id(Fd tracefs, const char *group, const char *name)
{
    g_autofree char *path = g_strdup_printf("events/%s/%s/id", group, name);
    g_autofree char *id = tracefs_read(tracefs, path);
    return id ? g_ascii_strtoull(id, NULL, 10) : 0;
}
