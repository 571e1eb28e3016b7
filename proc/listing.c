#include "proc/listing.h"

#include "proc/parsers.h"
#include "proc/process.h"

#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>

static GArray *numbers_in(DIR *opened)
{
    g_autoptr(DIR) folder = opened;
    GArray *numbers = pid_list_new();
    for (pid_t number; (number = process_next_number(folder)) >= 0;)
        g_array_append_val(numbers, number);
    return numbers;
}

GArray *listing_processes(void)
{
    return numbers_in(opendir(PROC_PATH));
}

GArray *listing_threads(pid_t pid)
{
    return numbers_in(process_open_folder(pid, "task"));
}

static bool lives(pid_t pid, pid_t tid)
{
    ProcStat stat;
    return proc_read_stat(pid, tid, &stat) && !proc_has_exited(&stat);
}

pid_t listing_living_thread(pid_t pid)
{
    if (lives(pid, pid))
        return pid;
    g_autoptr(GArray) tids = listing_threads(pid);
    for (guint i = 0; i < tids->len; i++)
        if (lives(pid, g_array_index(tids, pid_t, i)))
            return g_array_index(tids, pid_t, i);
    return 0;
}

bool listing_is_staying(pid_t pid)
{
    ProcStat stat;
    pid_t tid = listing_living_thread(pid);
    return tid && proc_read_stat(pid, tid, &stat) && !(stat.flags & PROC_EXITING);
}

bool listing_process_and_parent(pid_t tid, pid_t *pid, pid_t *parent_pid)
{
    g_auto(Fd) fd = process_open(tid, "status");
    char text[512];
    uint64_t group, parent;
    if (fd < 0 || fd_read_text(fd, text, sizeof text) <= 0 || !proc_parse_field(text, "Tgid:", 10, &group) ||
        !proc_parse_field(text, "PPid:", 10, &parent))
        return false;
    *pid = (pid_t)group;
    *parent_pid = (pid_t)parent;
    return true;
}

/* Both end with the last PID of our namespace. lxcfs puts the host's in its loadavg. */
Fd listing_open_last_pid(void)
{
    Fd exact = fd_open("/proc/sys/kernel/ns_last_pid");
    if (exact >= 0)
        return exact;
    g_auto(Fd) loadavg = fd_open("/proc/loadavg");
    struct statfs mount;
    return fstatfs(loadavg, &mount) == 0 && mount.f_type == PROC_SUPER_MAGIC ? fd_steal(&loadavg) : -1;
}

pid_t listing_last_pid(Fd file)
{
    char text[128];
    fd_read_text(file, text, sizeof text);
    return (pid_t)strtol(strrchr(text, ' ') ?: text, NULL, 10);
}
