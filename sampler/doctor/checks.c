#include "sampler/doctor/checks.h"

#include "base/error.h"
#include "kernel-syms/kallsyms.h"
#include "proc/freeze_bug.h"
#include "proc/listing.h"
#include "proc/parsers.h"
#include "proc/process.h"
#include "sampler/access/diagnosis.h"
#include "sampler/doctor/perf_checks.h"
#include "sampler/perf/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

static char *explain_failed_fork(void)
{
    return g_strdup_printf("cannot start a process to try it: %s; check `ulimit -u -n`", g_strerror(errno));
}

/* The kernel decides when the file is opened, by the same test as for ptrace. */
static char *try_memory(pid_t tid)
{
    g_auto(Fd) memory = process_open(tid, "mem");
    return memory < 0 ? diagnose_access(tid, errno) : NULL;
}

static char *stop_a_child(void)
{
    pid_t parent = getpid();
    pid_t child = fork();
    if (child < 0)
        return explain_failed_fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        while (getppid() == parent)
            pause();
        _exit(EXIT_SUCCESS);
    }
    bool stopped = ptrace(PTRACE_SEIZE, child, 0, 0) == 0 && ptrace(PTRACE_INTERRUPT, child, 0, 0) == 0 &&
                   waitpid(child, NULL, 0) == child;
    char *problem = stopped ? NULL : diagnose_access(child, errno);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    return problem;
}

/* Even a seize can interrupt a call, so only a child of ours is really stopped. */
static char *try_ptrace(pid_t tid)
{
    char *problem = try_memory(tid);
    if (!problem && protections_of(tid).tracer_pid)
        problem = diagnose_access(tid, EPERM);
    return problem ?: stop_a_child();
}

static char *try_schedstat(G_GNUC_UNUSED pid_t tid)
{
    g_autofree char *text = process_read_all(PROC_SELF, "schedstat");
    ProcSchedstat schedstat;
    if (text && proc_parse_schedstat(text, &schedstat) && schedstat.runs > 0)
        return NULL;
    return g_strdup("this kernel keeps no /proc/PID/schedstat; use one built with CONFIG_SCHED_INFO");
}

/* This one cannot be tried. Asked about no process, it answers for any that has a quota. */
static char *try_system_calls(pid_t tid)
{
    if (tid == getppid())
        return freeze_bug_is_suspected() ? freeze_bug_explain(FREEZE_UNDER_QUOTA, "many a container") : NULL;
    FreezeRisk risk = freeze_bug_risk(tid);
    g_autofree char *subject = g_strdup_printf("process %d", tid);
    return risk == FREEZE_IMPOSSIBLE ? NULL : freeze_bug_explain(risk, subject);
}

static char *try_kernel_stack(pid_t tid)
{
    g_autofree char *text = process_read_all(tid, "stack");
    return text ? NULL : diagnose_kernel_stack(errno);
}

static char *try_kallsyms(G_GNUC_UNUSED pid_t tid)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Kallsyms) table = kallsyms_load("/proc/kallsyms", &error);
    return table ? NULL : g_strdup(error->message);
}

static char *try_tracefs(G_GNUC_UNUSED pid_t tid)
{
    g_autoptr(GError) error = NULL;
    g_auto(Fd) tracefs = tracefs_open(&error);
    return tracefs < 0 ? g_strdup(error->message) : NULL;
}

const Check checks[] = {
    {
        .name = "memory",
        .gives = "stacks of blocked threads, and what they wait on",
        .without = "no stacks and no waits for a process that is already running",
        .essential = true,
        .attempt = try_memory,
    },
    {
        .name = "ptrace",
        .gives = "a brief stop, where a stack cannot be had otherwise",
        .without = "some stacks are cut short, and running threads have none unless perf works",
        .attempt = try_ptrace,
    },
    {
        .name = "schedstat",
        .gives = "exact running and runnable time",
        .without = "running time cannot be told from waiting for a CPU",
        .attempt = try_schedstat,
    },
    {
        .name = "system calls",
        .gives = "the call that a blocked thread is in, without a stop",
        .without = "under a CPU quota, waits may lack their stack, resource or holder",
        .attempt = try_system_calls,
    },
    {
        .name = "perf",
        .gives = "stacks of running threads, without stopping them",
        .without = "running threads have to be stopped briefly",
        .attempt = check_perf_user,
    },
    {
        .name = "perf in kernel",
        .gives = "kernel frames of running threads",
        .without = "running threads show no kernel frames",
        .attempt = check_perf_kernel,
    },
    {
        .name = "kernel stacks",
        .gives = "where in the kernel a thread waits",
        .without = "a wait shows one kernel function, not the whole path",
        .attempt = try_kernel_stack,
    },
    {
        .name = "kallsyms",
        .gives = "names for kernel addresses",
        .without = "kernel frames of running threads have no names",
        .attempt = try_kallsyms,
    },
    {
        .name = "hardware counters",
        .gives = "cycles, instructions and cache misses",
        .without = "no counts of CPU events, which a profile does not need",
        .attempt = check_perf_hardware,
    },
    {
        .name = "tracefs",
        .gives = "counts of system calls and tracepoints",
        .without = "`wallprof count` does not work, which a profile does not need",
        .attempt = try_tracefs,
    },
    {
        .name = "kprobes",
        .gives = "counts of calls to kernel functions",
        .without = "no counts of calls to kernel functions, which a profile does not need",
        .attempt = check_perf_kprobe,
    },
    {
        .name = "uprobes",
        .gives = "counts of calls to a program's functions",
        .without = "no counts of calls to a program's functions, which a profile does not need",
        .attempt = check_perf_uprobe,
    },
    {0},
};

pid_t check_choose_thread(pid_t pid, GError **error)
{
    pid_t tid = listing_living_thread(pid);
    if (tid && !protections_of(pid).kernel_thread)
        return tid;
    g_autofree char *problem = diagnose_access(pid, ESRCH);
    error_fail(error, "%s", problem);
    return 0;
}

char *check_run(const Check *check, pid_t tid)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return explain_failed_fork();
    g_auto(Fd) from_child = ends[0];
    g_auto(Fd) to_parent = ends[1];
    pid_t child = fork();
    if (child < 0)
        return explain_failed_fork();
    if (child == 0)
        _exit(dprintf(to_parent, "%s", check->attempt(tid) ?: "") < 0);

    fd_close(&to_parent);
    char problem[PIPE_BUF] = {0};
    ssize_t length = TEMP_FAILURE_RETRY(read(from_child, problem, sizeof problem - 1));
    int status = 0;
    waitpid(child, &status, 0);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS)
        return g_strdup(
            "a seccomp filter kills the process that tries it; run wallprof outside this sandbox");
    if (status != 0 || length < 0)
        return g_strdup("the process that tried it ended early; run this again");
    return length > 0 ? g_strdup(problem) : NULL;
}
