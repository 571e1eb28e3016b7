#include "analysis/idle/rule.h"
#include "analysis/model/frames.h"

const Rule python_rules[] = {
    /* Python takes its interpreter lock on the way out of every other wait. */
    {"python-gil", ROLE_ACTIVE, CONDITION, .frames = "take_gil|PyEval_RestoreThread|PyEval_AcquireThread",
     .near = true},
    {"python-gil", ROLE_ACTIVE, CONDITION, .resources = PYTHON_GIL},
    /* Threads that want one lock share its semaphore. In a queue or on an event, each has its own. */
    {"python-pool", ROLE_IDLE, CONDITION, .no_flag = WAIT_CROWDED, .frames = "PyThread_acquire_lock_timed",
     .near = true, .test = is_in_pool, .doubt = DOUBT_STUCK},
    {"python-queue", ROLE_IDLE, CONDITION, .frames = "_queue.*|_queue_SimpleQueue_get*", .near = true,
     .test = is_helper, .doubt = DOUBT_STUCK},
    {"python-parked", ROLE_PARKED, CONDITION, .no_flag = WAIT_CROWDED,
     .frames = "PyThread_acquire_lock_timed", .near = true, .test = is_parked_helper, .doubt = DOUBT_STUCK},
    {0},
};
