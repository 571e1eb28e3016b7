#include "sampler/means.h"

#include "base/clock.h"
#include "sampler/access/diagnosis.h"
#include "sampler/sched_attr.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MAX_DESCRIPTORS = 64 * 1024,
    MIN_RESERVED_DESCRIPTORS = 32,
    SLICE_NS = 500 * NS_PER_US,
    PROMPT_NICE = -10,
};

static long raise_descriptor_limit(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = MAX(limit.rlim_cur, MIN(limit.rlim_max, MAX_DESCRIPTORS));
    setrlimit(RLIMIT_NOFILE, &limit);
    return (long)MIN(limit.rlim_cur, MAX_DESCRIPTORS);
}

/* Once there is a second thread, each doubling of the table waits for RCU: some 10 ms, in mid-tick. */
static void grow_descriptor_table(long size)
{
    g_auto(Fd) any = fd_open("/proc/self/stat");
    g_auto(Fd) last = fcntl(any, F_DUPFD_CLOEXEC, size - 1);
}

Means means_gather(const SamplerOptions *options)
{
    g_autofree char *own_kernel_stack = fd_read_file(NULL, "/proc/self/stack");
    int stack_error_number = errno;
    long descriptors = raise_descriptor_limit();
    grow_descriptor_table(descriptors);
    /* Half are left for perf events, stops and files that are open only for a moment. */
    Means means = {
        .perf_keepalive = -1,
        .reads_kernel_stacks = own_kernel_stack != NULL,
        .stack_error_number = stack_error_number,
        .spare_descriptors = (descriptors - MIN_RESERVED_DESCRIPTORS) / 2,
    };
    if (options->use_perf) {
        means.perf_access = perf_probe(&means.perf_keepalive);
        means.perf_error_number = errno;
    }
    return means;
}

void means_clear(Means *means)
{
    fd_close(&means->perf_keepalive);
}

void means_pause(Means *means)
{
    fd_close(&means->perf_keepalive);
}

void means_resume(Means *means)
{
    if (means->perf_access != PERF_NONE)
        perf_probe(&means->perf_keepalive);
}

MeterOptions means_meter_options(const Means *means, const SamplerOptions *options)
{
    return (MeterOptions){.choice = options->counters,
                          .follow_children = options->follow_children,
                          .max_descriptors = means->spare_descriptors};
}

static void note_missing_perf(const Means *means, const SamplerOptions *options, Journal *journal)
{
    const char *loss = options->stop_mode == STOP_NEVER
                           ? "have no stacks under --stop never"
                           : "are stopped for their stacks and lack kernel frames";
    g_autofree char *reason = options->use_perf ? diagnose_perf(means->perf_error_number) : NULL;
    journal_note(journal, "perf", "Without perf, running threads %s: %s.", loss,
                 reason ? reason : "--no-perf was given");
}

static void note_missing_kernel_frames(const Means *means, Journal *journal)
{
    if (!means->reads_kernel_stacks) {
        g_autofree char *reason = diagnose_kernel_stack(means->stack_error_number);
        journal_note(journal, "kernel", "No kernel stacks%s: %s.",
                     means->perf_access == PERF_WITH_KERNEL ? " of waits" : "", reason);
    } else if (means->perf_access == PERF_USER_ONLY) {
        g_autofree char *reason = diagnose_perf(EACCES);
        journal_note(journal, "kernel", "No kernel frames of running threads: %s.", reason);
    }
}

void means_note_gaps(const Means *means, const SamplerOptions *options, Journal *journal)
{
    if (means->perf_access == PERF_NONE)
        note_missing_perf(means, options, journal);
    note_missing_kernel_frames(means, journal);
    if (options->stop_mode == STOP_ALWAYS)
        journal_note(journal, "always",
                     "--stop always can restart a call's timeout or cut a large transfer short; the default "
                     "does neither where perf works.");
}

void means_request_promptness(void)
{
    SchedAttr attributes;
    if (!sched_attr_get(&attributes) || attributes.policy != SCHED_NORMAL)
        return;
    attributes.slice_ns = SLICE_NS;
    sched_attr_set(&attributes);
    if (attributes.nice == 0)
        setpriority(PRIO_PROCESS, 0, PROMPT_NICE);
}
