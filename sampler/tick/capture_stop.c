#include "sampler/tick/capture_stop.h"

#include "base/clock.h"
#include "kernel-syms/syscalls.h"
#include "sampler/access/diagnosis.h"
#include "sampler/tick/capture_perf.h"
#include "sampler/tick/current_call.h"
#include "sampler/tick/wait_timing.h"

#include <errno.h>

enum {
    EXEC_EXPECTED_NS = 2 * NS_PER_MS, /* of CPU time, after a fork */
    LONG_WAIT_NS = 10 * NS_PER_MS,
    VERY_LONG_WAIT_NS = 100 * NS_PER_MS, /* for a stop that adds only the resource and the holder */
};

static bool can_stop(const Session *session, const LiveThread *thread)
{
    /* The thread would stay stopped while its tracer waits for the mmap lock. */
    return session->captures->len <= session->max_captures && thread->process->space && !thread->stop &&
           !mm_guard_is_stuck(address_space_guard(thread->process->space)) &&
           !stop_rules_was_refused(&thread->stop_history, thread->account.seen_ns);
}

static bool has_whole_stack(const Observation *observation)
{
    return observation->stack && observation->stack->end == BACKTRACE_COMPLETE;
}

static void note_sparing(Session *session, LiveThread *thread)
{
    if (stop_rules_allow_running(&thread->stop_history, TRANSFERS_SMALL, STOP_AUTO, thread->account.seen_ns))
        queue_note(
            session->queue, "doubt",
            "Some running time has no stack: a thread that is new or busy in the kernel is not stopped, "
            "as that could cut a transfer short; --stop always takes that risk.");
    else
        queue_note(session->queue, "transfers",
                   "%s (tid %d) has no stack while it runs: a stop could cut its large transfers short or "
                   "fail its connect; perf would see it.",
                   thread->name, thread->tid);
}

bool capture_stop_suits_running(Session *session, LiveThread *thread)
{
    bool is_wanted = session->stop_mode == STOP_ALWAYS ||
                     (session->stop_mode == STOP_AUTO && session->perf_access == PERF_NONE);
    if (!is_wanted || !can_stop(session, thread))
        return false;
    /* An exec under an unprivileged tracer loses its setuid. */
    if (!session->is_root && thread->process->awaits_exec && thread->tid == thread->process->pid &&
        thread->account.last.schedstat.running_ns < EXEC_EXPECTED_NS)
        return false;
    StopHistory *history = &thread->stop_history;
    TransferSize size = transfer_risk_review(&history->transfers, thread->process->pid, thread->tid,
                                             thread->account.last.schedstat.runs, thread->account.seen_ns);
    if (stop_rules_allow_running(history, size, session->stop_mode, thread->account.seen_ns))
        return true;
    if (session->perf_access == PERF_NONE)
        note_sparing(session, thread);
    return false;
}

bool capture_stop_suits_sleeping(const Session *session, const LiveThread *thread, const Observation *wait)
{
    bool is_always = session->stop_mode == STOP_ALWAYS;
    bool is_wanted = thread->withheld && !wait->has_call
                         ? is_always || !has_whole_stack(wait) || wait->cause.kind != WAIT_SLEEP
                         : wait->stack && (is_always || wait->stack->end == BACKTRACE_NEEDS_REGISTERS);
    return is_wanted && can_stop(session, thread) &&
           stop_rules_allow_sleeping(&thread->stop_history, wait, session->stop_mode);
}

void capture_stop_start(Session *session, Capture *capture)
{
    LiveThread *thread = capture->thread;
    Stop *stop = g_new0(Stop, 1);
    stop->pid = thread->process->pid;
    stop->tid = thread->tid;
    stop->expected = capture_observation(capture)->call;
    stop->runs = thread->account.last.schedstat.runs;
    stop->stack_end = thread->stack_end;
    if (!stop->expected.running && !capture_observation(capture)->has_call) {
        stop->expected.number = PROC_UNKNOWN_SYSCALL;
        current_call_expect_stop(thread);
    }
    thread->stop = stop;
    capture->state = CAPTURE_AWAITS_STOP;
    tracers_submit(session->tracers, stop);
}

void capture_stop_defer(Capture *capture)
{
    capture->state = CAPTURE_DEFERS_STOP;
    capture->check_ns = capture->started_ns +
                        (has_whole_stack(capture_observation(capture)) ? VERY_LONG_WAIT_NS : LONG_WAIT_NS);
}

void capture_stop_check(Session *session, Capture *capture)
{
    LiveThread *thread = capture->thread;
    ProcSchedstat schedstat;
    if (thread_files_schedstat(&thread->files, &schedstat) &&
        time_account_is_still(&thread->account, &schedstat)) {
        thread->account.seen_ns = clock_now_ns();
        capture_stop_start(session, capture);
    } else {
        capture_finish(session, capture);
    }
}

static void use_for_sleeper(Session *session, Capture *capture, const Stop *stop)
{
    const ProcSyscall *call = &stop->state.call;
    Observation *observation = capture_observation(capture);
    if (observation->has_call ? call->sp != stop->expected.sp || call->pc != stop->expected.pc
                              : !tracee_will_restart(&stop->state))
        return;
    if (!observation->has_call) {
        observation->has_call = true;
        observation->call = *call;
        current_call_keep_stop(capture->thread, stop);
    }
    capture_walk(session, capture, &stop->state.registers, &stop->stack);
    recent_stacks_keep_wait(&capture->thread->recent, call->sp, observation->stack, observation->wchan);
}

/* A stop takes a while to arrive, and a thread that has reached a wait by then stays in it. Such stacks would
 * take time from the computing before each wait, and give none back. */
static bool was_computing(const Capture *capture, const CallStack *wait)
{
    return !evidence_allows_wake_up(capture_evidence(capture)) &&
           recent_stacks_computation_in(&capture->thread->recent, &capture->early_copy) &&
           !call_stack_is_in_place(wait, &capture->early_copy);
}

static void use_for_runner(Session *session, Capture *capture, const Stop *stop)
{
    /* Kernel frames belong with the user stack of their own instant. */
    Observation *observation = capture_observation(capture);
    if (observation->kernel_addresses && has_whole_stack(observation))
        return;
    capture_walk(session, capture, &stop->state.registers, &stop->stack);
    const ProcSyscall *call = &stop->state.call;
    if (call->number == PROC_NO_SYSCALL)
        recent_stacks_keep_computation(&capture->thread->recent, observation->stack);
    /* A sleeper there is never stopped, so this is the one way to learn its stack. */
    if (capture->thread->withheld && g_pattern_match_simple("epoll_*wait*", syscall_name(call->number) ?: ""))
        recent_stacks_keep_wait(&capture->thread->recent, call->sp, observation->stack, "ep_poll");
    const CallStack *wait =
        call->number == PROC_NO_SYSCALL
            ? NULL
            : recent_stacks_call_at(&capture->thread->recent, call->sp, call->pc, &stop->stack);
    if (wait && was_computing(capture, wait))
        capture_match_callers(capture, false);
    else
        observation->evidence.is_in_known_call |= wait != NULL;
}

static void finish(Session *session, Capture *capture, const Stop *stop)
{
    bool has_sample = capture->shot && capture_perf_collect(session, capture);
    if (stop->outcome == STOP_TAKEN && stop->expected.running)
        use_for_runner(session, capture, stop);
    else if (stop->outcome == STOP_TAKEN)
        use_for_sleeper(session, capture, stop);

    if (stop->outcome == STOP_TAKEN || has_sample || !stop->expected.running)
        capture_finish(session, capture);
    else if (stop->outcome == STOP_REFUSED && capture->shot)
        capture->state = CAPTURE_AWAITS_SHOT;
    else
        capture_finish_in_wait(session, capture);
}

static void note_refusal(Session *session, LiveThread *thread, int error_number)
{
    ProcStat stat;
    if (error_number == ESRCH || !thread_files_stat(&thread->files, &stat) || (stat.flags & PROC_EXITING))
        return;
    g_autofree char *reason = diagnose_access(thread->process->pid, error_number);
    queue_note(session->queue, "ptrace", "Some stacks of %s are missing, as it could not be stopped: %s.",
               thread->process->name, reason);
}

static void learn_from(Session *session, LiveThread *thread, const Stop *stop)
{
    if (stop->outcome == STOP_REFUSED)
        note_refusal(session, thread, stop->error_number);
    session->totals.disturbed_calls += stop_rules_note_stop(&thread->stop_history, stop, clock_now_ns());
    /* The stop was a sleep, but not the program's. Nor is a sleeper's return to its wait. */
    if (stop->outcome == STOP_TAKEN) {
        thread->switches.voluntary++;
        thread->account.sleeps.own += stop->expected.running ? 1 : 2;
        thread->account.held_ns += stop->expected.running ? stop->held_ns : 0;
        wait_timing_stop(session, thread);
    }
}

void capture_stop_collect(Session *session)
{
    for (Stop *stop; (stop = tracers_take_finished(session->tracers)); stop_free(stop)) {
        session->totals.stops += stop->outcome == STOP_TAKEN;
        LiveThread *thread = task_table_thread(session->tasks, stop->tid);
        if (!thread || thread->stop != stop)
            continue;
        thread->stop = NULL;
        learn_from(session, thread, stop);
        if (thread->capture && thread->capture->state == CAPTURE_AWAITS_STOP)
            finish(session, thread->capture, stop);
    }
}
