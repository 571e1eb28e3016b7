#include "sampler/access/diagnosis.h"

#include <errno.h>
#include <glib.h>
#include <unistd.h>

enum {
    YAMA_DESCENDANTS = 1,
    YAMA_ADMIN_ONLY = 2,
    YAMA_NOBODY = 3,
    PARANOID_USER_ONLY = 2,
};

static bool is_refusal(int error_number)
{
    return error_number == EPERM || error_number == EACCES;
}

/* A filter may answer with any error; these are the ones that container runtimes and systemd use. */
static bool seccomp_may_explain(const Privileges *own, int error_number)
{
    return own->under_seccomp && (error_number == EPERM || error_number == ENOSYS);
}

static char *explain_other_error(int error_number)
{
    const char *fix = error_number == EMFILE   ? "raise `ulimit -n`"
                      : error_number == EAGAIN ? "raise `ulimit -u`, or the cgroup's pids.max"
                      : error_number == ENOMEM ? "raise `ulimit -v`, or free some memory"
                                               : "see `wallprof doctor`";
    return g_strdup_printf("%s; %s", g_strerror(error_number), fix);
}

/* sudo is no advice for root, who lacks a capability only when confined. */
static char *how_to_gain(const Privileges *own, const char *capability)
{
    if (own->uid != 0)
        return g_strdup("run wallprof with sudo");
    return g_strdup_printf(
        "this root lacks CAP_%s, so start the container with `--cap-add %s` or run wallprof "
        "on the host",
        capability, capability);
}

static char *explain_absence(const Protections *target)
{
    pid_t pid = target->pid;
    if (target->presence == PRESENCE_GONE)
        return g_strdup_printf("no such process: %d; find the PID with `pgrep -a NAME`, or use -n NAME", pid);
    if (target->presence == PRESENCE_ZOMBIE)
        return g_strdup_printf("process %d has exited and is a zombie; choose a live process", pid);
    if (target->presence == PRESENCE_HIDDEN)
        return g_strdup_printf("/proc hides process %d from this user (hidepid); run wallprof with sudo",
                               pid);
    if (target->kernel_thread)
        return g_strdup_printf("process %d is a kernel thread and has no user memory; choose a user process",
                               pid);
    return NULL;
}

/* What stands in the way of anyone without CAP_SYS_PTRACE, or NULL. */
static char *find_protection(const Privileges *own, const Protections *target)
{
    pid_t pid = target->pid;
    if (target->uid != own->uid)
        return g_strdup_printf("process %d belongs to another user (uid %u)", pid, target->uid);
    if (target->other_ids)
        return g_strdup_printf("process %d is setuid or runs under another group", pid);
    if (target->more_capabilities)
        return g_strdup_printf("process %d has capabilities that wallprof lacks", pid);
    if (target->undumpable)
        return g_strdup_printf("process %d is not dumpable (it changed user, or set PR_SET_DUMPABLE to 0)",
                               pid);
    return NULL;
}

static char *explain_missing_capability(const Privileges *own, const Protections *target)
{
    g_autofree char *fix = how_to_gain(own, "SYS_PTRACE");
    g_autofree char *protection = find_protection(own, target);
    if (protection)
        return g_strdup_printf("%s; %s", protection, fix);
    if (own->yama_scope == YAMA_ADMIN_ONLY)
        return g_strdup_printf("Yama lets only administrators attach (kernel.yama.ptrace_scope is 2); %s",
                               fix);
    return NULL;
}

static char *explain_tracer(const Protections *target)
{
    if (!target->tracer_pid)
        return g_strdup_printf("another profiler or debugger was tracing process %d just then; run one at a "
                               "time, or use `--stop never`",
                               target->pid);
    return g_strdup_printf(
        "process %d is already traced by PID %d; detach that debugger, or use `--stop never`", target->pid,
        target->tracer_pid);
}

char *diagnosis_of_access(const Privileges *own, const Protections *target, int error_number)
{
    char *line = explain_absence(target);
    if (line)
        return line;
    if (error_number == EBUSY)
        return explain_tracer(target);
    if (!is_refusal(error_number) && !seccomp_may_explain(own, error_number))
        return explain_other_error(error_number);
    if (own->yama_scope >= YAMA_NOBODY)
        return g_strdup("Yama forbids attaching to any process (kernel.yama.ptrace_scope is 3); lower it in "
                        "/etc/sysctl.d and reboot");
    line = own->can_ptrace ? NULL : explain_missing_capability(own, target);
    if (line)
        return line;

    /* ptrace fails with EPERM and /proc with EACCES, and a tracer gets in the way of ptrace only. */
    if (target->tracer_pid && error_number == EPERM)
        return explain_tracer(target);
    if (!own->can_ptrace && own->yama_scope == YAMA_DESCENDANTS) {
        g_autofree char *fix = how_to_gain(own, "SYS_PTRACE");
        return g_strdup_printf(
            "Yama lets a process attach only to its descendants (kernel.yama.ptrace_scope is 1); "
            "%s, or start the program with `wallprof -- COMMAND`, or run `sudo sysctl "
            "kernel.yama.ptrace_scope=0`",
            fix);
    }
    if (seccomp_may_explain(own, error_number))
        return g_strdup(
            "a seccomp filter forbids ptrace; start the container with `--cap-add SYS_PTRACE`, or use "
            "`--stop never`");
    if (own->in_user_namespace)
        return g_strdup_printf("process %d is outside wallprof's user namespace; run wallprof on the host",
                               target->pid);
    if (!own->can_ptrace && own->uid == 0) {
        /* Root's files in /proc look the same whether or not the process is dumpable. */
        g_autofree char *fix = how_to_gain(own, "SYS_PTRACE");
        return g_strdup_printf("process %d is not dumpable, or is confined; %s", target->pid, fix);
    }
    return g_strdup_printf(
        "a security module such as AppArmor or SELinux protects process %d; look for the denial "
        "in `dmesg`, and allow ptrace in that policy",
        target->pid);
}

/* Debian and Ubuntu add the levels above 2, at which only CAP_SYS_ADMIN counts. */
static bool needs_admin_for_perf(const Privileges *own)
{
    return own->perf_paranoid > PARANOID_USER_ONLY;
}

static const char *perf_capability(const Privileges *own)
{
    return needs_admin_for_perf(own) ? "SYS_ADMIN" : "PERFMON";
}

static char *explain_paranoia(const Privileges *own)
{
    g_autofree char *fix = how_to_gain(own, perf_capability(own));
    return g_strdup_printf("kernel.perf_event_paranoid is %d, which %s; %s, or run `sudo sysctl "
                           "kernel.perf_event_paranoid=1`",
                           own->perf_paranoid,
                           needs_admin_for_perf(own) ? "forbids perf" : "keeps perf out of the kernel", fix);
}

char *diagnosis_of_perf(const Privileges *own, int error_number)
{
    if (seccomp_may_explain(own, error_number))
        return g_strdup_printf(
            "a seccomp filter forbids perf_event_open; start the container with `--cap-add %s`, or "
            "run wallprof on the host",
            perf_capability(own));
    if (error_number == ENOSYS || own->perf_paranoid == SETTING_ABSENT)
        return g_strdup("this kernel has no perf events; use one built with CONFIG_PERF_EVENTS");
    bool is_exempt = needs_admin_for_perf(own) ? own->can_admin : own->can_perf;
    if (error_number == EACCES && !is_exempt && own->perf_paranoid >= PARANOID_USER_ONLY)
        return explain_paranoia(own);
    if (error_number == EPERM)
        return g_strdup("perf may lock no more memory; raise `ulimit -l` or kernel.perf_event_mlock_kb");
    if (error_number == EACCES)
        return g_strdup(own->can_perf
                            ? "a security module such as SELinux forbids perf; allow it in that policy"
                            : "perf is not allowed on this process; run wallprof with sudo");
    if (error_number == ENOENT || error_number == EOPNOTSUPP || error_number == ENODEV)
        return g_strdup(
            "this machine has no such perf event; most virtual machines lack hardware counters, so "
            "use bare metal or turn on the hypervisor's virtual PMU");
    return explain_other_error(error_number);
}

static char *explain_root_only(const Privileges *own, const char *action)
{
    g_autofree char *fix = how_to_gain(own, "SYS_ADMIN");
    return g_strdup_printf("only root may %s; %s", action,
                           own->in_user_namespace ? "run wallprof as root on the host" : fix);
}

char *diagnosis_of_kernel_stack(const Privileges *own, int error_number)
{
    if (error_number == ENOENT)
        return g_strdup("this kernel has no /proc/PID/stack; use one built with CONFIG_STACKTRACE");
    if (!is_refusal(error_number))
        return explain_other_error(error_number);
    if (own->can_admin)
        return g_strdup("/proc/PID/stack is refused even to root; see `wallprof doctor -p PID`");
    return explain_root_only(own, "read /proc/PID/stack");
}

char *diagnosis_of_breakpoint(const Privileges *own, int error_number)
{
    if (error_number == EACCES && !own->can_admin)
        return explain_root_only(own, "set probes");
    if (error_number == EPERM && !own->under_seccomp)
        return g_strdup("kernel lockdown forbids probes; boot without lockdown=confidentiality");
    return diagnosis_of_perf(own, error_number);
}

char *diagnose_proc(void)
{
    g_autofree char *self = g_file_read_link("/proc/self", NULL);
    if (self && g_ascii_strtoll(self, NULL, 10) == getpid())
        return NULL;
    return g_strdup(
        "/proc is not mounted, or is another PID namespace's; run wallprof under `unshare --mount-proc`");
}

char *diagnose_access(pid_t pid, int error_number)
{
    Privileges own = privileges_of_self();
    Protections target = protections_of(pid);
    return diagnosis_of_access(&own, &target, error_number);
}

char *diagnose_perf(int error_number)
{
    Privileges own = privileges_of_self();
    return diagnosis_of_perf(&own, error_number);
}

char *diagnose_kernel_stack(int error_number)
{
    Privileges own = privileges_of_self();
    return diagnosis_of_kernel_stack(&own, error_number);
}

char *diagnose_breakpoint(int error_number)
{
    Privileges own = privileges_of_self();
    return diagnosis_of_breakpoint(&own, error_number);
}
