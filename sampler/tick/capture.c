#include "sampler/tick/capture.h"

#include "base/clock.h"
#include "sampler/tick/capture_perf.h"
#include "sampler/tick/scripts.h"
#include "sampler/tick/shots.h"
#include "sampler/tick/sleeper.h"

#include <string.h>

Capture *capture_begin(Session *session, LiveThread *thread, Observation *observation)
{
    Capture *capture = g_new(Capture, 1);
    *capture = (Capture){
        .thread = thread, .observations = g_ptr_array_new(), .started_ns = observation->sample.time_ns};
    g_ptr_array_add(capture->observations, observation);
    g_ptr_array_add(session->captures, capture);
    thread->capture = capture;
    return capture;
}

Observation *capture_observation(const Capture *capture)
{
    return capture->observations->pdata[0];
}

Evidence *capture_evidence(const Capture *capture)
{
    return &capture_observation(capture)->evidence;
}

void capture_post(Session *session, LiveThread *thread, Observation *observation)
{
    task_table_note_new_code(session->tasks, thread);
    scripts_conclude(session, thread, observation);
    g_clear_pointer(&thread->wait, observation_free);
    if (observation->evidence.seen == SAMPLE_BLOCKED)
        thread->wait = observation_copy(observation);
    if (observation->cause.kind == WAIT_CHILD && observation->state == 'D')
        thread->vforked_ns = observation->sample.time_ns;
    thread->wait_can_change = observation->cause.detail != NULL;

    if (thread->account.born_ns) {
        Observation *birth = observation_copy(observation);
        birth->sample = (SampleEvent){.time_ns = thread->account.born_ns,
                                      .flags = observation->sample.flags & ~SAMPLE_NEVER_SLEPT};
        thread->account.born_ns = 0;
        queue_sample(session->queue, birth);
    }
    queue_sample(session->queue, observation);
}

/* Gives a later observation all that was found for the first, and leaves it its own times. */
static Observation *share_findings(const Observation *first, Observation *later)
{
    Observation *shared = observation_copy(first);
    shared->sample = later->sample;
    observation_free(later);
    return shared;
}

void capture_finish(Session *session, Capture *capture)
{
    scripts_settle(session, capture);
    GPtrArray *observations = capture->observations;
    for (guint i = 1; i < observations->len; i++)
        observations->pdata[i] = share_findings(observations->pdata[0], observations->pdata[i]);
    for (guint i = 0; i < observations->len; i++)
        capture_post(session, capture->thread, observations->pdata[i]);

    process_rest(capture->thread->process);
    capture->thread->capture = NULL;
    g_ptr_array_remove_fast(session->captures, capture);
    shots_release(session, capture->thread, capture->shot);
    g_free((void *)capture->early_copy.bytes);
    g_ptr_array_unref(observations);
    g_free(capture);
}

static Transition find_transition(LiveThread *thread)
{
    ProcStat stat;
    if (!thread_files_stat(&thread->files, &stat) || (stat.flags & PROC_EXITING))
        return TRANSITION_EXIT;
    return process_has_called_exec(thread, &stat) ? TRANSITION_EXEC : TRANSITION_NONE;
}

void capture_finish_in_wait(Session *session, Capture *capture)
{
    Observation *observation = capture_observation(capture);
    observation->transition = find_transition(capture->thread);
    if (observation->transition == TRANSITION_NONE && !observation->stack) {
        observation->stack = sleeper_stack(session, capture->thread);
        bool in_call = observation->evidence.by_kernel_stack != OFF_CPU_PREEMPTED_OUTSIDE_SYSCALL &&
                       capture_match_call(session, capture);
        if (!in_call)
            capture_match_callers(capture, evidence_shows_syscall(&observation->evidence));
    }
    capture_finish(session, capture);
}

void capture_finish_unseen(Session *session, Capture *capture)
{
    const RecentStacks *recent = &capture->thread->recent;
    capture_walk(session, capture, NULL, NULL);
    Observation *observation = capture_observation(capture);
    if (!observation->transition && recent_stacks_computation_in(recent, &capture->early_copy)) {
        g_autoptr(CallStack) callers = recent_stacks_outer_frames(recent, &capture->early_copy);
        if (callers)
            observation_set_stack(observation, callers);
    }
    capture_finish(session, capture);
}

void capture_finish_now(Session *session, Capture *capture)
{
    if (capture_evidence(capture)->seen == SAMPLE_BLOCKED ||
        (capture->shot && capture_perf_collect(session, capture)))
        capture_finish(session, capture);
    else
        capture_finish_in_wait(session, capture);
}

void capture_walk(Session *session, Capture *capture, const Registers *registers, const StackCopy *copy)
{
    LiveThread *thread = capture->thread;
    Observation *observation = capture_observation(capture);
    Transition transition = find_transition(thread);
    /* After an exec the snapshot may be of the new program, which the old one's modules would misname. */
    if (transition != TRANSITION_EXEC && registers) {
        g_autoptr(CallStack) stack = walker_walk_behind(session->walker, thread, registers, copy);
        observation_set_stack(observation, stack);
        if (stack->end == BACKTRACE_COMPLETE)
            transition = TRANSITION_NONE;
        else if (copy->size == 0 && transition == TRANSITION_NONE && !stack->frames[0].code.module)
            transition = TRANSITION_EXEC; /* the old program's registers, in the new one's memory */
    }
    observation->transition = transition;
}

/* The system call that the early copy shows the thread to be in, or to have made last. The child of a vfork
 * leaves its own calls on its parent's stack, so after one the copy is not believed. */
static CallStack *find_call(Session *session, Capture *capture)
{
    LiveThread *thread = capture->thread;
    const char *kernel_text = capture_observation(capture)->kernel_text;
    if (kernel_text && strstr(kernel_text, "kernel_clone"))
        return NULL;
    bool has_just_vforked = thread->vforked_ns && capture->started_ns < thread->vforked_ns + NS_PER_S;
    CallStack *call = call_stack_ref(recent_stacks_call_in(&thread->recent, &capture->early_copy));
    if (!call && (kernel_text || !has_just_vforked) &&
        (call = walker_search_syscall(session->walker, thread, &capture->early_copy)))
        recent_stacks_keep_call(&thread->recent, 0, call);
    return call;
}

bool capture_match_call(Session *session, Capture *capture)
{
    g_autoptr(CallStack) call = find_call(session, capture);
    if (!call)
        return false;
    Observation *observation = capture_observation(capture);
    observation_set_stack(observation, call);
    observation->evidence.is_in_known_call = true;
    observation->hidden_kernel |= !evidence_allows_wake_up(&observation->evidence);
    return true;
}

void capture_match_callers(Capture *capture, bool in_kernel)
{
    const RecentStacks *recent = &capture->thread->recent;
    const StackCopy *copy = &capture->early_copy;
    g_autoptr(CallStack) stack =
        in_kernel ? NULL : call_stack_ref(recent_stacks_computation_in(recent, copy));
    if (!stack)
        stack = recent_stacks_outer_frames(recent, copy);
    Observation *observation = capture_observation(capture);
    if (stack)
        observation_set_stack(observation, stack);
    observation->hidden_kernel = in_kernel;
}
