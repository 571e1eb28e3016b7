#include "sampler/access/target_check.h"

#include "base/error.h"
#include "proc/listing.h"
#include "proc/parsers.h"
#include "sampler/access/diagnosis.h"
#include "unwind/target/process_memory.h"

#include <errno.h>

bool target_check_refuse(pid_t pid, int error_number, GError **error)
{
    g_autofree char *reason = diagnose_access(pid, error_number);
    return error_fail(error, "%s", reason);
}

bool target_check(pid_t pid, GError **error)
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
    return is_open || target_check_refuse(pid, errno, error);
}
