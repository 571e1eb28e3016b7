#include "sampler/run.h"

#include "base/clock.h"
#include "base/sched_attr.h"
#include "proc/freeze_bug.h"
#include "sampler/command_end.h"
#include "sampler/session_setup.h"
#include "sampler/suspended/task_looks.h"
#include "sampler/system_cpus.h"
#include "sampler/system_gaps.h"
#include "sampler/targets.h"
#include "sampler/tasks/roster.h"
#include "sampler/tick/pending.h"
#include "sampler/tick/tick.h"
#include "sampler/timing/schedule.h"
#include "sampler/wakeups/watch.h"

#include <sys/timerfd.h>
#include <sys/utsname.h>

enum {
    SECOND_LOOK_NS = 10 * NS_PER_MS,
    TRACEPOINT_CLOSING_NS = 80 * NS_PER_MS,
    MAX_BACKLOG = 32 << 20
};

struct Run {
    const SamplerOptions *options;
    const Targets *targets;
    Capabilities *capabilities;
    Session session;
    Counting *counting; /* NULL without -e */
    CpuMeter *cpus;     /* NULL for the two looks of `stacks` */
    WakeWatch *wakers;  /* NULL unless they are looked for */
    Roster *roster;     /* NULL unless the target is a cgroup, or names are followed */
    Fd timer;
    Schedule schedule;
    TaskLooks task_looks;
    uint64_t last_tick_ns; /* 0 before the first tick, and while paused */
    unsigned pauses;
    OwnTimes paused;             /* when the pause began; zeroed outside one */
    uint64_t held_back_since_ns; /* 0 unless one of the pauses is for the queue to drain */
    uint64_t held_back_ns;
    uint64_t search_cpu_ns; /* that ticks have spent on looking for new processes */
    uint64_t next_progress_ns;
    uint64_t end_ns;
    bool command_has_exited;
    bool has_daemons; /* descendants outlived the command, and the run went on for them */
    bool is_over;
    SamplerEnd end;
};

/* Of several reasons to end, the first counts. */
static void run_finish(Run *run, SamplerEnd end)
{
    if (!run->is_over)
        run->end = end;
    run->is_over = true;
}

bool run_is_over(const Run *run)
{
    return run->is_over;
}

static void read_cpus(Run *run, uint64_t now_ns)
{
    if (!run->cpus)
        return;
    g_autoptr(GArray) cpus = cpu_meter_read(run->cpus, now_ns);
    for (guint i = 0; i < cpus->len && !run->paused.time_ns; i++) {
        const CpuEvent *cpu = &g_array_index(cpus, CpuEvent, i);
        run->session.totals.busy_ns += cpu_busy_ns(cpu);
        run->session.totals.steal_ns += cpu->use_ns[CPU_STEAL];
        if (run->targets->whole_system)
            queue_cpu(run->session.queue, *cpu);
    }
}

static void report_progress(Run *run, EventType type, uint64_t now_ns)
{
    read_cpus(run, now_ns);
    ProgressEvent progress = run->session.totals;
    progress.time_ns = now_ns;
    progress.paused_ns += run->paused.time_ns ? now_ns - run->paused.time_ns : 0;
    queue_progress(run->session.queue, type, progress);
    run->next_progress_ns = now_ns + NS_PER_S;
}

static void check_command(Run *run)
{
    bool had_exited = run->command_has_exited;
    run->command_has_exited = had_exited || command_end_has_come(run->targets);
    if (!run->command_has_exited)
        return;
    if (run->targets->whole_system || !command_end_left_daemons(run->targets, run->session.tasks)) {
        run_finish(run, SAMPLER_TARGET_EXITED);
        return;
    }
    if (!had_exited || run->session.tasks->processes->len == 0)
        discovery_sweep_afresh(run->session.discovery, 0);
    if (!run->options->awaits_daemons)
        run_finish(run, SAMPLER_TARGET_EXITED);
    run->has_daemons |= !run->is_over;
}

static void check_target(Run *run)
{
    if (run->session.tasks->processes->len > 0 || targets_are_open_ended(run->targets))
        return;
    if (run->targets->is_launched)
        check_command(run);
    else
        run_finish(run, SAMPLER_TARGET_EXITED);
}

/* Returns when it ended. */
static OwnTimes tick(Run *run)
{
    Session *session = &run->session;
    uint64_t now_ns = clock_now_ns();
    uint64_t cpu_ns = clock_thread_cpu_ns();
    /* With no tick before this one, a newcomer's time simply begins here. */
    uint64_t midpoint_ns = run->last_tick_ns ? (run->last_tick_ns + now_ns) / 2 : 0;
    discovery_add_newcomers(session->discovery, midpoint_ns);
    if (now_ns >= run->next_progress_ns)
        discovery_sweep(session->discovery, midpoint_ns);
    if (run->roster)
        roster_update(run->roster, now_ns, pace_slowdown(&session->pace));
    run->search_cpu_ns += clock_thread_cpu_ns() - cpu_ns;
    tick_visit_all(session, midpoint_ns);
    run->last_tick_ns = now_ns;
    OwnTimes end = {.time_ns = clock_now_ns(), .tick_cpu_ns = clock_thread_cpu_ns()};
    schedule_advance(&run->schedule, end.time_ns, end.tick_cpu_ns - cpu_ns, session->pace.interval_ns);
    check_target(run);
    return end;
}

static uint64_t process_cpu_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return timespec_to_ns(used);
}

static OwnTimes own_times(void)
{
    return (OwnTimes){clock_now_ns(), process_cpu_ns(), clock_thread_cpu_ns()};
}

static void run_pause(Run *run)
{
    if (run->pauses++ > 0)
        return;
    if (run->wakers)
        wake_watch_rest(run->wakers);
    pending_settle(&run->session, run->timer);
    if (run->counting)
        collector_pause(counting_collector(run->counting), true);
    read_cpus(run, clock_now_ns());
    run->paused = own_times();
    run->last_tick_ns = 0;
    tick_close_all(&run->session, run->paused.time_ns);
    queue_flush(run->session.queue);
    capabilities_pause(run->capabilities);
}

static void run_resume(Run *run)
{
    if (--run->pauses > 0)
        return;
    capabilities_resume(run->capabilities);
    read_cpus(run, clock_now_ns());
    OwnTimes now = own_times();
    run->session.totals.paused_ns += now.time_ns - run->paused.time_ns;
    pace_skip_pause(&run->session.pace, run->paused, now);
    run->paused = (OwnTimes){0};
    run->task_looks.since_ns = clock_now_ns();
    if (run->counting)
        collector_pause(counting_collector(run->counting), false);
}

void run_obey(Run *run, SamplerCommand command)
{
    switch (command) {
    case SAMPLER_PAUSE:
        run_pause(run);
        break;
    case SAMPLER_RESUME:
        run_resume(run);
        break;
    case SAMPLER_CHECK_CHILDREN:
        if (run->targets->adopts_orphans)
            launch_reap_orphans(targets_launched_pid(run->targets));
        check_command(run);
        break;
    case SAMPLER_CUT_SEGMENT:
        queue_cut_segment(run->session.queue);
        break;
    case SAMPLER_FINISH:
        run_finish(run, SAMPLER_SIGNALLED);
        break;
    case SAMPLER_INTERRUPT:
        run_finish(run, SAMPLER_INTERRUPTED);
        break;
    }
}

/* This comes after the next tick has been placed. Else a costly sample would be followed by a longer gap, and
 * so weigh more. */
static void keep_pace(Run *run, OwnTimes now)
{
    Session *session = &run->session;
    session->totals.ticks = (uint64_t)session->pace.visits;
    session->totals.all_ticks++;
    /* That follows how often the machine forks, so fewer ticks would not lessen it. */
    now.tick_cpu_ns -= run->search_cpu_ns;
    if (!pace_end_tick(&session->pace, now.time_ns, now.tick_cpu_ns))
        return;
    now.process_cpu_ns = process_cpu_ns();
    pace_review(&session->pace, now);
    if (pace_is_slowed(&session->pace))
        queue_note(session->queue, "budget",
                   "Threads were sampled less often, to keep wallprof within %g%% of a CPU; raise --max-cpu.",
                   run->options->max_cpu_percent);
}

/* A pause leaves its time out of the profile, whereas a dropped sample would give its time to another. */
static void keep_queue_bounded(Run *run)
{
    size_t backlog = queue_backlog(run->session.queue);
    if (!run->held_back_since_ns && backlog > MAX_BACKLOG) {
        run_pause(run);
        run->held_back_since_ns = clock_now_ns();
    } else if (run->held_back_since_ns && backlog < MAX_BACKLOG / 2) {
        run->held_back_ns += clock_now_ns() - run->held_back_since_ns;
        run->held_back_since_ns = 0;
        run_resume(run);
    }
}

static void note_time_held_back(Run *run, uint64_t end_ns)
{
    uint64_t lost_ns = run->held_back_ns + (run->held_back_since_ns ? end_ns - run->held_back_since_ns : 0);
    if (lost_ns)
        queue_note(
            run->session.queue, "backlog",
            "%.1f s are left out: the output, or the reading of debug info, could not keep up; write to a "
            "local disk, or lower -F.",
            (double)lost_ns / NS_PER_S);
}

/* The kernel takes a while to turn a tracepoint off, and we cannot exit before it has. */
static void renew_wakers(Run *run, uint64_t tick_ns)
{
    if (tick_ns + TRACEPOINT_CLOSING_NS < run->end_ns)
        wake_watch_renew(run->wakers, tick_ns);
    else
        wake_watch_rest(run->wakers);
}

static void do_round(Run *run, uint64_t now_ns)
{
    Session *session = &run->session;
    if (!run->paused.time_ns) {
        queue_backlogs(session->queue, now_ns);
        if (run->wakers)
            wake_watch_collect(run->wakers);
        pace_begin_tick(&session->pace);
        keep_pace(run, tick(run));
        task_looks_advance(&run->task_looks, session->tasks, now_ns);
        if (run->wakers)
            renew_wakers(run, now_ns);
    }
    if (now_ns >= run->next_progress_ns) {
        tick_tidy_up(session, now_ns);
        if (run->held_back_since_ns)
            run->next_progress_ns = now_ns + NS_PER_S / 10;
        else
            report_progress(run, EVENT_PROGRESS, clock_now_ns());
    }
    keep_queue_bounded(run);
    for (CodeModule *module; (module = module_cache_evict(session->modules, clock_now_ns()));)
        queue_evicted_module(session->queue, module);
    if (!queue_end_round(session->queue))
        run_finish(run, SAMPLER_SINK_FAILED);
}

bool run_wait(Run *run, Fd input)
{
    uint64_t next_round_ns = run->paused.time_ns ? run->next_progress_ns : run->schedule.next_ns;
    pending_collect(&run->session);
    schedule_note_sleep(&run->schedule);
    return pending_wait(&run->session, run->timer, input, MIN(next_round_ns, run->end_ns));
}

void run_advance(Run *run)
{
    uint64_t now_ns = clock_now_ns();
    if (now_ns >= run->end_ns)
        run_finish(run, SAMPLER_TIME_UP);
    bool is_due =
        run->paused.time_ns ? now_ns >= run->next_progress_ns : schedule_is_due(&run->schedule, now_ns);
    if (is_due && !run->is_over)
        do_round(run, now_ns);
}

static void count_events_of_tasks(Run *run)
{
    TaskTable *tasks = run->session.tasks;
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    for (guint i = 0; i < tasks->processes->len; i++)
        g_array_append_val(pids, ((LiveProcess *)tasks->processes->pdata[i])->pid);
    MeterOptions options = capabilities_meter_options(run->capabilities, run->options);
    if (!run->counting)
        run->counting = counting_start(&options, pids, run->options->name_server);
    tasks->spare_descriptors -= counting_descriptors(run->counting);
}

static void enrol_targets(Run *run)
{
    Session *session = &run->session;
    if (run->targets->whole_system)
        system_note_gaps(run->capabilities, run->options, session->queue);
    for (guint i = 0; i < run->targets->pids->len; i++)
        task_table_add_process(session->tasks, g_array_index(run->targets->pids, pid_t, i), 0);
    if (!run->targets->is_launched || run->targets->whole_system)
        discovery_sweep(session->discovery, 0);
    if (run->targets->cgroups || run->targets->followed_names)
        run->roster = roster_new(session->tasks, session->discovery, run->targets->cgroups,
                                 run->targets->followed_names);
    if (session->tasks->processes->len == 0 && !targets_are_open_ended(run->targets) &&
        !(run->targets->is_launched && run->options->awaits_daemons))
        queue_note(session->queue, "empty", "The target exited before the first sample; give it more to do.");
    if (!run->targets->whole_system)
        capabilities_note_gaps(run->capabilities, run->options, session->queue);
    if (run->options->counters.count)
        count_events_of_tasks(run);
    if (run->options->counters.count && run->roster)
        queue_note(session->queue, "late events",
                   "Events are counted only in the processes that were there at the start and in their "
                   "children, not after a restart.");
}

static void start_time(Run *run)
{
    Session *session = &run->session;
    struct utsname system;
    uname(&system);
    uint64_t origin_ns = clock_now_ns();
    StartEvent event = {
        .unix_time_ns = (uint64_t)g_get_real_time() * NS_PER_US,
        .rate_hz = run->options->rate_hz,
        .stop_mode = run->options->stop_mode,
        .architecture = system.machine,
        .kernel_release = system.release,
        .target = run->targets->description,
        .flags = run->targets->whole_system ? START_WHOLE_SYSTEM : 0,
    };
    queue_start(session->queue, event, origin_ns);
    if (run->counting)
        counting_join(run->counting, session->queue, origin_ns);
    tick_open_all(session, origin_ns);
    if (run->options->rate_hz)
        run->cpus = cpu_meter_new(origin_ns);
    uint64_t interval_ns = run->options->rate_hz ? NS_PER_S / run->options->rate_hz : NS_PER_S;
    run->schedule = schedule_start(origin_ns, interval_ns);
    session->pace = pace_start(run->options->max_cpu_percent / 100, run->options->free_samples, interval_ns,
                               (OwnTimes){.time_ns = origin_ns});
    run->task_looks =
        task_looks_start(run->options->max_cpu_percent / 100, !run->options->rate_hz, origin_ns);
    if (run->options->least_rate_hz)
        session->pace.longest_interval_ns = NS_PER_S / run->options->least_rate_hz;
    run->next_progress_ns = origin_ns + NS_PER_S;
}

static bool withholds_calls(const Run *run)
{
    const GPtrArray *processes = run->session.tasks->processes;
    for (guint i = 0; i < processes->len && !run->options->risks_freeze; i++)
        if (freeze_bug_risk(((const LiveProcess *)processes->pdata[i])->pid) != FREEZE_IMPOSSIBLE)
            return true;
    return false;
}

/* A look that is not recorded, for the stops that tell the sleepers' calls. A deadlock needs two looks that
 * agree.
 */
static void rehearse(Run *run)
{
    Session *session = &run->session;
    queue_drop_samples(session->queue, true);
    tick_visit_all(session, 0);
    pending_settle(session, run->timer);
    /* The stopped threads have yet to go back to sleep. */
    pending_wait(session, run->timer, -1, clock_now_ns() + SECOND_LOOK_NS);
    queue_drop_samples(session->queue, false);
}

static uint64_t find_end_ns(const Run *run)
{
    if (run->options->rate_hz == 0)
        return clock_now_ns() + SECOND_LOOK_NS;
    return run->options->duration_ns ? run->schedule.origin_ns + run->options->duration_ns : UINT64_MAX;
}

Run *run_start(const SamplerOptions *options, Capabilities *capabilities, const Targets *targets,
               Counting *counting, EventSink *sink)
{
    Run *run = g_new(Run, 1);
    *run = (Run){
        .options = options,
        .targets = targets,
        .capabilities = capabilities,
        .counting = counting,
        .timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
    };
    session_open(&run->session, options, capabilities, targets, sink);
    sched_request_promptness();
    enrol_targets(run);
    if (options->rate_hz == 0 && withholds_calls(run))
        rehearse(run);
    if (options->finds_wakers && options->use_perf && options->rate_hz)
        run->wakers = wake_watch_new(&run->session);
    start_time(run);
    do_round(run, clock_now_ns());
    run->end_ns = find_end_ns(run);
    return run;
}

static EndedBy ended_by(const Run *run)
{
    switch (run->end) {
    case SAMPLER_TIME_UP:
        return ENDED_BY_DURATION;
    case SAMPLER_TARGET_EXITED:
        return run->targets->is_launched && !run->has_daemons ? ENDED_BY_COMMAND_EXIT : ENDED_BY_TARGET_EXIT;
    case SAMPLER_INTERRUPTED:
        return ENDED_BY_USER;
    case SAMPLER_SIGNALLED:
        return ENDED_BY_SIGNAL;
    default:
        return ENDED_UNKNOWN;
    }
}

/* One more tick books what the scheduler has counted since the last. */
static void conclude(Run *run)
{
    Session *session = &run->session;
    g_clear_pointer(&run->wakers, wake_watch_free);
    if (run->counting)
        collector_finish(counting_collector(run->counting));
    tick_lift_limits(session);
    if (!run->paused.time_ns)
        tick(run);
    uint64_t end_ns = clock_now_ns();
    pending_settle(session, run->timer);
    if (!run->paused.time_ns)
        task_looks_finish(&run->task_looks, session->tasks, end_ns);
    tick_tidy_up(session, end_ns);
    session->totals.ended_by = ended_by(run);
    if (session->totals.ended_by == ENDED_BY_COMMAND_EXIT)
        session->totals.flags |= PROGRESS_WHOLE_COMMAND;
    if (run->command_has_exited && !run->targets->whole_system)
        command_end_note_daemons(session->tasks, run->options->awaits_daemons);
    note_time_held_back(run, end_ns);
    report_progress(run, EVENT_END, end_ns);
    queue_flush(session->queue);
}

SamplerEnd run_close(Run *run)
{
    conclude(run);
    SamplerEnd end = run->end;
    schedule_clear(&run->schedule);
    g_clear_pointer(&run->roster, roster_free);
    session_close(&run->session);
    g_clear_pointer(&run->counting, counting_free);
    g_clear_pointer(&run->cpus, cpu_meter_free);
    fd_close(&run->timer);
    g_free(run);
    return end;
}
