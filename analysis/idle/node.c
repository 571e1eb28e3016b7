/* Node's own threads, and libuv's pool. */
#include "analysis/idle/node.h"

#include "analysis/idle/rule.h"
#include "analysis/model/frames.h"

#define POOL_THREAD "libuv-worker"
#define LIBUV_MODULES "libuv.so*|libnode.so*|node|nodejs"

/* libuv names them from 1.50. It starts no other thread in a function of its own. */
bool is_in_libuv_pool(const Thread *thread, const Stack *stack)
{
    if (g_str_equal(thread->name, POOL_THREAD))
        return true;
    if (!stack || stack->script)
        return false;
    const Frame *start = NULL;
    for (; stack && !stack->truncated; stack = stack->caller)
        start = stack->frame->wrapper ? start : stack->frame;
    if (!start || thread->tid == thread->process->pid)
        return false;
    return start->flags & FRAME_UNNAMED
               ? name_matches(start->module->name, "libuv.so*")
               : g_str_equal(start->function, "worker") && name_matches(start->module->name, LIBUV_MODULES);
}

static bool awaits_pool_job(const Case *c)
{
    return waits_in_start_function(c) && is_in_libuv_pool(c->thread, c->stack);
}

static bool runs_pool_job(const Case *c)
{
    return c->stack && !c->stack->truncated && is_in_libuv_pool(c->thread, c->stack);
}

static bool is_first_thread(const Case *c)
{
    return !is_helper(c);
}

const Rule node_rules[] = {
    {"node-blocked-loop", ROLE_ACTIVE, CONDITION | SLEEP, .frames = "javascript", .test = is_first_thread},
    {"libuv-pool", ROLE_IDLE, CONDITION | LOCK, .test = awaits_pool_job},
    /* The patterns spare every other program's waits the test, which walks the whole stack. */
    {"libuv-job", ROLE_ACTIVE, ANY, .threads = POOL_THREAD, .test = runs_pool_job},
    {"libuv-job", ROLE_ACTIVE, ANY, .frames = LIBUV_MODULES, .test = runs_pool_job},
    {"node-pool", ROLE_IDLE, CONDITION | SLEEP, .frames = "*::BlockingPop*"},
    {"node-helper", ROLE_IDLE, CONDITION | POLL, .threads = "DelayedTaskSche|SignalInspector|V8Worker"},
    {"node-helper", ROLE_IDLE, CONDITION | POLL,
     .frames = "node::WorkerThreadsTaskRunner::DelayedTaskScheduler::*|*::StartIoThreadMain"},
    {0},
};
