#include "cli/common/signals.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

static bool is_ignored(int signal)
{
    struct sigaction action;
    return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

Fd signals_open(void)
{
    static const int taken[] = {SIGINT,  SIGTERM, SIGUSR1, SIGUSR2, SIGCHLD,
                                SIGTSTP, SIGHUP,  SIGQUIT, SIGWINCH};
    /* SIGTTOU would suspend us in the middle of a stop, for printing progress from the background. */
    static const int muted[] = {SIGPIPE, SIGXFSZ, SIGTTOU, SIGTTIN};

    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < G_N_ELEMENTS(taken); i++)
        if (taken[i] != SIGHUP || !is_ignored(SIGHUP)) /* as under nohup */
            sigaddset(&set, taken[i]);
    Fd signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    for (size_t i = 0; i < G_N_ELEMENTS(muted); i++)
        sigaddset(&set, muted[i]);
    sigprocmask(SIG_BLOCK, &set, NULL);
    /* Tracers wait for their own stops, so those need not wake the tick. This also undoes an inherited
     * SIG_IGN, under which a launched command's exit status would be lost. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP}, NULL);
    return signals;
}

SignalMeaning signals_read(Fd signals)
{
    struct signalfd_siginfo info;
    if (read(signals, &info, sizeof info) != sizeof info)
        return SIGNAL_NONE;
    switch (info.ssi_signo) {
    case SIGUSR1:
        return SIGNAL_TOGGLE_PAUSE;
    case SIGUSR2:
        return SIGNAL_SAVE;
    case SIGTSTP:
        return SIGNAL_SUSPEND;
    case SIGQUIT:
        return SIGNAL_QUIT;
    case SIGCHLD:
        return SIGNAL_CHILD;
    case SIGWINCH: /* it has only to wake whoever draws the screen */
        return SIGNAL_NONE;
    default:
        return info.ssi_code == SI_KERNEL ? SIGNAL_INTERRUPT : SIGNAL_FINISH;
    }
}

bool signals_ask_to_end(SignalMeaning meaning, bool has_command)
{
    return meaning == SIGNAL_INTERRUPT || meaning == SIGNAL_FINISH ||
           (meaning == SIGNAL_QUIT && !has_command);
}

void signals_suspend_self(void)
{
    sigset_t suspend;
    sigemptyset(&suspend);
    sigaddset(&suspend, SIGTSTP);
    raise(SIGTSTP);
    pthread_sigmask(SIG_UNBLOCK, &suspend, NULL);
    pthread_sigmask(SIG_BLOCK, &suspend, NULL);
}

void signals_release_for_waiting(void)
{
    static const int kept[] = {SIGCHLD, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        sigaddset(&set, kept[i]);
    sigprocmask(SIG_SETMASK, &set, NULL);
}
