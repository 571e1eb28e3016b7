/* Shells, build tools and first threads, which wait for their own children and threads. */
#include "analysis/idle/rule.h"
#include "analysis/model/frames.h"

#define LAUNCHERS                                                                                            \
    "sh|ash|dash|bash|ksh|zsh|make|gmake|ninja|xargs|time|timeout|sudo|cc|c++|gcc|gcc-*|g++*|clang|clang++|" \
    "collect2"

bool process_is_launcher(const Process *process)
{
    return name_matches(process->name, LAUNCHERS);
}

static bool has_profiled_children(const Case *c)
{
    return history_children(c->history, c->thread->process) != NULL;
}

static bool awaits_own_thread(const Case *c)
{
    const Wait *wait = c->wait;
    return wait->holder && wait->holder->process == c->thread->process && wait->holder != c->thread;
}

static bool is_launcher_awaiting_child(const Case *c)
{
    return awaits_child(c) && !(c->wait->holder->process->flags & PROCESS_OUTSIDE) &&
           process_is_launcher(c->thread->process);
}

const Rule parent_rules[] = {
    {"parent", ROLE_DELEGATING, CHILD, .test = has_profiled_children},
    {"make-jobserver", ROLE_DELEGATING, POLL | PIPE, .frames = "jobserver_acquire",
     .test = has_profiled_children},
    {"launcher", ROLE_DELEGATING, PIPE, .no_flag = WAIT_WRITING, .test = is_launcher_awaiting_child},
    {"join", ROLE_DELEGATING, CHILD | CONDITION, .test = awaits_own_thread},
    {"join", ROLE_DELEGATING, CONDITION | LOCK, .frames = "pthread_join*|__pthread_clockjoin*|thrd_join"},
    {"parked-leader", ROLE_DELEGATING, CONDITION, .test = is_parked_leader, .doubt = DOUBT_NO_HELPER_WORKS},
    {0},
};
