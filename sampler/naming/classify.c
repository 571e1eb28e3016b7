#include "sampler/naming/classify.h"

OffCpuReason evidence_off_cpu_reason(const Evidence *evidence)
{
    if (evidence->by_kernel_stack != OFF_CPU_NONE)
        return evidence->by_kernel_stack;
    /* It can get a CPU back before its switches are counted. */
    bool was_missed = evidence->by_switch_counts == OFF_CPU_NONE && evidence->perf_saw_it_return;
    return was_missed ? OFF_CPU_UNEXPLAINED : evidence->by_switch_counts;
}

bool evidence_shows_syscall(const Evidence *evidence)
{
    OffCpuReason reason = evidence_off_cpu_reason(evidence);
    return reason == OFF_CPU_WOKEN || reason == OFF_CPU_PREEMPTED_IN_SYSCALL;
}

bool evidence_allows_wake_up(const Evidence *evidence)
{
    OffCpuReason reason = evidence_off_cpu_reason(evidence);
    return reason == OFF_CPU_WOKEN || reason == OFF_CPU_UNEXPLAINED;
}

static uint32_t mode_flags(const Evidence *evidence)
{
    /* Those frames are the scheduler's, in the interrupt that preempted it. */
    if (evidence->by_perf_frames == OFF_CPU_PREEMPTED_OUTSIDE_SYSCALL)
        return SAMPLE_IN_USER;
    if (evidence->by_perf_frames == OFF_CPU_WOKEN || evidence->mode == MODE_UNSEEN)
        return 0;
    return evidence->mode == MODE_KERNEL ? SAMPLE_IN_KERNEL : SAMPLE_IN_USER;
}

Verdict sample_classify(const Evidence *evidence)
{
    if (evidence->seen != SAMPLE_RUNNING)
        return (Verdict){.state = evidence->seen};
    bool seems_woken = evidence->by_kernel_stack == OFF_CPU_WOKEN ||
                       (evidence->is_in_known_call && evidence_allows_wake_up(evidence));
    /* Unless the counts rule it out, it may have been preempted in a call that never waits. */
    bool is_woken = seems_woken ? evidence->by_switch_counts == OFF_CPU_WOKEN || evidence->has_waited_here
                                : evidence->by_perf_frames == OFF_CPU_WOKEN;
    if (is_woken)
        return (Verdict){SAMPLE_WOKEN, mode_flags(evidence)};
    bool has_call_in_kernel_stack = evidence->by_kernel_stack == OFF_CPU_WOKEN ||
                                    evidence->by_kernel_stack == OFF_CPU_PREEMPTED_IN_SYSCALL;
    return (Verdict){SAMPLE_RUNNING, has_call_in_kernel_stack ? SAMPLE_IN_KERNEL : mode_flags(evidence)};
}
