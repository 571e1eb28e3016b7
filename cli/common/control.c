#include "cli/common/control.h"

Control control_open(const SamplerOptions *options)
{
    Fd signals = signals_open();
    return (Control){.signals = signals, .sampler = options ? sampler_new(options) : NULL};
}

void control_close(Control *control)
{
    g_clear_pointer(&control->sampler, sampler_free);
    fd_close(&control->signals);
}

static void send_command(const Control *control, SamplerCommand command)
{
    if (control->sampler)
        sampler_send(control->sampler, command);
}

void control_obey(Control *control, SignalMeaning meaning)
{
    if (meaning == SIGNAL_TOGGLE_PAUSE) {
        control->is_paused = !control->is_paused;
        send_command(control, control->is_paused ? SAMPLER_PAUSE : SAMPLER_RESUME);
    } else if (meaning == SIGNAL_SUSPEND) {
        /* A thread in a ptrace stop would stay there for as long as we are suspended. */
        send_command(control, SAMPLER_PAUSE);
        signals_suspend_self();
        send_command(control, SAMPLER_RESUME);
    } else if (meaning == SIGNAL_CHILD) {
        send_command(control, SAMPLER_CHECK_CHILDREN);
    }
}

SamplerEnd control_run(Control *control, const Targets *targets, EventSink *sink, Watchdog *watchdog)
{
    SignalMeaning meaning = SIGNAL_NONE;
    sampler_start(control->sampler, targets, sink);
    watchdog_restart(watchdog);
    while (sampler_run(control->sampler, control->signals)) {
        meaning = signals_read(control->signals);
        if (signals_ask_to_end(meaning, targets->is_launched)) {
            watchdog_expect_end(watchdog, 0);
            sampler_send(control->sampler, meaning == SIGNAL_INTERRUPT ? SAMPLER_INTERRUPT : SAMPLER_FINISH);
        } else {
            control_obey(control, meaning);
        }
    }
    SamplerEnd end = sampler_end(control->sampler);
    return meaning == SIGNAL_INTERRUPT ? SAMPLER_INTERRUPTED : end;
}
