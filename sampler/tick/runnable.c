#include "sampler/tick/runnable.h"

#include "kernel-syms/scheduler_frames.h"
#include "sampler/tick/scripts.h"

/* A thread has had one switch off a CPU for each run, unless it is on one now. */
static OffCpuReason count_switches(LiveThread *thread, bool was_running, Observation *observation)
{
    Switches before = thread->switches;
    if (!thread_files_switches(&thread->files, &thread->switches))
        return OFF_CPU_NONE;
    Switches now = thread->switches;
    observation->sample.sleeps =
        sleep_count_running(&thread->account.sleeps, &now, thread->account.last.schedstat.runs);
    bool has_slept = now.voluntary != before.voluntary;
    if (was_running && !has_slept)
        observation->sample.flags |= SAMPLE_NEVER_SLEPT;
    if (now.voluntary + now.involuntary != thread->account.last.schedstat.runs)
        return OFF_CPU_NONE;
    if (!has_slept)
        return OFF_CPU_PREEMPTED;
    return now.involuntary == before.involuntary ? OFF_CPU_WOKEN : OFF_CPU_UNEXPLAINED;
}

static void take_early_copy(Session *session, Capture *capture)
{
    capture->early_copy = walker_copy_recent(session->walker, capture->thread);
    capture->early_copy.bytes = g_memdup2(capture->early_copy.bytes, capture->early_copy.size);
}

static bool is_still_off_cpu(LiveThread *thread)
{
    ProcSchedstat now;
    return thread_files_schedstat(&thread->files, &now) && now.runs == thread->account.last.schedstat.runs;
}

/* With root, the kernel stack says why the thread left its CPU. */
static void read_kernel_stack(Capture *capture)
{
    char text[8192];
    if (!thread_files_read(&capture->thread->files, FILE_STACK, text, sizeof text) ||
        !is_still_off_cpu(capture->thread))
        return;
    Observation *observation = capture_observation(capture);
    Evidence *evidence = &observation->evidence;
    if (!scheduler_frames_in_syscall(text)) {
        evidence->by_kernel_stack = OFF_CPU_PREEMPTED_OUTSIDE_SYSCALL;
        return;
    }
    bool is_preempted = evidence->by_switch_counts == OFF_CPU_PREEMPTED || scheduler_frames_preempted(text);
    evidence->by_kernel_stack = is_preempted ? OFF_CPU_PREEMPTED_IN_SYSCALL : OFF_CPU_WOKEN;
    observation->kernel_text = g_strdup(text);
}

bool runnable_observe(Session *session, Capture *capture, bool was_running)
{
    LiveThread *thread = capture->thread;
    Observation *observation = capture_observation(capture);
    if (thread->process->space)
        take_early_copy(session, capture);
    observation->evidence.by_switch_counts = count_switches(thread, was_running, observation);
    /* Without root, a system call is known only by the copy, and perf's sample comes when it is over. */
    if (observation->evidence.by_switch_counts == OFF_CPU_NONE && session->perf_access == PERF_USER_ONLY)
        capture->script_spans_copy = scripts_are_unchanged(session, thread);
    if (observation->evidence.by_switch_counts == OFF_CPU_NONE || !thread->process->space)
        return false;
    if (session->reads_kernel_stacks)
        read_kernel_stack(capture);
    observation->script = scripts_read_still(session, thread, thread->account.last.schedstat.runs);

    return evidence_shows_syscall(&observation->evidence) && is_still_off_cpu(thread) &&
           capture_match_call(session, capture);
}
