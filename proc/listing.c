#include "proc/listing.h"

#include "base/fd.h"
#include "proc/parsers.h"

#include <stdlib.h>

static GArray *numbers_in(const char *path)
{
    GArray *numbers = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        pid_t number = (pid_t)strtol(name, NULL, 10);
        if (number > 0)
            g_array_append_val(numbers, number);
    }
    return numbers;
}

GArray *listing_processes(void)
{
    return numbers_in("/proc");
}

GArray *listing_threads(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    return numbers_in(path);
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

bool listing_process_and_parent(pid_t tid, pid_t *pid, pid_t *parent_pid)
{
    g_auto(Fd) fd = fd_open("/proc/%d/status", tid);
    char text[512];
    uint64_t group, parent;
    if (fd < 0 || fd_read_text(fd, text, sizeof text) <= 0 || !proc_parse_field(text, "Tgid:", 10, &group) ||
        !proc_parse_field(text, "PPid:", 10, &parent))
        return false;
    *pid = (pid_t)group;
    *parent_pid = (pid_t)parent;
    return true;
}
