#include "sampler/capture_perf.h"

#include "base/clock.h"
#include "sampler/sleeper.h"

#include <errno.h>

enum {
    FIRST_CHECK_NS = 300 * NS_PER_US,
    MAX_CHECK_INTERVAL_NS = 2 * NS_PER_MS,
    EARLY_COPY_MARGIN = 1024, /* the sample may turn out a little deeper than any stack seen so far */
};

PerfShot *capture_perf_open(Session *session, Thread *thread)
{
    if (session->perf_access == PERF_NONE || !thread->process->space)
        return NULL;
    uint64_t lowest = recall_lowest_slot(&thread->recall);
    size_t stack_size = lowest < thread->stack_end ? thread->stack_end - lowest : 0;
    PerfShot *shot = perf_shot_open(thread->tid, session->perf_access, stack_size);
    if (!shot && (errno == ENOMEM || errno == EMFILE))
        journal_note(session->journal, "perf limit",
                     "Some running threads have no stack: too many ran at once for perf; raise `ulimit -%c`.",
                     errno == ENOMEM ? 'l' : 'n');
    return shot;
}

void capture_perf_start(Session *session, Capture *capture, PerfShot *shot)
{
    capture->shot = shot;
    if (session->perf_access != PERF_USER_ONLY)
        return;
    capture->check_ns = capture->started_ns + FIRST_CHECK_NS;
    uint64_t lowest = recall_lowest_slot(&capture->thread->recall);
    if (lowest == UINT64_MAX)
        return;
    capture->early_copy = walker_copy(session->walker, capture->thread, lowest - EARLY_COPY_MARGIN);
    capture->early_copy.bytes = g_memdup2(capture->early_copy.bytes, capture->early_copy.size);
}

/* Without root, perf passes over a thread while it is in the kernel, and the sample that comes later is of
 * other code. But a user stack stands still during a system call, so the early copy shows the calls that led
 * there. */
static void recall_kernel_entry(Session *session, Capture *capture, bool has_slept)
{
    Observation *observation = capture_observation(capture);
    Recall *recall = &capture->thread->recall;
    /* If it is asleep now, that wait is the likeliest to match. */
    g_autoptr(CallStack) asleep = has_slept ? sleeper_stack(session, capture->thread) : NULL;
    CallStack *wait = recall_wait_in(recall, &capture->early_copy);
    g_autoptr(CallStack) outer = wait ? NULL : recall_outer_frames(recall, &capture->early_copy);
    observation_set_stack(observation, wait ? wait : outer ? outer : asleep);
    if (wait && capture->left_cpu_by_sleep)
        observation->sample.state = SAMPLE_WOKEN;
    else
        observation->hidden_kernel = true;
}

bool capture_perf_collect(Session *session, Capture *capture)
{
    PerfSample sample = perf_shot_read(capture->shot);
    if (!sample.taken)
        return false;
    Observation *observation = capture_observation(capture);
    capture_walk(session, capture, sample.has_registers ? &sample.registers : NULL, &sample.stack);
    recall_keep(&capture->thread->recall, observation->stack);

    if (session->perf_access == PERF_WITH_KERNEL) {
        observation->sample.flags |= sample.in_kernel ? SAMPLE_IN_KERNEL : SAMPLE_IN_USER;
        observation->off_cpu = sample.was_off_cpu;
        if (sample.kernel_depth > 0)
            observation->kernel_addresses =
                g_bytes_new(sample.kernel_addresses, sample.kernel_depth * sizeof *sample.kernel_addresses);
    } else if (capture->early_copy.size > 0 && observation->transition == TRANSITION_NONE) {
        bool was_woken =
            capture->left_cpu_by_sleep && recall_wait_in(&capture->thread->recall, &capture->early_copy);
        if (was_woken || sample.has_slept || (sample.is_late && !sample.was_off_cpu))
            recall_kernel_entry(session, capture, false);
    }
    return true;
}

static void check_user_only_shot(Session *session, Capture *capture)
{
    uint64_t now_ns = clock_now_ns();
    bool has_slept = perf_shot_read(capture->shot).has_slept;
    if (!has_slept && !perf_shot_is_futile(capture->shot)) {
        capture->check_ns = now_ns + MIN(now_ns - capture->started_ns, MAX_CHECK_INTERVAL_NS);
        return;
    }
    capture_walk(session, capture, NULL, NULL);
    if (capture_observation(capture)->transition == TRANSITION_NONE)
        recall_kernel_entry(session, capture, has_slept);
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
