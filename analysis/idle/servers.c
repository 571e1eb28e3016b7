/* Servers of any make, by their sockets and system calls. These work on stripped programs too. */
#include "analysis/idle/rule.h"
#include "base/clock.h"

/* In a shorter wait, a reply that is owed may go unnoticed. */
#define NEWS_INTERVAL_NS (200 * NS_PER_MS)

/* The worker of a forking server, on the pipe through which it would be told to quit. */
static bool awaits_orders(const Case *c)
{
    const Process *process = c->thread->process;
    const Process *writer = c->wait->holder ? c->wait->holder->process : NULL;
    return process->threads->len > 1 && is_dormant(c) && *c->wait->peer &&
           g_str_has_prefix(c->wait->peer, process->name) && (!writer || writer->pid == process->parent_pid);
}

/* A logger or a converter that a server keeps for its jobs. It has one in hand if the server waits for it. */
static bool awaits_input_from_server(const Case *c)
{
    const Process *process = c->thread->process;
    const Process *writer = c->wait->holder ? c->wait->holder->process : NULL;
    if (!writer || writer->pid != process->parent_pid || !mostly_waits_here(c))
        return false;
    const GArray *places = history_study(c->history, writer)->places;
    for (guint i = 0; i < places->len; i++) {
        const Wait *wait = g_array_index(places, WaitPlace, i).wait;
        if (wait->holder && wait->holder->process == process)
            return false;
    }
    return history_waits_for_clients(c->history, writer);
}

/* A helper that does little but wait for news on a connection of its own. */
static bool awaits_news(const Case *c)
{
    Habit habit = history_of_thread(c->history, c->thread, c->stack);
    return is_helper(c) && !has_company(c) && mostly_waits_here(c) &&
           habit_mean_wait_ns(habit) >= NEWS_INTERVAL_NS &&
           history_is_lifelong(c->history, c->thread->process, habit.waited_ns);
}

static bool is_subscriber(const Case *c)
{
    return is_parked_helper(c) || awaits_news(c);
}

static bool has_no_tcp(const Case *c)
{
    return c->wait->resource_type != RESOURCE_TCP;
}

const Rule server_rules[] = {
    {"server-accept", ROLE_IDLE, NETWORK, .syscalls = "accept|accept4"},
    {"server-accept", ROLE_IDLE, NETWORK, .any_flag = WAIT_LISTENING},
    {"server-poll", ROLE_IDLE, POLL, .any_flag = WAIT_LISTENING | WAIT_INBOUND, .no_flag = SENDING,
     .doubt = DOUBT_QUEUE},
    /* The kernel does not tell whether such an upstream owes a reply or is only kept alive. */
    {"server-silent-upstream", ROLE_ACTIVE, POLL, .any_flag = WAIT_LISTENING | WAIT_INBOUND,
     .no_flag = WAIT_AWAITS_REPLY | WAIT_WRITING, .resources = "unix *|udp *", .resource_type = RESOURCE_TCP,
     .doubt = DOUBT_NOTHING_OWED},
    /* Nor does it tell whether a Unix client is owed one, unless there is no client. */
    {"server-without-clients", ROLE_PARKED, POLL, .any_flag = WAIT_LISTENING,
     .no_flag = WAIT_INBOUND | WAIT_AWAITS_REPLY | WAIT_WRITING, .resources = "unix *|udp *",
     .test = has_no_tcp, .doubt = DOUBT_QUEUE},
    {"server-client-loop", ROLE_ACTIVE, POLL, .any_flag = WAIT_KEPT_ALIVE,
     .no_flag = WAIT_WRITING | WAIT_AWAITS_REPLY, .test = is_helper, .doubt = DOUBT_SPARE},
    /* A subscriber looks the same as a reply that stalls after its first bytes. */
    {"server-subscriber", ROLE_ACTIVE, NETWORK, .any_flag = WAIT_OUTBOUND,
     .no_flag = WAIT_WRITING | WAIT_AWAITS_REPLY, .resource_type = RESOURCE_TCP, .test = is_subscriber,
     .doubt = DOUBT_BYSTANDER},
    /* A long poll looks the same as a reply that never comes, which is worth a finding if nothing else is. */
    {"server-long-poll", ROLE_ACTIVE, NETWORK, .any_flag = WAIT_AWAITS_REPLY, .no_flag = WAIT_WRITING,
     .test = awaits_news, .doubt = DOUBT_OUTLASTS},
    {"signal-wait", ROLE_IDLE, SLEEP, .syscalls = "pause|rt_sigsuspend|rt_sigtimedwait"},
    {"signal-wait", ROLE_IDLE, SLEEP, .no_flag = WAIT_TIMED, .syscalls = "ppoll"}, /* arm64's pause() */
    {"server-silent-client", ROLE_IDLE, NETWORK, .any_flag = WAIT_INBOUND, .no_flag = SENDING,
     .test = is_parked_helper, .doubt = DOUBT_QUEUE},
    {"server-connection-thread", ROLE_IDLE, NETWORK, .any_flag = WAIT_INBOUND, .no_flag = SENDING,
     .test = has_company, .doubt = DOUBT_MID_REQUEST},
    {"self-pipe", ROLE_PARKED, PIPE, .no_flag = WAIT_WRITING, .resources = "pipe from itself",
     .test = is_parked_helper, .doubt = DOUBT_IN_SERVER},
    {"server-control-pipe", ROLE_IDLE, PIPE, .no_flag = WAIT_WRITING, .resource_type = RESOURCE_PIPE,
     .test = awaits_orders},
    {"server-child", ROLE_IDLE, PIPE, .no_flag = WAIT_WRITING, .test = awaits_input_from_server},
    {0},
};
