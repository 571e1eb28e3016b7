/* Helper threads and pools of any make. The rules on names come first; the last two need none. */
#include "analysis/idle/rule.h"

#define INTERPRETERS "python*|libpython*|ruby*|libruby*|perl*|libperl*|libjvm.so|libcoreclr.so|libmono*"
enum {
    DEEP_NAMES = 6,
    DEEP_FRAMES = 12,
};

/* A thread waits for work close to where it started. Some runtimes take many frames to get there, and only
 * their names tell, so a stack without names is never deep. */
static bool is_deep_in_work(const Case *c)
{
    int frames = 0, names = 0;
    for (const Stack *stack = c->stack; stack; stack = stack->caller) {
        if (stack->frame->wrapper || stack->frame->flags & FRAME_INLINED)
            continue;
        frames++;
        names += !(stack->frame->flags & FRAME_UNNAMED);
        if (frames >= DEEP_FRAMES && names >= DEEP_NAMES)
            return true;
    }
    return false;
}

static bool is_parked_on_no_child(const Case *c)
{
    return !awaits_child(c) && is_parked_helper(c);
}

const Rule pool_rules[] = {
    {"pool-function-name", ROLE_IDLE, CONDITION, .near = true, .test = is_helper,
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
    {"busy-semaphore", ROLE_ACTIVE, CONDITION,
     .frames = "sem_wait|sem_timedwait|sem_clockwait|__new_sem_wait*", .test = is_in_demand},
    {"parked-helper", ROLE_IDLE, CONDITION | POLL, .no_flag = SENDING, .test = is_parked_on_no_child},
    {"pool", ROLE_IDLE, CONDITION, .test = is_in_pool},
    {0},
};
