/* Timers and supervisors: threads that wake by the clock, and hold up nothing meanwhile. */
#include "analysis/idle/rule.h"
#include "analysis/model/frames.h"
#include "analysis/model/ranking.h"

#define TIMER_SHARE 0.8
#define SUPERVISOR_SHARE 0.5 /* it also starts the others, and reports on them */
enum {
    TIMER_FRAMES = 3 /* a start function, its loop and a function that naps */
};

static bool dozes(const Case *c)
{
    const Thread *holder = c->wait->holder;
    bool awaits_stranger = holder && holder->process != c->thread->process && !awaits_child(c);
    TimeByWait sorted = history_time_by_wait(c->history, c->thread);
    return !awaits_stranger &&
           share_of(sorted.dozing_ns, sorted.wall_ns) >= (is_helper(c) ? TIMER_SHARE : SUPERVISOR_SHARE) &&
           history_is_lifelong(c->history, c->thread->process, sorted.wall_ns);
}

static bool is_dozing_helper(const Case *c)
{
    return is_helper(c) && dozes(c) && !awaits_child(c);
}

/* A sleep in the middle of a job lies deeper. */
static bool is_shallow_timer(const Case *c)
{
    return is_dozing_helper(c) && count_own_frames(c->stack, true) <= TIMER_FRAMES;
}

static bool is_supervisor(const Case *c)
{
    const Process *process = c->thread->process;
    bool has_others = process->threads->len > 1 || history_children(c->history, process);
    return !is_helper(c) && has_others && dozes(c) && (c->wait->flags & WAIT_TIMED || !c->wait->holder);
}

static bool looks_like_timer(const Case *c)
{
    return is_shallow_timer(c) || is_supervisor(c) || (c->stack && c->stack->script && is_dozing_helper(c));
}

/* It is a timer if it has connected since. */
static bool may_retry(const Case *c)
{
    return wait_follows_failed_connect(c->wait) && looks_like_timer(c);
}

const Rule timer_rules[] = {
    {"back-off", ROLE_ACTIVE, SLEEP, .near = true,
     .frames = "*retry*|*Retry*|*backoff*|*Backoff*|*back_off*|*BackOff*|*throttl*|*Throttl*|*rate_limit*"},
    {"failed-connect", ROLE_PARKED, SLEEP, .test = may_retry, .doubt = DOUBT_ON_PATH},
    /* These lack WAIT_OUTBOUND whether or not they await a server. */
    {"unknown-socket", ROLE_ACTIVE, NETWORK, .resource_type = RESOURCE_UNKNOWN_SOCKET},
    {"unnamed-poll", ROLE_PARKED, POLL, .any_flag = WAIT_PARTLY_UNKNOWN, .no_flag = SENDING,
     .test = looks_like_timer, .doubt = DOUBT_ON_PATH},
    {"timer", ROLE_BACKGROUND, SLEEP | POLL, .no_flag = SENDING, .test = is_shallow_timer,
     .doubt = DOUBT_ON_PATH},
    /* An interpreter's own frames say nothing of how deep its program is. */
    {"timer", ROLE_BACKGROUND, SLEEP | POLL, .no_flag = SENDING | WAIT_PARTLY_UNKNOWN, .frames = INTERPRETERS,
     .test = is_dozing_helper, .doubt = DOUBT_ON_PATH},
    {"supervisor", ROLE_BACKGROUND, SLEEP | POLL, .no_flag = SENDING, .test = is_supervisor,
     .doubt = DOUBT_ON_PATH},
    {"sidecar", ROLE_ACTIVE, SLEEP | POLL, .no_flag = SENDING | WAIT_PARTLY_UNKNOWN, .doubt = DOUBT_SIDECAR},
    {0},
};
