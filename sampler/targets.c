#include "sampler/targets.h"

#include "base/error.h"
#include "proc/listing.h"
#include "proc/parsers.h"
#include "proc/process.h"
#include "sampler/access/diagnosis.h"
#include "unwind/target/process_memory.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    KERNEL_NAME_LENGTH = 15
};

Targets targets_init(void)
{
    return (Targets){.pids = g_array_new(FALSE, FALSE, sizeof(pid_t))};
}

void targets_clear(Targets *targets)
{
    g_array_unref(targets->pids);
    g_free(targets->description);
}

static bool refuse_access(pid_t pid, int error_number, GError **error)
{
    g_autofree char *reason = diagnose_access(pid, error_number);
    return error_fail(error, "%s", reason);
}

static bool check_access(pid_t pid, GError **error)
{
    ProcStat stat;
    pid_t tid = listing_living_thread(pid);
    if (!tid || !proc_read_stat(pid, tid, &stat))
        return error_fail(error, "process %d has exited and only awaits its parent; pick a living one", pid);
    if (stat.flags & PROC_KERNEL_THREAD)
        return error_fail(error,
                          "%d is a kernel thread (%s), which has no program to profile; pick a process", pid,
                          stat.name);
    ProcessMemory memory;
    bool is_open = process_memory_open(&memory, pid, tid);
    process_memory_release(&memory);
    if (!is_open && errno == ENOEXEC)
        return error_fail(error, "%s (pid %d) is a 32-bit or foreign program; profile a 64-bit build",
                          stat.name, pid);
    return is_open || refuse_access(pid, errno, error);
}

bool targets_add_pid(Targets *targets, pid_t tid, GError **error)
{
    pid_t pid, parent_pid;
    if (!listing_process_and_parent(tid, &pid, &parent_pid)) {
        /* /proc may hide other users' processes. */
        if (kill(tid, 0) == 0 || errno == EPERM)
            return refuse_access(tid, ENOENT, error);
        return error_fail(error, "no such process: %d; find the PID with `pgrep -a NAME`, or use -n NAME",
                          tid);
    }
    if (pid == getpid())
        return error_fail(error, "process %d is this wallprof; pick another", pid);
    if (!check_access(pid, error))
        return false;
    for (guint i = 0; i < targets->pids->len; i++)
        if (g_array_index(targets->pids, pid_t, i) == pid)
            return true;
    g_array_append_val(targets->pids, pid);
    return true;
}

static bool has_name(pid_t pid, const char *name)
{
    ProcStat stat;
    if (pid == getpid() || !proc_read_stat(pid, pid, &stat) || !listing_living_thread(pid))
        return false;
    if (strcmp(stat.name, name) == 0)
        return true;
    /* The kernel keeps only the start of a long name, and a program may rename itself. */
    g_autofree char *program = process_link(pid, "exe");
    if (program && strcmp(basename(program), name) == 0)
        return true;
    if (strlen(stat.name) != KERNEL_NAME_LENGTH || !g_str_has_prefix(name, stat.name))
        return false;
    size_t size;
    g_autofree char *arguments = mm_guard_read_file(NULL, process_path(pid, "cmdline"), SIZE_MAX, &size);
    for (size_t at = 0; arguments && at < size; at += strlen(arguments + at) + 1)
        if (strcmp(basename(arguments + at), name) == 0)
            return true;
    return false;
}

bool targets_add_name(Targets *targets, const char *name, GError **error)
{
    g_autoptr(GError) first_refusal = NULL;
    bool found = false;
    g_autoptr(GArray) pids = listing_processes();
    for (guint i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        if (has_name(pid, name))
            found |= targets_add_pid(targets, pid, first_refusal ? NULL : &first_refusal);
    }
    if (!found && first_refusal)
        g_propagate_error(error, g_steal_pointer(&first_refusal));
    else if (!found)
        error_fail(error, "no process is named '%s'; see the names with `ps -e`, or use -p PID", name);
    return found;
}

pid_t targets_launched_pid(const Targets *targets)
{
    return targets->is_launched ? g_array_index(targets->pids, pid_t, 0) : 0;
}
