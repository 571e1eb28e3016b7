#include "sampler/capabilities.h"

#include "proc/process.h"
#include "sampler/access/diagnosis.h"
#include "sampler/access/resource_limits.h"

#include <errno.h>
#include <unistd.h>

enum {
    MIN_RESERVED_DESCRIPTORS = 32,
    AMPLE_MEMORY = 1 << 30,
};

Capabilities capabilities_probe(const SamplerOptions *options)
{
    g_autofree char *own_kernel_stack = process_read_all(PROC_SELF, "stack");
    int stack_error_number = errno;
    long descriptors = resource_limits_raise();
    /* Half are left for perf events, stops and files that are open only for a moment. */
    Capabilities capabilities = {
        .perf_keepalive = -1,
        .reads_kernel_stacks = own_kernel_stack != NULL,
        .stack_error_number = stack_error_number,
        .spare_descriptors = (descriptors - MIN_RESERVED_DESCRIPTORS) / 2,
    };
    if (options->use_perf) {
        capabilities.perf_access = perf_probe(&capabilities.perf_keepalive);
        capabilities.perf_error_number = errno;
    }
    return capabilities;
}

void capabilities_clear(Capabilities *capabilities)
{
    fd_close(&capabilities->perf_keepalive);
}

void capabilities_pause(Capabilities *capabilities)
{
    fd_close(&capabilities->perf_keepalive);
}

void capabilities_resume(Capabilities *capabilities)
{
    if (capabilities->perf_access != PERF_NONE)
        perf_probe(&capabilities->perf_keepalive);
}

MeterOptions capabilities_meter_options(const Capabilities *capabilities, const SamplerOptions *options)
{
    return (MeterOptions){.choice = options->counters,
                          .follow_children = options->follow_children,
                          .max_descriptors = capabilities->spare_descriptors};
}

static void note_missing_perf(const Capabilities *capabilities, const SamplerOptions *options, Queue *queue)
{
    const char *loss = options->stop_mode == STOP_NEVER
                           ? "have no stacks under --stop never"
                           : "are stopped for their stacks and lack kernel frames";
    g_autofree char *reason = options->use_perf ? diagnose_perf(capabilities->perf_error_number) : NULL;
    queue_note(queue, "perf", "Without perf, running threads %s: %s.", loss,
               reason ? reason : "--no-perf was given");
}

static void note_missing_kernel_frames(const Capabilities *capabilities, Queue *queue)
{
    if (!capabilities->reads_kernel_stacks) {
        g_autofree char *reason = diagnose_kernel_stack(capabilities->stack_error_number);
        queue_note(queue, "kernel", "No kernel stacks%s: %s.",
                   capabilities->perf_access == PERF_WITH_KERNEL ? " of waits" : "", reason);
    } else if (capabilities->perf_access == PERF_USER_ONLY) {
        g_autofree char *reason = diagnose_perf(EACCES);
        queue_note(queue, "kernel", "No kernel frames of running threads: %s.", reason);
    }
}

void capabilities_note_gaps(const Capabilities *capabilities, const SamplerOptions *options, Queue *queue)
{
    if (capabilities->perf_access == PERF_NONE)
        note_missing_perf(capabilities, options, queue);
    note_missing_kernel_frames(capabilities, queue);
    uint64_t memory = resource_limits_memory();
    if (memory && memory < AMPLE_MEMORY)
        queue_note(queue, "memory",
                   "Memory is limited to %d MiB, so a large program may lack names; raise `ulimit -v -d`.",
                   (int)(memory >> 20));
    if (options->stop_mode == STOP_ALWAYS)
        queue_note(queue, "always",
                   "--stop always can restart a call's timeout or cut a large transfer short; the default "
                   "does neither where perf works.");
}
