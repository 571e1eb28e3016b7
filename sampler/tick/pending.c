#include "sampler/tick/pending.h"

#include "base/clock.h"
#include "sampler/tick/capture_perf.h"
#include "sampler/tick/capture_stop.h"

#include <poll.h>
#include <sys/timerfd.h>

enum {
    /* Under the second after which a sample may no longer be sent. */
    CAPTURE_TIMEOUT_NS = 900 * NS_PER_MS,
    SETTLE_NS = 100 * NS_PER_MS,
    CANCEL_RETRY_NS = NS_PER_MS,
};

enum {
    POLL_SIGNALS,
    POLL_TIMER,
    POLL_TRACERS,
    POLL_FIRST_SHOT
};

static bool awaits_shot(const Capture *capture)
{
    return capture->state == CAPTURE_AWAITS_SHOT;
}

static uint64_t due_ns(const Capture *capture)
{
    return capture->check_ns && capture->state != CAPTURE_AWAITS_STOP
               ? capture->check_ns
               : capture->started_ns + CAPTURE_TIMEOUT_NS;
}

static void give_up(Session *session, Capture *capture)
{
    Observation *observation = capture_observation(capture);
    if (capture->shot)
        capture_perf_collect(session, capture);
    if (!observation->stack && evidence_off_cpu_reason(&observation->evidence) != OFF_CPU_NONE)
        capture_match_callers(capture, evidence_shows_syscall(&observation->evidence));
    if (!observation->stack && !observation->transition)
        queue_note(
            session->queue, "starved",
            "Some runnable time has no stack: a thread got no CPU for most of a second; record for longer.");
    capture_finish(session, capture);
}

static void attend(Session *session, Capture *capture, short events, uint64_t now_ns)
{
    bool is_due = now_ns >= due_ns(capture);
    if (now_ns >= capture->started_ns + CAPTURE_TIMEOUT_NS)
        give_up(session, capture);
    else if (awaits_shot(capture) && (events || is_due))
        capture_perf_check(session, capture, events & (POLLHUP | POLLERR));
    else if (is_due && capture->state == CAPTURE_DEFERS_STOP)
        capture_stop_check(session, capture);
}

void pending_collect(Session *session)
{
    for (guint i = session->captures->len; i-- > 0;) {
        Capture *capture = session->captures->pdata[i];
        if (awaits_shot(capture) && capture_perf_collect(session, capture))
            capture_finish(session, capture);
    }
}

bool pending_wait(Session *session, Fd timer, Fd signals, uint64_t deadline_ns)
{
    guint count = session->captures->len;
    g_autofree struct pollfd *polls = g_new(struct pollfd, POLL_FIRST_SHOT + count);
    polls[POLL_SIGNALS] = (struct pollfd){.fd = signals, .events = POLLIN};
    polls[POLL_TIMER] = (struct pollfd){.fd = timer, .events = POLLIN};
    polls[POLL_TRACERS] = (struct pollfd){.fd = tracers_fd(session->tracers), .events = POLLIN};

    /* poll refuses more entries than we may have descriptors, so only shots get one. */
    nfds_t used = POLL_FIRST_SHOT;
    for (guint i = 0; i < count; i++) {
        const Capture *capture = session->captures->pdata[i];
        if (awaits_shot(capture))
            polls[used++] = (struct pollfd){.fd = perf_shot_fd(capture->shot), .events = POLLIN};
        deadline_ns = MIN(deadline_ns, due_ns(capture));
    }
    timerfd_settime(timer, TFD_TIMER_ABSTIME, &(struct itimerspec){.it_value = timespec_from_ns(deadline_ns)},
                    NULL);
    poll(polls, used, -1);

    /* Backwards, since a finished capture's place is filled from the end. */
    uint64_t now_ns = clock_now_ns();
    for (guint i = count; i-- > 0;) {
        Capture *capture = session->captures->pdata[i];
        attend(session, capture, awaits_shot(capture) ? polls[--used].revents : 0, now_ns);
    }
    if (polls[POLL_TRACERS].revents)
        capture_stop_collect(session);
    return polls[POLL_SIGNALS].revents != 0;
}

static bool awaits_anything(const Session *session)
{
    return session->captures->len > 0 || !tracers_are_idle(session->tracers);
}

void pending_settle(Session *session, Fd timer)
{
    /* A stop that arrives can be repaired; one that is cancelled cannot. */
    uint64_t deadline_ns = clock_now_ns() + SETTLE_NS;
    while (awaits_anything(session) && clock_now_ns() < deadline_ns)
        pending_wait(session, timer, -1, deadline_ns);

    deadline_ns += SETTLE_NS;
    while (!tracers_are_idle(session->tracers) && clock_now_ns() < deadline_ns) {
        tracers_cancel_all(session->tracers);
        pending_wait(session, timer, -1, clock_now_ns() + CANCEL_RETRY_NS);
    }
    while (session->captures->len > 0)
        capture_finish_now(session, session->captures->pdata[0]);
}
