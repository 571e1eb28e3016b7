#include "sampler/capabilities.h"

#include "sampler/access/diagnosis.h"
#include "sampler/access/resource_limits.h"

#include <errno.h>
#include <unistd.h>

enum {
    MIN_RESERVED_DESCRIPTORS = 32,
    AMPLE_MEMORY = 1 << 30,
};

Means means_gather(const SamplerOptions *options)
{
    g_autofree char *own_kernel_stack = fd_read_file(NULL, "/proc/self/stack");
    int stack_error_number = errno;
    long descriptors = resource_limits_raise();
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
    uint64_t memory = resource_limits_memory();
    if (memory && memory < AMPLE_MEMORY)
        journal_note(journal, "memory",
                     "Memory is limited to %d MiB, so a large program may lack names; raise `ulimit -v -d`.",
                     (int)(memory >> 20));
    if (options->stop_mode == STOP_ALWAYS)
        journal_note(journal, "always",
                     "--stop always can restart a call's timeout or cut a large transfer short; the default "
                     "does neither where perf works.");
}
