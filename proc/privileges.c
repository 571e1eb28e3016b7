#include "proc/privileges.h"

#include "proc/parsers.h"
#include "proc/process.h"

#include <errno.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static uint64_t status_number(const char *status, const char *key, int base)
{
    uint64_t value;
    return status && proc_parse_field(status, key, base, &value) ? value : 0;
}

int kernel_setting(const char *name)
{
    g_autofree char *text = fd_read_file(NULL, "/proc/sys/kernel/%s", name);
    return text && *text ? (int)strtol(text, NULL, 10) : SETTING_ABSENT;
}

static bool in_user_namespace(void)
{
    /* Only the first namespace maps every user. */
    g_autofree char *map = process_read_all(PROC_SELF, "uid_map");
    return map && !strstr(map, " 4294967295\n");
}

static bool has_capability(const char *status, int capability)
{
    return status_number(status, "CapEff:", 16) >> capability & 1;
}

Privileges privileges_of_self(void)
{
    g_autofree char *status = process_read_all(PROC_SELF, "status");
    bool nested = in_user_namespace();
    bool can_admin = !nested && has_capability(status, CAP_SYS_ADMIN);
    return (Privileges){
        .uid = geteuid(),
        .can_ptrace = has_capability(status, CAP_SYS_PTRACE),
        .can_perf = can_admin || (!nested && has_capability(status, CAP_PERFMON)),
        .can_admin = can_admin,
        .in_user_namespace = nested,
        .under_seccomp = status_number(status, "Seccomp:", 10) != 0,
        .yama_scope = kernel_setting("yama/ptrace_scope"),
        .perf_paranoid = kernel_setting("perf_event_paranoid"),
    };
}

static bool all_ids_are(const char *status, const char *key, unsigned id)
{
    g_autofree char *line = g_strdup_printf("\n%s\t%u\t%u\t%u\t", key, id, id, id);
    return strstr(status, line) != NULL;
}

/* The kernel hands the /proc files of a process that is not dumpable to root. */
static bool files_belong_to(pid_t pid, uid_t uid)
{
    struct stat file;
    return stat(process_path(pid, "mem").text, &file) != 0 || file.st_uid == uid;
}

Protections protections_of(pid_t pid)
{
    g_autofree char *status = process_read_all(pid, "status");
    ProcStat stat;
    if (!status || !proc_read_stat(pid, pid, &stat)) {
        bool exists = pid > 0 && (kill(pid, 0) == 0 || errno == EPERM);
        return (Protections){.pid = pid, .presence = exists ? PRESENCE_HIDDEN : PRESENCE_GONE};
    }
    g_autofree char *own_status = process_read_all(PROC_SELF, "status");
    uid_t uid = status_number(status, "Uid:", 10);
    return (Protections){
        .pid = pid,
        .presence = stat.state == 'Z' && stat.thread_count <= 1 ? PRESENCE_ZOMBIE : PRESENCE_VISIBLE,
        .uid = uid,
        .kernel_thread = stat.flags & PROC_KERNEL_THREAD,
        .other_ids = !all_ids_are(status, "Uid:", geteuid()) || !all_ids_are(status, "Gid:", getegid()),
        .more_capabilities = status_number(status, "CapPrm:", 16) & ~status_number(own_status, "CapEff:", 16),
        .undumpable = !files_belong_to(pid, uid),
        .tracer_pid = (pid_t)status_number(status, "TracerPid:", 10),
    };
}
