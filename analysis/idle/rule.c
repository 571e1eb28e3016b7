#include "analysis/idle/rule.h"

#include "analysis/model/frames.h"
#include "analysis/model/ranking.h"

#define PARKED_SHARE 0.98
#define SPARE_SHARE 0.9
#define LEADER_SHARE 0.8
#define TIMEOUTS_SHARE 0.998 /* waking only to wait again leaves at least this much */
enum {
    POOL_THREADS = 3
};

bool rule_suits_wait(const Rule *rule, const Wait *wait)
{
    /* A server's connection to an upstream is no reason to wait while it is only kept alive. */
    bool rests = wait->flags & WAIT_KEPT_ALIVE && wait->flags & (WAIT_LISTENING | WAIT_INBOUND);
    uint32_t flags = rests ? wait->flags & ~WAIT_OUTBOUND : wait->flags;
    /* A poll of one socket or pipe has that one's kind. */
    return (rule->kinds & 1U << wait->kind ||
            (rule->kinds & POLL && name_matches(wait->syscall, "*poll*|*select*"))) &&
           (!rule->any_flag || flags & rule->any_flag) && !(flags & rule->no_flag) &&
           (!rule->resource_type || wait->resource_type == rule->resource_type) &&
           (!rule->syscalls || name_matches(wait->syscall, rule->syscalls)) &&
           (!rule->events || name_matches(wait->event, rule->events)) &&
           (!rule->resources || name_matches(wait->resource, rule->resources));
}

bool is_helper(const Case *c)
{
    return c->thread->tid != c->thread->process->pid;
}

static double waiting_share(Habit habit)
{
    return share_of(habit.waited_ns, habit.waited_ns + habit.elsewhere_ns);
}

static Habit own_habit(const Case *c)
{
    return history_of_thread(c->history, c->thread, c->stack);
}

static Habit shared_habit(const Case *c)
{
    return history_of_process(c->history, c->thread->process, c->stack);
}

/* Threads that queue for something scarce keep it in use, so together they do at least one thread's work.
 * With less than half of that to do, they are waiting for work. */
static bool has_little_to_do(Habit habit)
{
    return habit.threads && waiting_share(habit) >= SPARE_SHARE &&
           habit.elsewhere_ns < (habit.waited_ns + habit.elsewhere_ns) / habit.threads / 2;
}

bool is_parked_helper(const Case *c)
{
    if (!is_helper(c) || waiting_share(own_habit(c)) < PARKED_SHARE)
        return false;
    return own_habit(c).samples <= PARKED_SAMPLES ||
           (c->wait->flags & WAIT_TIMED && has_little_to_do(shared_habit(c)));
}

bool is_parked_leader(const Case *c)
{
    return !is_helper(c) && c->thread->process->threads->len > 1 &&
           waiting_share(own_habit(c)) >= LEADER_SHARE &&
           (own_habit(c).samples <= PARKED_SAMPLES ||
            (c->wait->flags & WAIT_TIMED && waiting_share(own_habit(c)) >= PARKED_SHARE));
}

bool waits_in_start_function(const Case *c)
{
    const Stack *own = stack_own_code(c->stack);
    return is_helper(c) && own && !own->script && !own->truncated && own->caller &&
           stack_own_code(own->caller)->frame->wrapper;
}

static bool returns_between_jobs(const Case *c)
{
    Habit habit = shared_habit(c);
    return is_helper(c) && has_little_to_do(habit) && habit.samples >= habit.threads + PARKED_SAMPLES &&
           (!(c->wait->flags & WAIT_TIMED) || waiting_share(habit) < TIMEOUTS_SHARE);
}

bool is_in_pool(const Case *c)
{
    return shared_habit(c).threads >= POOL_THREADS && (returns_between_jobs(c) || waits_in_start_function(c));
}

bool has_company(const Case *c)
{
    return is_helper(c) && shared_habit(c).threads > 1;
}

bool is_in_demand(const Case *c)
{
    return !has_little_to_do(shared_habit(c)) && !is_parked_helper(c);
}

bool competes_with_others(const Case *c)
{
    return is_in_demand(c) && (!is_helper(c) || has_company(c));
}

bool mostly_waits_here(const Case *c)
{
    return waiting_share(own_habit(c)) >= SPARE_SHARE;
}

bool is_dormant(const Case *c)
{
    return mostly_waits_here(c) && (own_habit(c).samples <= PARKED_SAMPLES || c->wait->flags & WAIT_TIMED);
}

bool awaits_child(const Case *c)
{
    return c->wait->holder && c->wait->holder->process->parent_pid == c->thread->process->pid;
}

int count_own_frames(const Stack *stack, bool named)
{
    int count = 0;
    for (; stack; stack = stack->caller)
        count +=
            !stack->frame->wrapper && !(stack->frame->flags & (FRAME_INLINED | (named ? FRAME_UNNAMED : 0)));
    return count;
}
