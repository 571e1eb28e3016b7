#include "analysis/idle/context.h"

#include "analysis/idle/pending.h"
#include "analysis/idle/sidecars.h"
#include "analysis/idle/turns.h"
#include "analysis/model/frames.h"
#include "analysis/model/ranking.h"

#include <math.h>

/* In threads, on average. */
#define BUSY_THREADS 0.5
#define SOME_THREADS 0.1

/* Requests and threads are counted at different moments, so they may differ by this share for no reason. */
#define LEAST_EXCESS 0.25

/* A look can miss the last part of a request, so a wait must be this many times as long as any seen. */
enum {
    OUTLASTING_FACTOR = 3
};

/* What a process's threads do, by the rules alone. Amounts are mean numbers of threads. */
typedef struct {
    bool serves;          /* one of its threads waits for clients */
    bool clients_came;    /* and was woken */
    bool serves_tcp;      /* the only kind of socket on which an unanswered request shows */
    bool has_parked_pool; /* several helpers wait for something unknown that never comes */
    bool has_parked;
    bool pool_was_fed;     /* helpers were woken for jobs */
    double working;        /* computing, or held up by something that can be named */
    double handoffs;       /* woken again and again by an unknown thread, which may be one that sleeps */
    double queueing;       /* wait for an unknown thread, however seldom they wake */
    double active;         /* all that are held up, in whatever way */
    GPtrArray *held;       /* the stacks of those that sleep while others wait for them */
    PendingWork unclaimed; /* pending work beyond what the active threads can have in hand */
    bool has_suspect;
    const Stack *suspect; /* the place in which that work is most likely stuck */
    bool owes_nothing;    /* it is a server, and its clients are seen not to wait */
    Turns turns;          /* sought only if it owes nothing */
} ProcessContext;

struct Contexts {
    const Profile *profile;
    History *history;
    RuleFinder *find;
    void *data;
    PendingWork *pending;
    Sidecar *sidecars; /* NULL until needed */
    GHashTable *by_process;
    bool whole_system;
};

static const Rule *rule_at(const Contexts *contexts, const WaitPlace *place)
{
    return contexts->find(contexts->data, place->thread, place->stack, place->wait);
}

static void note_sleeping_holder(ProcessContext *context, const ProcessHistory *past, const Wait *wait)
{
    for (guint i = 0; !(wait->flags & WAIT_HOLDER_IS_PROCESS) && i < past->places->len; i++) {
        const WaitPlace *place = &g_array_index(past->places, WaitPlace, i);
        if (place->thread == wait->holder && !g_ptr_array_find(context->held, place->stack, NULL))
            g_ptr_array_add(context->held, (Stack *)place->stack);
    }
}

static void add_active_place(ProcessContext *context, const ProcessHistory *past, const WaitPlace *place,
                             const Rule *rule)
{
    const Wait *wait = place->wait;
    double threads = share_of(place->habit.waited_ns, past->life_ns);
    bool is_gil = rule && g_str_equal(rule->name, "python-gil");
    bool has_unknown_waker =
        (wait->kind == WAIT_CONDITION || wait->kind == WAIT_LOCK) && !wait->holder && !is_gil;
    context->active += rule && rule->doubt == DOUBT_IN_SERVER ? 0 : threads;
    context->queueing += has_unknown_waker && !(rule && rule->doubt) ? threads : 0;
    if (!has_unknown_waker)
        context->working += threads;
    else if (place->habit.samples > PARKED_SAMPLES)
        context->handoffs += threads;
    if (wait->holder && threads >= SOME_THREADS)
        note_sleeping_holder(context, past, wait);
}

static bool outlasts(uint64_t wait_ns, PendingWork pending)
{
    return pending.longest_ns && pending.queued <= 0 && wait_ns / OUTLASTING_FACTOR >= pending.longest_ns;
}

/* A feed that outlasts every request has none of them in hand. */
static bool is_long_feed(const Contexts *contexts, const WaitPlace *place, const Rule *rule)
{
    return rule && (rule->doubt == DOUBT_BYSTANDER || rule->doubt == DOUBT_OUTLASTS) &&
           outlasts(habit_mean_wait_ns(place->habit), contexts->pending[place->thread->process->id]);
}

static void add_place(const Contexts *contexts, ProcessContext *context, const ProcessHistory *past,
                      const WaitPlace *place)
{
    const Rule *rule = rule_at(contexts, place);
    Role role = rule ? rule->role : ROLE_ACTIVE;
    context->serves |= wait_is_for_clients(place->wait);
    context->serves_tcp |= wait_is_for_clients(place->wait) && place->wait->resource_type == RESOURCE_TCP;
    Habit shared = history_of_process(contexts->history, place->thread->process, place->stack);
    bool woke = shared.samples >= shared.threads + PARKED_SAMPLES;
    context->clients_came |= woke && wait_is_for_clients(place->wait);
    context->pool_was_fed |=
        woke && place->wait->kind == WAIT_CONDITION && !(place->wait->flags & WAIT_TIMED);
    context->has_parked |= role == ROLE_PARKED;
    context->has_parked_pool |= role == ROLE_PARKED && shared.threads > 1;
    if (role == ROLE_ACTIVE && !is_long_feed(contexts, place, rule))
        add_active_place(context, past, place, rule);
}

/* Requests that come and go may be sleeping. Only those that stay can be parked. */
static double work_that_may_lie_in(const ProcessContext *context, const Rule *rule)
{
    PendingWork work = context->unclaimed;
    if (rule && rule->doubt == DOUBT_ON_PATH)
        return work.unanswered >= LEAST_EXCESS * context->active ? work.unanswered : 0;
    if (rule && rule->doubt == DOUBT_TIMEOUTS)
        return work.stale;
    bool may_be_stuck = rule && rule->role == ROLE_PARKED && rule->doubt == DOUBT_STUCK;
    return may_be_stuck ? (work.stale ?: work.queued) : 0;
}

/* A thread holds one request, so the suspect is the place whose threads come closest to their number. */
static void find_suspect(const Contexts *contexts, ProcessContext *context, const Process *process)
{
    const ProcessHistory *past = history_study(contexts->history, process);
    double least_misfit = INFINITY;
    for (guint i = 0; i < past->places->len; i++) {
        const WaitPlace *place = &g_array_index(past->places, WaitPlace, i);
        const Rule *rule = rule_at(contexts, place);
        double requests = work_that_may_lie_in(context, rule);
        if (requests < BUSY_THREADS)
            continue;
        Habit habit = history_of_process(contexts->history, process, place->stack);
        double threads = share_of(habit.waited_ns, past->life_ns);
        double misfit = pending_misfit(threads, requests);
        /* An event loop has many requests in hand, and a timer beside it has none. */
        bool fits = rule->role == ROLE_PARKED && rule->doubt != DOUBT_ON_PATH
                        ? habit.threads > 1 || misfit < M_LN2 || context->unclaimed.queued > 0
                        : misfit < CLOSE_MISFIT;
        if (fits && misfit < least_misfit) {
            least_misfit = misfit;
            context->suspect = place->stack;
            context->has_suspect = true;
        }
    }
}

static double beyond(double requests, double threads)
{
    return requests - threads >= BUSY_THREADS ? requests - threads : 0;
}

static const ProcessContext *context_of(Contexts *contexts, const Process *process)
{
    ProcessContext *context = g_hash_table_lookup(contexts->by_process, process);
    if (context)
        return context;
    const ProcessHistory *past = history_study(contexts->history, process);
    double running = share_of(past->running_ns, past->life_ns);
    context = g_new(ProcessContext, 1);
    *context = (ProcessContext){.working = running, .active = running, .held = g_ptr_array_new()};
    g_hash_table_insert(contexts->by_process, (Process *)process, context);
    for (guint i = 0; i < past->places->len; i++)
        add_place(contexts, context, past, &g_array_index(past->places, WaitPlace, i));

    PendingWork pending = contexts->pending[process->id];
    context->unclaimed = (PendingWork){
        .queued = context->active < BUSY_THREADS ? pending.queued : 0,
        .unanswered = beyond(pending.unanswered, context->active),
        .stale = beyond(pending.stale, context->active),
    };
    find_suspect(contexts, context, process);
    context->owes_nothing = context->serves_tcp && pending.is_clear;
    if (context->owes_nothing)
        context->turns = turns_find(contexts->history, process);
    return context;
}

static bool has_busy_children(Contexts *contexts, const Process *process)
{
    const GPtrArray *children = history_children(contexts->history, process);
    double working_ns = 0;
    for (guint i = 0; children && i < children->len; i++) {
        const ProcessContext *child = context_of(contexts, children->pdata[i]);
        if (child->serves)
            return true;
        working_ns += child->active * (double)history_study(contexts->history, children->pdata[i])->life_ns;
    }
    return working_ns > BUSY_THREADS * (double)history_study(contexts->history, process)->life_ns;
}

/* Whether a sleeper of this process can be told from the thread that does its work. */
static bool has_other_work(Contexts *contexts, const Process *process, bool for_leader)
{
    const ProcessContext *context = context_of(contexts, process);
    /* Jobs that no client brought may have come from the sleeper. */
    bool serves = context->serves && (context->clients_came || !context->pool_was_fed);
    if (serves || context->working >= BUSY_THREADS || has_busy_children(contexts, process))
        return true;
    return !for_leader && context->handoffs < SOME_THREADS && !context->pool_was_fed &&
           (context->working >= SOME_THREADS || context->has_parked_pool);
}

static bool has_helper_to_await(Contexts *contexts, const Process *process)
{
    const ProcessContext *context = context_of(contexts, process);
    return context->clients_came || context->active + context->handoffs >= SOME_THREADS ||
           context->has_parked || history_children(contexts->history, process);
}

/* A timer has one thread. Several in one sleep, while others queue with requests in hand, are their workers.
 */
static bool sleeps_in_pool(Contexts *contexts, const Process *process, const Stack *stack)
{
    return context_of(contexts, process)->queueing >= 1 && contexts->pending[process->id].stale > 0 &&
           history_of_process(contexts->history, process, stack).threads > 1;
}

/* Threads that wait for an unknown one could be giving up on it, and so answer sooner than it ends. */
static bool outlasts_requests(Contexts *contexts, const Process *server, uint64_t wait_ns)
{
    const ProcessContext *context = context_of(contexts, server);
    PendingWork pending = contexts->pending[server->id];
    return !pending.is_clear && outlasts(wait_ns, pending) && context->queueing < SOME_THREADS &&
           context->handoffs < SOME_THREADS;
}

static bool has_slow_request(const Contexts *contexts, const Process *server)
{
    return contexts->pending[server->id].longest_ns >= SLOW_REQUEST_NS;
}

static bool stands_by(Contexts *contexts, const Thread *thread, const Stack *stack)
{
    Habit habit = history_of_thread(contexts->history, thread, stack);
    return outlasts_requests(contexts, thread->process, habit_mean_wait_ns(habit)) &&
           !g_ptr_array_find(context_of(contexts, thread->process)->held, stack, NULL);
}

static bool is_in_resting_sidecar(Contexts *contexts, const Process *process)
{
    /* On a whole machine, a login descends from a server too. */
    if (contexts->whole_system)
        return false;
    if (!contexts->sidecars)
        contexts->sidecars = sidecars_find(contexts->profile, contexts->history);
    Sidecar sidecar = contexts->sidecars[process->id];
    if (!sidecar.server || contexts_serves(contexts, process))
        return false;
    /* A supervisor has a port too, but no clients, and its child is the program that matters. */
    const ProcessContext *server = context_of(contexts, sidecar.server);
    bool outlasts_them = outlasts_requests(contexts, sidecar.server, sidecar.wait_ns);
    return sidecar.is_awaited ? outlasts_them && has_slow_request(contexts, sidecar.server)
                              : outlasts_them || (server->owes_nothing && server->clients_came);
}

static Role settle(Contexts *contexts, const Rule *rule, const Thread *thread, const Stack *stack)
{
    const Process *process = thread->process;
    const ProcessContext *context = context_of(contexts, process);
    if (context->has_suspect && stack == context->suspect)
        return ROLE_ACTIVE;
    bool has_lost_work =
        !context->has_suspect && (context->unclaimed.stale > 0 || context->unclaimed.queued > 0);
    switch (rule->doubt) {
    case DOUBT_QUEUE:
        return has_lost_work && context->unclaimed.queued > 0 ? ROLE_ACTIVE : rule->role;
    case DOUBT_MID_REQUEST:
        return context->unclaimed.queued > 0 || context->unclaimed.unanswered > 0 ? ROLE_ACTIVE : rule->role;
    case DOUBT_IN_SERVER:
        if (rule->role == ROLE_ACTIVE && context->unclaimed.unanswered > 0)
            return ROLE_ACTIVE;
        return !context->serves ? rule->role : has_lost_work ? ROLE_PARKED : ROLE_IDLE;
    case DOUBT_STUCK:
    case DOUBT_TIMEOUTS:
        return has_lost_work ? ROLE_PARKED : rule->role;
    case DOUBT_NOTHING_OWED:
        return context->owes_nothing ? ROLE_PARKED : rule->role;
    case DOUBT_OUTLASTS:
        return has_slow_request(contexts, process) && stands_by(contexts, thread, stack) ? ROLE_PARKED
                                                                                         : rule->role;
    case DOUBT_BYSTANDER:
        return context->owes_nothing || stands_by(contexts, thread, stack) ? ROLE_PARKED : rule->role;
    case DOUBT_SIDECAR:
        return is_in_resting_sidecar(contexts, process) ? ROLE_BACKGROUND : rule->role;
    case DOUBT_SPARE:
        return context->owes_nothing ? ROLE_IDLE : rule->role;
    case DOUBT_TAKING_TURNS:
        return stack && (stack == context->turns.lock || stack == context->turns.wait) ? ROLE_PARKED
                                                                                       : rule->role;
    case DOUBT_ON_PATH:
        return has_other_work(contexts, process, thread->tid == process->pid) &&
                       !g_ptr_array_find(context->held, stack, NULL) &&
                       !sleeps_in_pool(contexts, process, stack)
                   ? rule->role
                   : ROLE_ACTIVE;
    case DOUBT_NO_HELPER_WORKS:
        return has_helper_to_await(contexts, process) ? rule->role : ROLE_PARKED;
    case DOUBT_NONE:
        break;
    }
    return rule->role;
}

Role contexts_settle(Contexts *contexts, const Rule *rule, const Thread *thread, const Stack *stack)
{
    Role role = rule->doubt ? settle(contexts, rule, thread, stack) : rule->role;
    /* Most threads of a machine are meant to wait. */
    return contexts->whole_system && (role == ROLE_PARKED || role == ROLE_BACKGROUND) ? ROLE_IDLE : role;
}

bool contexts_serves(Contexts *contexts, const Process *process)
{
    PendingWork pending = contexts->pending[process->id];
    return context_of(contexts, process)->serves || pending.queued > 0 || pending.unanswered > 0;
}

static void context_free(void *context)
{
    g_ptr_array_unref(((ProcessContext *)context)->held);
    g_free(context);
}

Contexts *contexts_new(const Profile *profile, History *history, RuleFinder *find, void *data)
{
    Contexts contexts = {
        .profile = profile,
        .history = history,
        .find = find,
        .data = data,
        .pending = pending_work_of(profile),
        .by_process = g_hash_table_new_full(NULL, NULL, NULL, context_free),
        .whole_system = profile->start.flags & START_WHOLE_SYSTEM,
    };
    return g_memdup2(&contexts, sizeof contexts);
}

void contexts_free(Contexts *contexts)
{
    g_free(contexts->pending);
    g_free(contexts->sidecars);
    g_hash_table_unref(contexts->by_process);
    g_free(contexts);
}
