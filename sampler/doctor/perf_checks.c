#include "sampler/doctor/perf_checks.h"

#include "base/clock.h"
#include "sampler/access/diagnosis.h"
#include "sampler/perf/event.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Trying ourselves first tells what the system forbids from what the target's owner does. */
static char *try_clock(pid_t tid, bool in_kernel)
{
    struct perf_event_attr clock = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = NS_PER_MS,
        .sample_type = PERF_SAMPLE_CALLCHAIN,
        .exclude_kernel = !in_kernel,
        .exclude_callchain_kernel = !in_kernel,
    };
    int error_number = perf_try(clock, THIS_THREAD);
    if (error_number)
        return diagnose_perf(error_number);
    error_number = perf_try(clock, tid);
    return error_number ? diagnose_access(tid, error_number) : NULL;
}

char *check_perf_user(pid_t tid)
{
    return try_clock(tid, false);
}

char *check_perf_kernel(pid_t tid)
{
    return try_clock(tid, true);
}

char *check_perf_hardware(G_GNUC_UNUSED pid_t tid)
{
    struct perf_event_attr cycles = {
        .type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_CPU_CYCLES, .exclude_kernel = true};
    int error_number = perf_try(cycles, THIS_THREAD);
    return error_number ? diagnose_perf(error_number) : NULL;
}

/* `source` is "kprobe" or "uprobe", and `place` a function or a path. */
static char *try_breakpoint(const char *source, const char *place)
{
    g_autofree char *type = fd_read_file(NULL, "/sys/bus/event_source/devices/%s/type", source);
    if (!type) {
        g_autofree char *option = g_ascii_strup(source, -1);
        return g_strdup_printf("this kernel offers no %ss in /sys; use one built with CONFIG_%s_EVENTS",
                               source, option);
    }
    struct perf_event_attr event = {.type = strtoul(type, NULL, 10), .config1 = (uintptr_t)place};
    int error_number = perf_try(event, THIS_THREAD);
    return error_number ? diagnose_breakpoint(error_number) : NULL;
}

/* A kprobe patches the kernel for every process, so it goes on a function that hardly ever runs. */
char *check_perf_kprobe(G_GNUC_UNUSED pid_t tid)
{
    return try_breakpoint("kprobe", "kernel_restart");
}

/* A uprobe patches whoever maps the file, so it goes on a file that nobody maps. */
char *check_perf_uprobe(G_GNUC_UNUSED pid_t tid)
{
    g_auto(Fd) file = memfd_create("wallprof-doctor", MFD_CLOEXEC);
    if (file < 0 || ftruncate(file, 16) != 0)
        return g_strdup_printf("cannot make a file to try it on: %s; check `ulimit -f -n`",
                               g_strerror(errno));
    return try_breakpoint("uprobe", fd_path(file).text);
}
