/* Helper threads and pools of any make. The rules on names come first; the last ones need none. */
#include "analysis/idle/rule.h"
#include "analysis/model/ranking.h"

#define SEMAPHORES "sem_wait|sem_timedwait|sem_clockwait|__new_sem_wait*"

#define CONDITION_SHARE 0.9
#define IN_USE_THREADS 0.8
enum {
    SHALLOW_NAMES = 4,
    DEEP_NAMES = 6,
    DEEP_FRAMES = 12,
};

/* A thread waits for work close to where it started. Some runtimes take many frames to get there, and only
 * their names tell, so a stack without names is never deep. */
static bool is_deep_in_work(const Case *c)
{
    return count_own_frames(c->stack, false) >= DEEP_FRAMES && count_own_frames(c->stack, true) >= DEEP_NAMES;
}

static bool is_parked_on_no_child(const Case *c)
{
    return !awaits_child(c) && is_parked_helper(c);
}

static bool is_parked_between_jobs(const Case *c)
{
    return is_parked_on_no_child(c) && waits_in_start_function(c);
}

static bool is_in_pool_below_start(const Case *c)
{
    return is_in_pool(c) && !waits_in_start_function(c);
}

static bool is_helper_near_start(const Case *c)
{
    return is_helper(c) && count_own_frames(c->stack, true) <= SHALLOW_NAMES;
}

/* Generated code, and a choice of timeouts, spread one wait over several stacks. */
static bool lives_on_conditions(const Case *c)
{
    TimeByWait sorted = history_time_by_wait(c->history, c->thread);
    return is_helper(c) && share_of(sorted.condition_ns, sorted.wall_ns) >= CONDITION_SHARE;
}

/* Something scarce is always in use, so those who queue for it do at least one thread's work. */
static bool has_time_to_spare(const Case *c)
{
    Habit habit = history_of_process(c->history, c->thread->process, c->stack);
    uint64_t life_ns = history_study(c->history, c->thread->process)->life_ns;
    return is_helper(c) && !c->wait->holder && habit.waited_ns > habit.elsewhere_ns &&
           share_of(habit.elsewhere_ns, life_ns) < IN_USE_THREADS;
}

static bool is_partly_busy(const Case *c)
{
    return is_in_demand(c) && has_time_to_spare(c);
}

const Rule pool_rules[] = {
    {"pool-function-name", ROLE_IDLE, CONDITION, .near = true, .test = is_helper, .doubt = DOUBT_STUCK,
     .frames = "*idle*|*Idle*|*for_work*|*ForWork*|*for_job*|*for_task*|*get_job*|*get_task*|*next_job*|"
               "*next_task*|*take_job*|*take_task*|*dequeue*|*queue_pop*|*queue_take*|*queue_get*"},
    {"lock-function-name", ROLE_ACTIVE, CONDITION, .near = true,
     .frames =
         "*_lock|*::lock*|lock_wait*|*_lock_wait*|*_synchronize|*acquire*|*Acquire*|*barrier*|*Barrier*|"
         "*future*|*Future*|*enqueue*|*push*|*reply*|*Reply*|*response*|*Response*"},
    {"deep-in-work", ROLE_ACTIVE, CONDITION, .frames = INTERPRETERS, .without = true,
     .test = is_deep_in_work},
    {"barrier-or-future", ROLE_ACTIVE, CONDITION,
     .frames = "*pthread_barrier_wait|std::__future_base*|*::lock_contended"},
    {"initialiser", ROLE_ACTIVE, CONDITION, .frames = "__cxa_guard_acquire|__pthread_once_slow"},
    /* A semaphore may count jobs, but just as well guard something scarce. */
    {"server-consumer", ROLE_ACTIVE, CONDITION, .frames = SEMAPHORES, .test = is_partly_busy,
     .doubt = DOUBT_SPARE},
    {"busy-semaphore", ROLE_ACTIVE, CONDITION, .frames = SEMAPHORES, .test = is_in_demand},
    {"pool", ROLE_IDLE, CONDITION, .any_flag = WAIT_TIMED, .test = is_in_pool_below_start,
     .doubt = DOUBT_TIMEOUTS},
    {"pool", ROLE_IDLE, CONDITION, .test = is_in_pool, .doubt = DOUBT_STUCK},
    {"helper-in-start-function", ROLE_IDLE, CONDITION | POLL, .no_flag = SENDING,
     .test = is_parked_between_jobs, .doubt = DOUBT_STUCK},
    {"event-loop", ROLE_PARKED, POLL, .no_flag = SENDING, .test = is_parked_on_no_child,
     .doubt = DOUBT_IN_SERVER},
    {"parked-helper", ROLE_PARKED, CONDITION, .test = is_parked_on_no_child, .doubt = DOUBT_STUCK},
    {"server-helper", ROLE_ACTIVE, CONDITION, .test = lives_on_conditions, .doubt = DOUBT_IN_SERVER},
    {"server-consumer", ROLE_ACTIVE, CONDITION, .test = has_time_to_spare, .doubt = DOUBT_SPARE},
    {"taking-turns", ROLE_ACTIVE, CONDITION | LOCK, .test = is_helper_near_start,
     .doubt = DOUBT_TAKING_TURNS},
    {0},
};
