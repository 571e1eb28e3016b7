/* Python. Where its frames were read, the sampler has named each wait for its object. */
#include "analysis/idle/rule.h"
#include "analysis/model/frames.h"

#define SIGNALS "Queue|Event|Condition"

/* Whatever runs under these is a job or a request. Before 3.11 a function's name lacks its class. */
#define JOB_FILES                                                                                            \
    "*/concurrent/futures/thread.py|*/gunicorn/workers/*|*/flask/app.py|*/django/core/handlers/*"
#define JOB_FUNCTIONS "_WorkItem.run|*handle_request|*wsgi_app|*get_response"

#define PROCESS_POOL_FILES "*/multiprocessing/pool.py|*/concurrent/futures/process.py"
#define PROCESS_QUEUE_FILES                                                                                  \
    "*/multiprocessing/queues.py|*/multiprocessing/connection.py|*/multiprocessing/synchronize.py"

static const Frame *innermost_script_frame(const Stack *stack)
{
    while (stack && !stack->frame->origin)
        stack = stack->caller;
    return stack ? stack->frame : NULL;
}

static bool is_executor_without_job(const Case *c)
{
    const Frame *frame = innermost_script_frame(c->stack);
    return frame && g_str_equal(frame->function, "_worker") &&
           g_str_has_suffix(frame->file, "/futures/thread.py");
}

/* The frame of a process pool's own loop, if that calls the library directly and not through a job. */
static const Frame *process_pool_loop(const Stack *stack)
{
    for (; stack && stack->frame->origin <= ORIGIN_STANDARD_LIBRARY; stack = stack->caller) {
        const Frame *frame = stack->frame;
        if (frame->origin && !name_matches(frame->file, PROCESS_QUEUE_FILES))
            return name_matches(frame->file, PROCESS_POOL_FILES) ? frame : NULL;
    }
    return NULL;
}

/* One worker reads the pipe, and the others wait for their turn on its semaphore. */
static bool is_process_without_job(const Case *c)
{
    const Frame *loop = process_pool_loop(c->stack);
    return loop && name_matches(loop->function, "worker|_process_worker");
}

static bool collects_results(const Case *c)
{
    const Frame *loop = process_pool_loop(c->stack);
    return loop && name_matches(loop->function, "*_handle_results");
}

static bool is_in_job(const Case *c)
{
    for (const Stack *stack = c->stack; stack && stack->script; stack = stack->caller) {
        const Frame *frame = stack->frame;
        bool runs_item =
            g_str_equal(frame->function, "run") && g_str_has_suffix(frame->file, "/futures/thread.py");
        if ((runs_item || name_matches(frame->function, JOB_FUNCTIONS)) &&
            name_matches(frame->file, JOB_FILES))
            return true;
    }
    return false;
}

/* The function that the thread was started with asks the queue itself. One that takes a connection from a
 * pool is deeper, or else keeps the pool in demand. */
static bool awaits_next_item(const Case *c)
{
    const Stack *own = c->stack ? c->stack->script : NULL;
    if (!is_helper(c) || !own || competes_with_others(c))
        return false;
    const Stack *outer = own->caller ? own->caller->script : NULL;
    return outer && outer->frame->origin == ORIGIN_STANDARD_LIBRARY;
}

static bool runs_only_packages(const Case *c)
{
    return c->stack && !c->stack->truncated && c->stack->script &&
           c->stack->script->frame->origin == ORIGIN_PACKAGE;
}

/* A task queue's worker, on the pipe through which its parent sends jobs. */
static bool awaits_job_from_parent(const Case *c)
{
    const Process *process = c->thread->process;
    const Thread *writer = c->wait->holder;
    return !is_helper(c) && runs_only_packages(c) && g_str_equal(c->wait->peer, process->name) &&
           !history_children(c->history, process) && (!writer || writer->process->pid == process->parent_pid);
}

/* That parent asks a broker for jobs. A long poll looks the same as a slow reply. */
static bool fetches_jobs_for_children(const Case *c)
{
    const GPtrArray *children = history_children(c->history, c->thread->process);
    return !is_helper(c) && runs_only_packages(c) && children &&
           ((const Process *)children->pdata[0])->name == c->thread->process->name &&
           !g_str_equal(c->wait->holder_state, "stopped");
}

/* A package's thread in its start function has none of the program's work in hand, however busy its pool is.
 */
static bool is_in_start_of_package(const Case *c)
{
    int frames = 0;
    for (const Stack *stack = c->stack; stack; stack = stack->caller)
        frames += stack->frame->origin > ORIGIN_STANDARD_LIBRARY;
    return is_helper(c) && frames == 1 && runs_only_packages(c);
}

const Rule python_rules[] = {
    /* Python takes its interpreter lock on the way out of every other wait. */
    {"python-gil", ROLE_ACTIVE, CONDITION, .frames = "take_gil|PyEval_RestoreThread|PyEval_AcquireThread",
     .near = true},
    {"python-gil", ROLE_ACTIVE, CONDITION | LOCK, .resources = PYTHON_GIL},

    {"python-executor", ROLE_IDLE, CONDITION, .resources = "Queue", .test = is_executor_without_job},
    {"python-process-pool", ROLE_IDLE, CONDITION | PIPE, .no_flag = WAIT_WRITING, .frames = "*get",
     .test = is_process_without_job},
    {"python-process-results", ROLE_DELEGATING, PIPE, .no_flag = WAIT_WRITING, .test = collects_results},
    {"python-forked-worker", ROLE_IDLE, PIPE, .no_flag = WAIT_WRITING, .test = awaits_job_from_parent},
    {"python-job-fetcher", ROLE_PARKED, POLL, .syscalls = "epoll*", .any_flag = WAIT_OUTBOUND,
     .no_flag = WAIT_WRITING | WAIT_LISTENING | WAIT_INBOUND, .test = fetches_jobs_for_children},
    {"python-job", ROLE_ACTIVE, CONDITION | SLEEP, .test = is_in_job},
    {"python-result", ROLE_ACTIVE, CONDITION, .resources = "Future|Semaphore|Barrier|full Queue",
     .test = is_helper},
    {"python-queue", ROLE_IDLE, CONDITION, .resources = "Queue", .test = awaits_next_item,
     .doubt = DOUBT_STUCK},
    {"python-pool", ROLE_IDLE, CONDITION, .resources = "Queue|Condition", .test = is_in_start_of_package,
     .doubt = DOUBT_STUCK},
    {"python-pool", ROLE_IDLE, CONDITION, .resources = SIGNALS, .test = is_in_pool, .doubt = DOUBT_STUCK},
    {"python-parked", ROLE_PARKED, CONDITION, .resources = SIGNALS, .test = is_parked_helper,
     .doubt = DOUBT_STUCK},

    /* Without frames: threads that want one lock share its semaphore. In a queue or on an event, each has its
     * own. */
    {"python-pool", ROLE_IDLE, CONDITION, .no_flag = WAIT_CROWDED, .frames = "PyThread_acquire_lock_timed",
     .near = true, .test = is_in_pool, .doubt = DOUBT_STUCK},
    {"python-queue", ROLE_IDLE, CONDITION, .frames = "_queue.*|_queue_SimpleQueue_get*", .near = true,
     .test = is_helper, .doubt = DOUBT_STUCK},
    {"python-parked", ROLE_PARKED, CONDITION, .no_flag = WAIT_CROWDED,
     .frames = "PyThread_acquire_lock_timed", .near = true, .test = is_parked_helper, .doubt = DOUBT_STUCK},
    {0},
};
