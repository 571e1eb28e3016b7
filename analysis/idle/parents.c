/* Shells, build tools and first threads, which wait for their own children and threads. */
#include "analysis/idle/rule.h"
#include "analysis/model/frames.h"
#include "recording/resource_label.h"

#include <string.h>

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

/* A build tool's pipes go by the commands that its shells run. */
static bool names_a_child(const Case *c)
{
    const GPtrArray *children = history_children(c->history, c->thread->process);
    for (guint i = 0; children && i < children->len; i++) {
        const Process *child = children->pdata[i];
        if (process_is_launcher(child) ||
            g_str_has_prefix(c->wait->resource + strlen(LABEL_PIPE_FROM), child->name))
            return true;
    }
    return false;
}

/* A poll of one child's pipes has the kind of a pipe, and that child for its holder. */
static bool polls_several_children(const Case *c)
{
    return c->wait->kind == WAIT_POLL && !c->wait->holder && names_a_child(c);
}

const Rule parent_rules[] = {
    {"parent", ROLE_DELEGATING, CHILD, .test = has_profiled_children},
    {"make-jobserver", ROLE_DELEGATING, POLL | PIPE, .frames = "jobserver_acquire",
     .test = has_profiled_children},
    {"launcher", ROLE_DELEGATING, PIPE, .no_flag = WAIT_WRITING, .test = is_launcher_awaiting_child},
    {"children-output", ROLE_DELEGATING, POLL, .resources = LABEL_PIPE_FROM "*",
     .test = polls_several_children, .no_flag = WAIT_LISTENING | WAIT_INBOUND | SENDING | WAIT_TIMED},
    {"join", ROLE_DELEGATING, CHILD | CONDITION, .test = awaits_own_thread},
    {"join", ROLE_DELEGATING, CONDITION | LOCK, .frames = "pthread_join*|__pthread_clockjoin*|thrd_join"},
    {"parked-leader", ROLE_DELEGATING, CONDITION, .test = is_parked_leader, .doubt = DOUBT_NO_HELPER_WORKS},
    {0},
};
