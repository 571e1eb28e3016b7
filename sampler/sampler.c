#include "sampler/sampler.h"

#include "base/clock.h"
#include "sampler/counters/counting.h"
#include "sampler/means.h"
#include "sampler/signals.h"
#include "sampler/system_cpus.h"
#include "sampler/system_gaps.h"
#include "sampler/tick/discovery.h"
#include "sampler/tick/pending.h"
#include "sampler/tick/schedule.h"
#include "sampler/tick/tick.h"

#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SECOND_LOOK_NS = 10 * NS_PER_MS
};

struct Sampler {
    SamplerOptions options;
    Means means;
    Fd signals; /* or, once they are yielded, the far end of `relay` */
    Fd relay;
    Fd timer;
    Counting *counting; /* NULL without -e */

    /* While it runs. */
    const Targets *targets;
    ModuleCache *modules;
    Session session;
    Discovery *discovery;
    CpuMeter *cpus; /* NULL unless the whole system is recorded */
    Schedule schedule;
    uint64_t last_tick_ns; /* 0 before the first tick, and while paused */
    uint64_t paused_since_ns;
    uint64_t next_progress_ns;
    bool is_over;
    SamplerEnd end;
};

Sampler *sampler_new(const SamplerOptions *options)
{
    Sampler *sampler = g_new0(Sampler, 1);
    sampler->options = *options;
    sampler->signals = signals_open();
    sampler->relay = -1;
    sampler->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    sampler->means = means_gather(options);
    return sampler;
}

void sampler_free(Sampler *sampler)
{
    g_clear_pointer(&sampler->counting, counting_free);
    means_clear(&sampler->means);
    fd_close(&sampler->signals);
    fd_close(&sampler->relay);
    fd_close(&sampler->timer);
    g_free(sampler);
}

static void start_counting(Sampler *sampler, const GArray *pids, bool at_exec)
{
    MeterOptions options = {.choice = sampler->options.counters,
                            .follow_children = sampler->options.follow_children,
                            .starts_at_exec = at_exec,
                            .max_descriptors = sampler->means.spare_descriptors};
    sampler->counting = counting_start(&options, pids);
}

void sampler_await_exec(Sampler *sampler, const Targets *targets, pid_t pid)
{
    if (!sampler->options.counters.count || targets->whole_system)
        return;
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof pid);
    start_counting(sampler, g_array_append_val(pids, pid), true);
}

static void count_events_of_roster(Sampler *sampler)
{
    Roster *roster = sampler->session.roster;
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    for (guint i = 0; i < roster->processes->len; i++)
        g_array_append_val(pids, ((Process *)roster->processes->pdata[i])->pid);
    if (!sampler->counting)
        start_counting(sampler, pids, false);
    roster->spare_descriptors -= counting_descriptors(sampler->counting);
}

static pid_t launched_pid(const Targets *targets)
{
    return targets->is_launched ? g_array_index(targets->pids, pid_t, 0) : 0;
}

static DiscoveryReach choose_reach(const Sampler *sampler)
{
    if (sampler->targets->whole_system)
        return DISCOVER_EVERYTHING;
    return sampler->options.follow_children ? DISCOVER_CHILDREN : DISCOVER_THREADS;
}

static void open_session(Sampler *sampler, EventSink *sink)
{
    Session *session = &sampler->session;
    *session = (Session){
        .stop_mode = sampler->options.stop_mode,
        .perf_access = sampler->means.perf_access,
        .reads_kernel_stacks = sampler->means.reads_kernel_stacks,
        .is_root = geteuid() == 0,
        .finder = cause_finder_new(),
        .walker = walker_new(),
        .tracers = tracers_new(),
        .captures = g_ptr_array_new(),
        .max_captures = (guint)MAX(sampler->means.spare_descriptors / 2, 1),
    };
    sampler->modules = module_cache_new();
    NamingOptions naming = {.use_debuginfod = sampler->options.use_debuginfod,
                            .forget_every_ns = sampler->options.forget_every_ns,
                            .finds_loops = sampler->options.rate_hz > 0};
    session->journal = journal_new(sink, session->finder, naming);
    session->roster = roster_new(sampler->modules, session->journal, sampler->means.spare_descriptors);
    session->roster->is_whole_system = sampler->targets->whole_system;
    sampler->discovery =
        discovery_new(session->roster, choose_reach(sampler), launched_pid(sampler->targets));
}

static void close_session(Sampler *sampler)
{
    Session *session = &sampler->session;
    schedule_clear(&sampler->schedule);
    tracers_free(session->tracers);
    journal_free(session->journal);
    discovery_free(sampler->discovery);
    g_clear_pointer(&sampler->cpus, cpu_meter_free);
    roster_free(session->roster);
    g_ptr_array_unref(session->captures);
    walker_free(session->walker);
    cause_finder_free(session->finder);
    module_cache_free(sampler->modules);
}

static void finish(Sampler *sampler, SamplerEnd end)
{
    if (!sampler->is_over)
        sampler->end = end;
    sampler->is_over = true;
}

static void read_cpus(Sampler *sampler, uint64_t now_ns)
{
    if (!sampler->cpus)
        return;
    g_autoptr(GArray) cpus = cpu_meter_read(sampler->cpus, now_ns);
    for (guint i = 0; i < cpus->len && !sampler->paused_since_ns; i++)
        journal_cpu(sampler->session.journal, g_array_index(cpus, CpuEvent, i));
}

static void report_progress(Sampler *sampler, EventType type, uint64_t now_ns)
{
    read_cpus(sampler, now_ns);
    ProgressEvent progress = sampler->session.totals;
    progress.time_ns = now_ns;
    progress.paused_ns += sampler->paused_since_ns ? now_ns - sampler->paused_since_ns : 0;
    journal_progress(sampler->session.journal, type, progress);
    sampler->next_progress_ns = now_ns + NS_PER_S;
}

static void tick(Sampler *sampler)
{
    Session *session = &sampler->session;
    uint64_t now_ns = clock_now_ns();
    uint64_t cpu_ns = clock_own_cpu_ns();
    /* With no tick before this one, a newcomer's time simply begins here. */
    uint64_t midpoint_ns = sampler->last_tick_ns ? (sampler->last_tick_ns + now_ns) / 2 : 0;
    discovery_add_newcomers(sampler->discovery, midpoint_ns);
    if (now_ns >= sampler->next_progress_ns)
        discovery_sweep(sampler->discovery, midpoint_ns);
    tick_visit_all(session, midpoint_ns);
    sampler->last_tick_ns = now_ns;
    schedule_advance(&sampler->schedule, clock_now_ns(), clock_own_cpu_ns() - cpu_ns);
    if (session->roster->processes->len == 0 && !sampler->targets->whole_system)
        finish(sampler, SAMPLER_TARGET_EXITED);
}

static void pause_sampling(Sampler *sampler)
{
    pending_settle(&sampler->session, sampler->timer);
    if (sampler->counting)
        collector_pause(counting_collector(sampler->counting), true);
    read_cpus(sampler, clock_now_ns());
    sampler->paused_since_ns = clock_now_ns();
    sampler->last_tick_ns = 0;
    tick_close_all(&sampler->session, sampler->paused_since_ns);
    journal_flush(sampler->session.journal);
    means_pause(&sampler->means);
}

static void resume_sampling(Sampler *sampler)
{
    means_resume(&sampler->means);
    read_cpus(sampler, clock_now_ns());
    sampler->session.totals.paused_ns += clock_now_ns() - sampler->paused_since_ns;
    sampler->paused_since_ns = 0;
    if (sampler->counting)
        collector_pause(counting_collector(sampler->counting), false);
}

static void suspend(Sampler *sampler)
{
    bool was_paused = sampler->paused_since_ns;
    if (!was_paused)
        pause_sampling(sampler);
    signals_suspend_self();
    if (!was_paused)
        resume_sampling(sampler);
}

/* Leaves the status for whoever launched it. */
static bool command_has_exited(const Targets *targets)
{
    siginfo_t info = {0};
    return targets->is_launched &&
           waitid(P_PID, launched_pid(targets), &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           info.si_pid != 0 && info.si_code != CLD_TRAPPED;
}

static void obey(Sampler *sampler, SignalMeaning meaning)
{
    switch (meaning) {
    case SIGNAL_INTERRUPT:
        finish(sampler, SAMPLER_INTERRUPTED);
        break;
    case SIGNAL_FINISH:
        finish(sampler, SAMPLER_SIGNALLED);
        break;
    case SIGNAL_QUIT:
        if (!sampler->targets->is_launched)
            finish(sampler, SAMPLER_SIGNALLED);
        break;
    case SIGNAL_TOGGLE_PAUSE:
        sampler->paused_since_ns ? resume_sampling(sampler) : pause_sampling(sampler);
        break;
    case SIGNAL_SUSPEND:
        suspend(sampler);
        break;
    case SIGNAL_CHILD:
        if (command_has_exited(sampler->targets))
            finish(sampler, SAMPLER_TARGET_EXITED);
        break;
    case SIGNAL_NONE:
        break;
    }
}

static void handle_signal(Sampler *sampler)
{
    SignalMeaning meaning;
    if (sampler->relay < 0) {
        obey(sampler, signals_read(sampler->signals));
    } else if (recv(sampler->signals, &meaning, sizeof meaning, 0) == sizeof meaning) {
        obey(sampler, meaning);
        send(sampler->signals, &meaning, sizeof meaning, MSG_NOSIGNAL);
    }
}

static uint64_t next_round_ns(const Sampler *sampler)
{
    return sampler->paused_since_ns ? sampler->next_progress_ns : sampler->schedule.next_ns;
}

static void run_round(Sampler *sampler, uint64_t now_ns)
{
    Session *session = &sampler->session;
    if (!sampler->paused_since_ns) {
        tick(sampler);
        session->totals.ticks++;
    }
    if (now_ns >= sampler->next_progress_ns) {
        tick_tidy_up(session, now_ns);
        report_progress(sampler, EVENT_PROGRESS, clock_now_ns());
    }
    if (!journal_end_round(session->journal))
        finish(sampler, SAMPLER_SINK_FAILED);
}

static void run_until(Sampler *sampler, uint64_t end_ns)
{
    while (!sampler->is_over) {
        uint64_t wake_ns = MIN(next_round_ns(sampler), end_ns);
        schedule_note_sleep(&sampler->schedule);
        if (pending_wait(&sampler->session, sampler->timer, sampler->signals, wake_ns))
            handle_signal(sampler);
        uint64_t now_ns = clock_now_ns();
        if (now_ns >= end_ns)
            finish(sampler, SAMPLER_TIME_UP);
        bool is_due = sampler->paused_since_ns ? now_ns >= sampler->next_progress_ns
                                               : schedule_is_due(&sampler->schedule, now_ns);
        if (is_due && !sampler->is_over)
            run_round(sampler, now_ns);
    }
}

static void enrol_targets(Sampler *sampler)
{
    Session *session = &sampler->session;
    if (sampler->targets->whole_system)
        system_note_gaps(&sampler->means, &sampler->options, session->journal);
    for (guint i = 0; i < sampler->targets->pids->len; i++)
        roster_add_process(session->roster, g_array_index(sampler->targets->pids, pid_t, i), 0);
    if (!sampler->targets->is_launched || sampler->targets->whole_system)
        discovery_sweep(sampler->discovery, 0);
    if (session->roster->processes->len == 0 && !sampler->targets->whole_system)
        journal_note(session->journal, "empty",
                     "The target exited before the first sample; give it more to do.");
    if (!sampler->targets->whole_system)
        means_note_gaps(&sampler->means, &sampler->options, session->journal);
    if (sampler->options.counters.count)
        count_events_of_roster(sampler);
}

static void start(Sampler *sampler)
{
    Session *session = &sampler->session;
    enrol_targets(sampler);
    struct utsname system;
    uname(&system);
    uint64_t origin_ns = clock_now_ns();
    StartEvent event = {
        .unix_time_ns = (uint64_t)g_get_real_time() * NS_PER_US,
        .rate_hz = sampler->options.rate_hz,
        .stop_mode = sampler->options.stop_mode,
        .architecture = system.machine,
        .kernel_release = system.release,
        .target = sampler->targets->description,
        .flags = sampler->targets->whole_system ? START_WHOLE_SYSTEM : 0,
    };
    journal_start(session->journal, event, origin_ns);
    if (sampler->counting)
        counting_join(sampler->counting, session->journal, origin_ns);
    tick_open_all(session, origin_ns);
    if (sampler->targets->whole_system && sampler->options.rate_hz)
        sampler->cpus = cpu_meter_new(origin_ns);
    uint64_t interval_ns = sampler->options.rate_hz ? NS_PER_S / sampler->options.rate_hz : NS_PER_S;
    sampler->schedule = schedule_start(origin_ns, interval_ns);
    sampler->next_progress_ns = origin_ns + NS_PER_S;
}

/* One more tick books what the scheduler has counted since the last. */
static void conclude(Sampler *sampler)
{
    Session *session = &sampler->session;
    if (sampler->counting)
        collector_finish(counting_collector(sampler->counting));
    if (!sampler->paused_since_ns)
        tick(sampler);
    uint64_t end_ns = clock_now_ns();
    pending_settle(session, sampler->timer);
    tick_tidy_up(session, end_ns);
    if (sampler->targets->is_launched && sampler->end == SAMPLER_TARGET_EXITED)
        session->totals.flags |= PROGRESS_WHOLE_COMMAND;
    report_progress(sampler, EVENT_END, end_ns);
    journal_flush(session->journal);
}

static uint64_t find_end_ns(const Sampler *sampler)
{
    if (sampler->options.rate_hz == 0)
        return clock_now_ns() + SECOND_LOOK_NS;
    return sampler->options.duration_ns ? sampler->schedule.origin_ns + sampler->options.duration_ns
                                        : UINT64_MAX;
}

SamplerEnd sampler_run(Sampler *sampler, const Targets *targets, EventSink *sink)
{
    sampler->targets = targets;
    open_session(sampler, sink);
    means_request_promptness();
    start(sampler);
    run_round(sampler, clock_now_ns());
    run_until(sampler, find_end_ns(sampler));
    conclude(sampler);
    close_session(sampler);
    g_clear_pointer(&sampler->counting, counting_free);
    if (sampler->relay >= 0)
        shutdown(sampler->signals, SHUT_RDWR);
    return sampler->end;
}

Fd sampler_yield_signals(Sampler *sampler)
{
    Fd ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    Fd signals = sampler->signals;
    sampler->signals = ends[0];
    sampler->relay = ends[1];
    return signals;
}

bool sampler_relay(Sampler *sampler, SignalMeaning meaning)
{
    return send(sampler->relay, &meaning, sizeof meaning, MSG_NOSIGNAL) == sizeof meaning &&
           TEMP_FAILURE_RETRY(recv(sampler->relay, &meaning, sizeof meaning, 0)) == sizeof meaning;
}
