#include "sampler/sampler.h"

#include "sampler/access/resource_limits.h"
#include "sampler/run.h"
#include "sampler/targets.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct Sampler {
    SamplerOptions options;
    Capabilities capabilities;
    Fd signals; /* or, once they are yielded, the far end of `relay` */
    Fd relay;
    Counting *counting; /* of a command that awaits its exec, until the run takes it over */
};

Sampler *sampler_new(const SamplerOptions *options)
{
    Sampler *sampler = g_new0(Sampler, 1);
    sampler->options = *options;
    sampler->signals = signals_open();
    sampler->relay = -1;
    sampler->capabilities = capabilities_probe(options);
    return sampler;
}

void sampler_free(Sampler *sampler)
{
    g_clear_pointer(&sampler->counting, counting_free);
    capabilities_clear(&sampler->capabilities);
    fd_close(&sampler->signals);
    fd_close(&sampler->relay);
    g_free(sampler);
}

static void count_events_from_exec(Sampler *sampler, pid_t pid)
{
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof pid);
    MeterOptions options = capabilities_meter_options(&sampler->capabilities, &sampler->options);
    options.starts_at_exec = true;
    sampler->counting = counting_start(&options, g_array_append_val(pids, pid));
}

bool sampler_launch(Sampler *sampler, Launch *launch, Targets *targets, GError **error)
{
    pid_t pid = launch_pid(launch);
    if (!resource_limits_check_threads(error))
        return false;
    targets->adopts_orphans =
        sampler->options.follow_children && !targets->whole_system && launch_adopt_orphans(launch);
    if (sampler->options.counters.count && !targets->whole_system)
        count_events_from_exec(sampler, pid);
    if (!launch_start(launch, error))
        return false;
    g_array_append_val(targets->pids, pid);
    targets->is_launched = true;
    return true;
}

static void suspend(Run *run)
{
    bool was_paused = run_is_paused(run);
    if (!was_paused)
        run_pause(run);
    signals_suspend_self();
    if (!was_paused)
        run_resume(run);
}

/* Leaves the status for whoever launched it. */
static bool command_has_exited(const Targets *targets)
{
    siginfo_t info = {0};
    return targets->is_launched &&
           waitid(P_PID, targets_launched_pid(targets), &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           info.si_pid != 0 && info.si_code != CLD_TRAPPED;
}

static void obey(Run *run, const Targets *targets, SignalMeaning meaning)
{
    switch (meaning) {
    case SIGNAL_INTERRUPT:
        run_finish(run, SAMPLER_INTERRUPTED);
        break;
    case SIGNAL_FINISH:
        run_finish(run, SAMPLER_SIGNALLED);
        break;
    case SIGNAL_QUIT:
        if (!targets->is_launched)
            run_finish(run, SAMPLER_SIGNALLED);
        break;
    case SIGNAL_TOGGLE_PAUSE:
        run_is_paused(run) ? run_resume(run) : run_pause(run);
        break;
    case SIGNAL_SUSPEND:
        suspend(run);
        break;
    case SIGNAL_CHILD:
        if (targets->adopts_orphans)
            launch_reap_orphans(targets_launched_pid(targets));
        if (command_has_exited(targets))
            run_finish(run, SAMPLER_TARGET_EXITED);
        break;
    case SIGNAL_NONE:
        break;
    }
}

static void handle_signal(const Sampler *sampler, Run *run, const Targets *targets)
{
    SignalMeaning meaning;
    if (sampler->relay < 0) {
        obey(run, targets, signals_read(sampler->signals));
    } else if (recv(sampler->signals, &meaning, sizeof meaning, 0) == sizeof meaning) {
        obey(run, targets, meaning);
        send(sampler->signals, &meaning, sizeof meaning, MSG_NOSIGNAL);
    }
}

SamplerEnd sampler_run(Sampler *sampler, const Targets *targets, EventSink *sink)
{
    Run *run = run_start(&sampler->options, &sampler->capabilities, targets,
                         g_steal_pointer(&sampler->counting), sink);
    while (!run_is_over(run)) {
        if (run_wait(run, sampler->signals))
            handle_signal(sampler, run, targets);
        run_advance(run);
    }
    SamplerEnd end = run_close(run);
    if (sampler->relay >= 0)
        shutdown(sampler->signals, SHUT_RDWR);
    return end;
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
