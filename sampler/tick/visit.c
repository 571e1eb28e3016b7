#include "sampler/tick/visit.h"

#include "base/clock.h"
#include "sampler/tasks/quota.h"
#include "sampler/tick/capture_perf.h"
#include "sampler/tick/capture_stop.h"
#include "sampler/tick/current_call.h"
#include "sampler/tick/runnable.h"
#include "sampler/tick/scripts.h"
#include "sampler/tick/shots.h"
#include "sampler/tick/sleep_skip.h"
#include "sampler/tick/sleeper.h"
#include "sampler/tick/wait_timing.h"

/* Above this share of running time, a thread's perf event is armed before its state is read. */
static const double BUSY_SHARE = 0.1;

enum {
    THROTTLE_LIKE_NS = 5 * NS_PER_MS, /* of waiting for a CPU */
    QUOTA_LASTS_NS = 100 * NS_PER_MS,
};

/* A quota can be set, or the process moved, at any time. That matters only once it has waited for a CPU. */
static bool was_throttled(Session *session, LiveThread *thread, const SampleEvent *sample)
{
    LiveProcess *process = thread->process;
    if (sample->runnable_ns >= THROTTLE_LIKE_NS &&
        sample->time_ns >= process->quota_read_ns + QUOTA_LASTS_NS) {
        process->quota = quotas_find(session->tasks->quotas, thread->tid);
        process->quota_read_ns = sample->time_ns;
    }
    return quota_was_hit(process->quota, sample->time_ns);
}

static Observation *observe(Session *session, LiveThread *thread, const TimeReading *reading,
                            SampleState state)
{
    Observation *observation = g_new0(Observation, 1);
    observation->tid = thread->tid;
    observation->evidence.seen = state;
    observation->sample = time_account_enter(&thread->account, reading, state);
    if (was_throttled(session, thread, &observation->sample))
        observation->sample.flags |= SAMPLE_THROTTLED;
    return observation;
}

static bool has_kept_its_cpu(const TimeAccount *account, const ProcSchedstat *now)
{
    return account->is_open && account->state == SAMPLE_RUNNING && now->runs > 0 &&
           now->runs == account->last.schedstat.runs;
}

/* Whether perf has found the thread on a CPU, at once. */
static bool has_prompt_sample(PerfShot *shot)
{
    PerfSample sample = perf_shot_read(shot);
    return sample.taken && !sample.was_off_cpu && !sample.has_slept && !sample.is_late;
}

/* The sooner a script's frames are read again, the more of them agree. A CPU's shot may be needed for the
 * next thread. */
static bool is_urgent(const Capture *capture)
{
    return capture->thread->script_before || perf_shot_cpu(capture->shot) != ANY_CPU;
}

/* Takes `*shot` if it has a use for it. */
static void sample_running(Session *session, LiveThread *thread, const TimeReading *reading, PerfShot **shot)
{
    bool is_plain =
        *shot && has_kept_its_cpu(&thread->account, &reading->schedstat) && has_prompt_sample(*shot);
    if (!*shot)
        *shot = shots_arm(session, thread);
    bool was_running = thread->account.is_open && thread->account.state == SAMPLE_RUNNING;
    Observation *observation = observe(session, thread, reading, SAMPLE_RUNNING);
    observation->call.running = true;
    Capture *capture = capture_begin(session, thread, observation);

    if (is_plain) {
        observation->sample.flags |= SAMPLE_NEVER_SLEPT;
        sleep_count_running(&thread->account.sleeps, NULL, reading->schedstat.runs);
    }
    bool is_settled = !is_plain && runnable_observe(session, capture, was_running);
    wait_timing_note(session, thread, observation, reading->time_ns);
    if (is_settled) {
        capture_finish(session, capture);
        return;
    }
    if (session->perf_access == PERF_NONE)
        scripts_read_before(session, thread);
    *shot = shots_secure(session, thread, *shot);
    bool is_stopped = capture_stop_suits_running(session, thread);
    if (*shot && (!is_stopped || session->perf_access == PERF_WITH_KERNEL))
        capture_perf_start(session, capture, g_steal_pointer(shot));
    if (is_stopped) {
        capture_stop_start(session, capture);
    } else if (capture->state == CAPTURE_NEW) {
        capture_finish_unseen(session, capture);
    } else if (is_urgent(capture) && capture_perf_collect(session, capture)) {
        capture_finish(session, capture);
    }
}

static void count_reads(LiveThread *thread, Observation *wait)
{
    uint64_t before = thread->account.read_bytes, now;
    if ((wait->cause.kind != WAIT_DISK && wait->cause.kind != WAIT_PAGE_FAULT) ||
        !thread_files_read_bytes(&thread->files, &now))
        return;
    thread->account.read_bytes = now;
    if (before && now >= before) {
        wait->sample.read_bytes = now - before;
        wait->sample.flags |= SAMPLE_READS_COUNTED;
    }
}

static void sample_blocked(Session *session, LiveThread *thread, const TimeReading *reading, char state,
                           const ProcSyscall *call)
{
    uint64_t seen_by_ns = clock_now_ns();
    Observation *observation = observe(session, thread, reading, SAMPLE_BLOCKED);
    observation->state = state;
    observation->has_call = call != NULL;
    observation->call = call ? *call : (ProcSyscall){0};
    sleeper_observe(session, thread, reading->schedstat.runs, observation);
    observation->sample.sleeps =
        sleep_count_blocked(&thread->account.sleeps, &thread->files, reading->schedstat.runs);
    wait_timing_note(session, thread, observation, seen_by_ns);
    count_reads(thread, observation);
    if (session->stop_mode == STOP_ALWAYS || session->perf_access == PERF_NONE || thread->withheld)
        stop_rules_note_wait(&thread->stop_history, observation);

    if (!capture_stop_suits_sleeping(session, thread, observation)) {
        capture_post(session, thread, observation);
        return;
    }
    Capture *capture = capture_begin(session, thread, observation);
    if (session->stop_mode == STOP_ALWAYS)
        capture_stop_start(session, capture);
    else
        capture_stop_defer(capture);
}

static void sample_exiting(Session *session, LiveThread *thread, const TimeReading *reading, char state)
{
    Observation *observation =
        observe(session, thread, reading, state == 'R' ? SAMPLE_RUNNING : SAMPLE_BLOCKED);
    observation->state = state;
    observation->transition = TRANSITION_EXIT;
    observation->evidence.mode = session->perf_access == PERF_WITH_KERNEL ? MODE_KERNEL : MODE_UNSEEN;
    capture_post(session, thread, observation);
}

static bool read_again(LiveThread *thread, TimeReading *reading)
{
    reading->time_ns = clock_now_ns();
    return thread_files_schedstat(&thread->files, &reading->schedstat);
}

/* `reading` is from just before `stat`, which will do for a sleeper. */
static VisitOutcome take_sample(Session *session, LiveThread *thread, TimeReading reading,
                                const ProcStat *stat, PerfShot **shot)
{
    if (!*shot && thread->account.busy_share > BUSY_SHARE)
        *shot = shots_arm(session, thread);
    reading.user_ticks = stat->user_ticks;
    reading.system_ticks = stat->system_ticks;
    bool may_run = *shot || stat->state == 'R';
    if (may_run && !read_again(thread, &reading))
        return VISIT_GONE;
    if (reading.schedstat.runs == 0 && (stat->state != 'R' || stat->user_ticks + stat->system_ticks > 0))
        queue_note(session->queue, "schedstat",
                   "This kernel keeps no /proc/PID/schedstat, so times are estimated from the samples, and "
                   "running includes waiting for a CPU.");

    ProcSyscall call;
    bool has_call = current_call_read(session, thread, &call);
    if (!may_run && has_call && call.running && !read_again(thread, &reading))
        return VISIT_GONE;
    if (stat->flags & PROC_EXITING)
        sample_exiting(session, thread, &reading, stat->state);
    else if (has_call ? call.running : stat->state == 'R')
        sample_running(session, thread, &reading, shot);
    else
        sample_blocked(session, thread, &reading, stat->state, has_call ? &call : NULL);
    return VISIT_RAN;
}

/* Samples a thread again in the wait that it has not left. */
static void repeat_wait(Session *session, LiveThread *thread, uint64_t now_ns, SampleState state)
{
    TimeReading reading = thread->account.last;
    reading.time_ns = now_ns;
    Observation *observation = observation_copy(thread->wait);
    observation->evidence.seen = state;
    observation->sample = time_account_enter(&thread->account, &reading, state);
    queue_sample(session->queue, observation);
}

void visit_still_thread(Session *session, LiveThread *thread, uint64_t now_ns)
{
    thread->account.seen_ns = now_ns;
    if (thread->wait_can_change && sleeper_refresh(session, thread, now_ns))
        repeat_wait(session, thread, now_ns, SAMPLE_BLOCKED);
}

/* 0 if it has gone. */
static char read_state(LiveThread *thread)
{
    ProcStat stat = {0};
    return (char)(thread_files_stat(&thread->files, &stat) ? stat.state : 0);
}

/* A wake-up does not show in the scheduler's counts until the thread has had a CPU. */
static bool has_been_woken(LiveThread *thread, uint64_t now_ns)
{
    return thread->account.state == SAMPLE_WOKEN ||
           (!sleep_skip_spares_state(thread, now_ns) && read_state(thread) == 'R');
}

/* A runnable thread that has had no CPU is where its stack will show it. */
static void extend_capture(Session *session, LiveThread *thread, const ProcSchedstat *schedstat)
{
    TimeReading reading = thread->account.last;
    reading.time_ns = clock_now_ns();
    reading.schedstat = *schedstat;
    Observation *observation = observe(session, thread, &reading, SAMPLE_RUNNING);
    observation->sample.flags |= SAMPLE_NEVER_SLEPT;
    g_ptr_array_add(thread->capture->observations, observation);
}

/* False if the capture has been finished, so that the thread needs a new sample. */
static bool continue_capture(Session *session, LiveThread *thread, const ProcSchedstat *schedstat)
{
    Capture *capture = thread->capture;
    if (thread->account.state == SAMPLE_BLOCKED) {
        bool is_still = time_account_is_still(&thread->account, schedstat);
        if (is_still)
            thread->account.seen_ns = clock_now_ns();
        if (capture->state == CAPTURE_AWAITS_STOP || is_still)
            return true;
        capture_finish(session, capture);
        return false;
    }

    if (capture->state == CAPTURE_AWAITS_SHOT && capture_perf_collect(session, capture)) {
        capture_finish(session, capture);
        return false;
    }
    char state = read_state(thread);
    /* That is our own stop, which is about to bring every register. /proc has only sp and pc. */
    if (state == 't' && capture->state == CAPTURE_AWAITS_STOP)
        return true;
    if (state != 'R') {
        capture_finish_in_wait(session, capture);
        return false;
    }
    extend_capture(session, thread, schedstat);
    return true;
}

VisitOutcome visit_thread(Session *session, LiveThread *thread, unsigned *thread_count)
{
    uint64_t now_ns = clock_now_ns();
    ProcSchedstat schedstat;
    if (!thread_files_schedstat(&thread->files, &schedstat))
        return VISIT_GONE;
    if (thread->capture && continue_capture(session, thread, &schedstat))
        return VISIT_RAN;
    bool needs_sample = true;
    if (time_account_is_still(&thread->account, &schedstat)) {
        if (has_been_woken(thread, now_ns)) {
            repeat_wait(session, thread, now_ns, SAMPLE_WOKEN);
            return VISIT_RAN;
        }
        visit_still_thread(session, thread, now_ns);
        needs_sample = session->stop_mode == STOP_ALWAYS || sleeper_needs_second_look(thread);
        if (!needs_sample && !thread->stat_is_stale)
            return VISIT_STILL;
    }

    /* Armed this early, its sample is usually there in time to spare two reads. */
    g_autoptr(PerfShot) shot = thread->spare_shot && has_kept_its_cpu(&thread->account, &schedstat)
                                   ? shots_arm(session, thread)
                                   : NULL;
    ProcStat stat;
    if (!thread_files_stat(&thread->files, &stat) || proc_has_exited(&stat) ||
        stat.start_ticks != thread->start_ticks)
        return VISIT_GONE;
    LiveProcess *process = thread->process;
    if ((!process->is_known_current || thread->tid == process->pid) && process_has_called_exec(thread, &stat))
        return VISIT_CALLED_EXEC;
    process->is_known_current = true;
    task_table_update_name(session->tasks, thread, stat.name);
    thread->cpu = stat.cpu;
    *thread_count = stat.thread_count;
    /* What we see now in state t is the stop that we asked for, not the program. */
    if (stat.state == 't' && thread->stop)
        return VISIT_RAN;
    TimeReading reading = {.time_ns = clock_now_ns(), .schedstat = schedstat};
    VisitOutcome outcome = needs_sample ? take_sample(session, thread, reading, &stat, &shot) : VISIT_STILL;
    shots_release(session, thread, g_steal_pointer(&shot));
    thread->stat_is_stale = stat.state == 'R' || thread->account.last.schedstat.runs != schedstat.runs;
    return outcome;
}

void visit_close_thread(Session *session, LiveThread *thread, uint64_t time_ns)
{
    if (thread->capture)
        capture_finish_now(session, thread->capture);
    if (thread->stop)
        tracers_cancel(session->tracers, thread->stop);
    g_clear_pointer(&thread->withheld, withheld_call_free);
    shots_drop_spare(session, thread);
    wait_timing_stop(session, thread);
    if (!thread->account.is_open)
        return;
    Observation *observation = g_new0(Observation, 1);
    observation->tid = thread->tid;
    observation->evidence.seen = SAMPLE_GONE;
    observation->sample = time_account_close(&thread->account, time_ns);
    queue_sample(session->queue, observation);
}
