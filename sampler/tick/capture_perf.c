#include "sampler/tick/capture_perf.h"

#include "base/clock.h"
#include "sampler/tick/sleeper.h"

enum {
    FIRST_CHECK_NS = 300 * NS_PER_US,
    MAX_CHECK_INTERVAL_NS = 2 * NS_PER_MS,
};

void capture_perf_start(Session *session, Capture *capture, PerfShot *shot)
{
    capture->state = CAPTURE_AWAITS_SHOT;
    capture->shot = shot;
    if (session->perf_access == PERF_USER_ONLY)
        capture->check_ns = capture->started_ns + FIRST_CHECK_NS;
}

static void add_kernel_frames(Observation *observation, const PerfSample *sample)
{
    observation->evidence.mode = sample->in_kernel ? MODE_KERNEL : MODE_USER;
    if (sample->kernel_depth > 0)
        observation->kernel_addresses =
            g_bytes_new(sample->kernel_addresses, sample->kernel_depth * sizeof *sample->kernel_addresses);
}

/* A sample comes some microseconds of running after the tick, and without root only once the thread is in
 * user code. Among functions that compute, one moment is as good as another. But where the thread has crossed
 * into or out of a system call, the early copy is believed instead, and this returns true. */
static bool undo_crossing(Session *session, Capture *capture, bool ended_in_call, bool passed_kernel)
{
    bool has_moved = recent_stacks_rules_out(&capture->thread->recent, capture_observation(capture)->stack,
                                             &capture->early_copy);
    OffCpuReason reason = evidence_off_cpu_reason(capture_evidence(capture));
    if (evidence_shows_syscall(capture_evidence(capture)) || (reason == OFF_CPU_NONE && passed_kernel)) {
        if (ended_in_call && !has_moved)
            return false;
        if (!capture_match_call(session, capture))
            capture_match_callers(capture, true);
        return true;
    }
    if (reason == OFF_CPU_NONE || !(has_moved || passed_kernel))
        return false;
    if (reason != OFF_CPU_PREEMPTED_OUTSIDE_SYSCALL && capture_match_call(session, capture))
        return true;
    if (!has_moved || !(ended_in_call || passed_kernel))
        return false;
    capture_match_callers(capture, false);
    return true;
}

bool capture_perf_collect(Session *session, Capture *capture)
{
    PerfSample sample = perf_shot_read(capture->shot);
    if (!sample.taken)
        return false;
    capture_walk(session, capture, sample.has_registers ? &sample.registers : NULL, &sample.stack);
    Observation *observation = capture_observation(capture);
    bool in_call = sample.in_kernel && sample.has_registers &&
                   backtrace_made_syscall(capture->thread->process->space, &sample.registers);
    if (in_call)
        recent_stacks_keep_call(&capture->thread->recent, sample.stack.start, observation->stack);
    else
        recent_stacks_keep_computation(&capture->thread->recent, observation->stack);

    observation->evidence.perf_saw_it_return = sample.was_off_cpu;
    bool sees_kernel = session->perf_access == PERF_WITH_KERNEL;
    bool is_undone =
        capture->early_copy.size > 0 && observation->stack && !observation->transition &&
        undo_crossing(session, capture, in_call, !sees_kernel && (sample.has_slept || sample.is_late));
    if (!sees_kernel || observation->kernel_text)
        return true;
    if (!is_undone)
        add_kernel_frames(observation, &sample);
    else if (!observation->evidence.is_in_known_call || observation->hidden_kernel)
        observation->evidence.mode = observation->hidden_kernel ? MODE_KERNEL : MODE_USER;
    return true;
}

static void check_user_only_shot(Session *session, Capture *capture)
{
    uint64_t now_ns = clock_now_ns();
    PerfSample sample = perf_shot_read(capture->shot);
    if (!sample.has_slept && !perf_shot_is_futile(capture->shot)) {
        capture->check_ns = now_ns + MIN(now_ns - capture->started_ns, MAX_CHECK_INTERVAL_NS);
        return;
    }
    capture_walk(session, capture, NULL, NULL);
    Observation *observation = capture_observation(capture);
    if (!observation->transition) {
        /* This also makes the wait that it is in now one of those to match. */
        observation->stack = sample.has_slept ? sleeper_stack(session, capture->thread) : NULL;
        if (!capture_match_call(session, capture))
            capture_match_callers(capture,
                                  !sample.was_off_cpu || evidence_shows_syscall(&observation->evidence));
    }
    capture_finish(session, capture);
}

void capture_perf_check(Session *session, Capture *capture, bool hung_up)
{
    if (capture_perf_collect(session, capture))
        capture_finish(session, capture);
    else if (hung_up)
        capture_finish_in_wait(session, capture);
    else if (session->perf_access == PERF_USER_ONLY)
        check_user_only_shot(session, capture);
}
