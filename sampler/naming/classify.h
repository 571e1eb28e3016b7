/* Decides a sample's state, and whether it was in the kernel. The tick and the naming thread only gather
 * evidence.
 *
 * The hard case is state R, which covers a thread on a CPU, one that was preempted, and one that has been
 * woken but has had no CPU yet. The last is still in its wait, and its time belongs there. */
#pragma once

#include "recording/event.h"

/* Why a thread in state R is not on a CPU. */
typedef enum {
    OFF_CPU_NONE, /* it is on one */
    OFF_CPU_PREEMPTED,
    OFF_CPU_PREEMPTED_IN_SYSCALL, /* only a kernel stack tells these two from the last */
    OFF_CPU_PREEMPTED_OUTSIDE_SYSCALL,
    OFF_CPU_WOKEN,
    OFF_CPU_UNEXPLAINED, /* woken or preempted: it has lately been both */
} OffCpuReason;

typedef enum {
    MODE_UNSEEN,
    MODE_USER,
    MODE_KERNEL,
} CpuMode;

/* All zeros say nothing. Everything but `seen` is about a thread that was seen running. */
typedef struct {
    SampleState seen; /* in /proc; SAMPLE_RUNNING stands for all of state R */

    /* Each of these three is OFF_CPU_NONE unless its source shows that the thread had no CPU. */
    OffCpuReason by_switch_counts;
    OffCpuReason by_kernel_stack; /* /proc/PID/stack */
    OffCpuReason by_perf_frames;  /* the kernel frames of its perf sample, taken as it came back */
    bool perf_saw_it_return;      /* to a CPU, after the event was armed */

    CpuMode mode;
    bool is_in_known_call; /* its user stack is one with which it has made a system call */
    bool has_waited_here;  /* it has been seen blocked with this stack */
} Evidence;

typedef struct {
    SampleState state;
    uint32_t flags; /* SAMPLE_IN_USER, SAMPLE_IN_KERNEL or neither */
} Verdict;

Verdict sample_classify(const Evidence *evidence);

/* What the tick has found so far, for choosing how to get the stack. */
OffCpuReason evidence_off_cpu_reason(const Evidence *evidence);
bool evidence_shows_syscall(const Evidence *evidence);
bool evidence_allows_wake_up(const Evidence *evidence);
