#include "analysis/idle/role_rules.h"

#include "analysis/model/frames.h"
#include "analysis/model/ranking.h"

#include <string.h>

#define LAUNCHERS                                                                                            \
    "sh|ash|dash|bash|ksh|zsh|make|gmake|ninja|xargs|time|timeout|sudo|cc|c++|gcc|gcc-*|g++*|clang|clang++|" \
    "collect2"

#define PIPE_FROM "pipe from "

#define INTERPRETERS "python*|libpython*|ruby*|libruby*|perl*|libperl*|libjvm.so|libcoreclr.so|libmono*"

#define POSTGRES_LATCH "WaitLatch|WaitLatchOrSocket|WaitEventSetWait"
#define POSTGRES_QUERIES                                                                                     \
    "PostgresMain|ParallelWorkerMain|AutoVacWorkerMain|StartAutoVacWorker|SPI_*|*ExecutorRun|*"              \
    "ProcessUtility"

#define PARKED_SHARE 0.98
#define SPARE_SHARE 0.9
#define LEADER_SHARE 0.8
enum {
    PARKED_SAMPLES = 4, /* starting and ending wake a thread too */
    POOL_THREADS = 3,
    DEEP_NAMES = 6,
    DEEP_FRAMES = 12,
    MAIN_LOOP_FRAMES = 2, /* the main function, and its loop or a function that naps */
};

static bool is_first_thread(const Thread *thread)
{
    return thread->tid == thread->process->pid;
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

/* It did nothing else, and woke only for its own timeouts. */
static bool is_parked_helper(const Case *c)
{
    if (is_first_thread(c->thread) || waiting_share(own_habit(c)) < PARKED_SHARE)
        return false;
    return own_habit(c).samples <= PARKED_SAMPLES ||
           (c->wait->flags & WAIT_TIMED && has_little_to_do(shared_habit(c)));
}

static bool is_parked_leader(const Case *c)
{
    return is_first_thread(c->thread) && c->thread->process->threads->len > 1 &&
           waiting_share(own_habit(c)) >= LEADER_SHARE && own_habit(c).samples <= PARKED_SAMPLES;
}

static bool is_helper(const Case *c)
{
    return !is_first_thread(c->thread);
}

static bool waits_in_start_function(const Stack *stack)
{
    const Stack *own = stack_own_code(stack);
    return own && !own->truncated && own->caller && stack_own_code(own->caller)->frame->wrapper;
}

static bool is_in_pool(const Case *c)
{
    return is_helper(c) && shared_habit(c).threads >= POOL_THREADS &&
           (has_little_to_do(shared_habit(c)) || waits_in_start_function(c->stack));
}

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

static bool is_in_demand(const Case *c)
{
    return !has_little_to_do(shared_habit(c)) && !is_parked_helper(c);
}

static bool has_profiled_children(const Case *c)
{
    return history_has_children(c->history, c->thread->process);
}

static bool awaits_own_thread(const Case *c)
{
    const Wait *wait = c->wait;
    return wait->holder && wait->holder->process == c->thread->process && wait->holder != c->thread;
}

bool process_is_launcher(const Process *process)
{
    return name_matches(process->name, LAUNCHERS);
}

static bool awaits_child(const Case *c)
{
    return c->wait->holder && c->wait->holder->process->parent_pid == c->thread->process->pid;
}

static bool is_launcher_awaiting_child(const Case *c)
{
    return awaits_child(c) && !(c->wait->holder->process->flags & PROCESS_OUTSIDE) &&
           process_is_launcher(c->thread->process);
}

static bool is_parked_on_no_child(const Case *c)
{
    return !awaits_child(c) && is_parked_helper(c);
}

static bool is_kernel_thread(const Case *c)
{
    return thread_is_kernel(c->thread);
}

static bool mostly_waits_here(const Case *c)
{
    return waiting_share(own_habit(c)) >= SPARE_SHARE;
}

/* Unlike a client, which wakes for every answer. */
static bool is_dormant(const Case *c)
{
    return mostly_waits_here(c) && (own_habit(c).samples <= PARKED_SAMPLES || c->wait->flags & WAIT_TIMED);
}

/* The worker of a forking server, on the pipe through which it would be told to quit. */
static bool awaits_orders(const Case *c)
{
    const Process *process = c->thread->process;
    const Process *writer = c->wait->holder ? c->wait->holder->process : NULL;
    const char *writer_name = c->wait->resource + strlen(PIPE_FROM);
    return process->threads->len > 1 && is_dormant(c) && g_str_has_prefix(writer_name, process->name) &&
           (!writer || writer->pid == process->parent_pid);
}

/* Each kind of PostgreSQL process has a function such as IoWorkerMain, or an extension's autoprewarm_main,
 * which sleeps on its latch between jobs. A wait in the middle of a job lies deeper. */
static bool awaits_latch_in_main_loop(const Case *c)
{
    const Stack *caller = NULL;
    for (const Stack *stack = c->stack; stack; stack = stack->caller)
        if (name_matches(stack->frame->function, POSTGRES_LATCH))
            caller = stack->caller;
    for (int frames = 0; caller && frames < MAIN_LOOP_FRAMES; caller = caller->caller) {
        if (name_matches(caller->frame->function, "*Main|*_main"))
            return true;
        frames += !(caller->frame->flags & FRAME_INLINED);
    }
    return false;
}

enum {
    CHILD = 1 << WAIT_CHILD,
    CONDITION = 1 << WAIT_CONDITION,
    LOCK = 1 << WAIT_LOCK,
    NETWORK = 1 << WAIT_NETWORK,
    OTHER = 1 << WAIT_OTHER,
    PIPE = 1 << WAIT_PIPE,
    POLL = 1 << WAIT_POLL,
    SLEEP = 1 << WAIT_SLEEP,
    STOPPED = 1 << WAIT_STOPPED,
    TERMINAL = 1 << WAIT_TERMINAL,
    ANY = (1 << WAIT_KIND_COUNT) - 1,
    SENDING = WAIT_OUTBOUND | WAIT_WRITING,
};

/* Those on names come first; the rest also work on stripped programs. */
const Rule role_rules[] = {
    {ROLE_ACTIVE, .kinds = STOPPED},
    {ROLE_IDLE, CHILD, .whole_system = true},
    {ROLE_ACTIVE, ANY, .any_flag = WAIT_UNINTERRUPTIBLE, .whole_system = true},
    {ROLE_IDLE, ANY, .whole_system = true, .test = is_kernel_thread},

    /* PostgreSQL waits in epoll_wait for everything. */
    {ROLE_ACTIVE, POLL, .frames = "ProcSleep|ProcWaitForSignal|ConditionVariable*|SyncRepWaitForLSN"},
    {ROLE_IDLE, POLL | SLEEP,
     .frames = "secure_read|CheckpointerMain|BackgroundWriterMain|WalWriterMain|AutoVacLauncherMain|"
               "ApplyLauncherMain|PgArchiverMain|SysLoggerMain|WalSndWaitForWal"},
    {ROLE_IDLE, POLL, .frames = "StartAutoVacLauncher|SysLogger_Start|WalSummarizerMain"},
    {ROLE_IDLE, POLL, .no_flag = WAIT_WRITING, .frames = POSTGRES_QUERIES, .without = true,
     .test = awaits_latch_in_main_loop},

    /* Python takes its interpreter lock on the way out of every other wait. */
    {ROLE_ACTIVE, CONDITION, .frames = "take_gil|PyEval_RestoreThread|PyEval_AcquireThread", .near = true},
    {ROLE_ACTIVE, CONDITION, .resources = PYTHON_GIL},
    /* Threads that want one lock share its semaphore. In a queue or on an event, each has its own. */
    {ROLE_IDLE, CONDITION, .no_flag = WAIT_CROWDED, .frames = "PyThread_acquire_lock_timed", .near = true,
     .test = is_in_pool},
    {ROLE_IDLE, CONDITION, .frames = "_queue.*|_queue_SimpleQueue_get*", .near = true, .test = is_helper},

    /* The JVM, Go, Node, Rust's runtimes, GLib, jemalloc and Redis. */
    {ROLE_IDLE, CONDITION | SLEEP | POLL | NETWORK,
     .threads = "GC Thread#*|G1 *|VM Thread|VM Periodic Tas*|C1 CompilerThre*|C2 CompilerThre*|Finalizer|"
                "Reference Handl*|Signal Dispatch*|Service Thread|Monitor Deflati*|Sweeper thread|"
                "Notification Th*|Common-Cleaner|Attach Listener|jemalloc_bg_thd|gmain|gdbus"},
    {ROLE_ACTIVE, CONDITION, .frames = "ObjectMonitor::Enter*|ObjectMonitor::enter*|JVM_Sleep"},
    {ROLE_IDLE, CONDITION | SLEEP,
     .frames =
         "runtime.stopm|runtime.stoplockedm|runtime.sysmon|runtime.templateThread|os/signal.signal_recv|"
         "background_thread_entry|bioProcessBackgroundJobs|rayon_core::sleep::*|"
         "*::multi_thread::park::*|*::BlockingPop*|g_async_queue_pop*|g_async_queue_timeout_pop*"},
    {ROLE_IDLE, POLL, .no_flag = SENDING, .frames = "runtime.netpoll"},
    {ROLE_IDLE, LOCK, .frames = "IOThreadMain", .near = true},

    {ROLE_DELEGATING, CHILD, .test = has_profiled_children},
    {ROLE_DELEGATING, POLL | PIPE, .frames = "jobserver_acquire", .test = has_profiled_children},
    {ROLE_DELEGATING, PIPE, .no_flag = WAIT_WRITING, .test = is_launcher_awaiting_child},
    {ROLE_DELEGATING, CHILD | CONDITION, .test = awaits_own_thread},
    {ROLE_DELEGATING, CONDITION | LOCK, .frames = "pthread_join*|__pthread_clockjoin*|thrd_join"},
    {ROLE_DELEGATING, CONDITION, .test = is_parked_leader},

    {ROLE_IDLE, CONDITION, .near = true, .test = is_helper,
     .frames = "*idle*|*Idle*|*for_work*|*ForWork*|*for_job*|*for_task*|*get_job*|*get_task*|*next_job*|"
               "*next_task*|*take_job*|*take_task*|*dequeue*|*queue_pop*|*queue_take*|*queue_get*"},
    {ROLE_ACTIVE, CONDITION, .near = true,
     .frames =
         "*_lock|*::lock*|lock_wait*|*_lock_wait*|*_synchronize|*acquire*|*Acquire*|*barrier*|*Barrier*|"
         "*future*|*Future*|*enqueue*|*push*|*reply*|*Reply*|*response*|*Response*"},
    {ROLE_ACTIVE, CONDITION, .frames = INTERPRETERS, .without = true, .test = is_deep_in_work},
    {ROLE_ACTIVE, CONDITION, .frames = "*pthread_barrier_wait|std::__future_base*|*::lock_contended"},
    {ROLE_ACTIVE, CONDITION, .frames = "__cxa_guard_acquire|__pthread_once_slow"},
    /* A semaphore may count jobs, but just as well guard something scarce. */
    {ROLE_ACTIVE, CONDITION, .frames = "sem_wait|sem_timedwait|sem_clockwait|__new_sem_wait*",
     .test = is_in_demand},

    {ROLE_IDLE, NETWORK, .syscalls = "accept|accept4"},
    {ROLE_IDLE, NETWORK, .any_flag = WAIT_LISTENING},
    {ROLE_IDLE, POLL, .any_flag = WAIT_LISTENING | WAIT_INBOUND, .no_flag = SENDING},
    {ROLE_IDLE, SLEEP, .syscalls = "pause|rt_sigsuspend|rt_sigtimedwait"},
    {ROLE_IDLE, SLEEP, .no_flag = WAIT_TIMED, .syscalls = "ppoll"}, /* ARM has no other pause */
    {ROLE_IDLE, NETWORK, .any_flag = WAIT_INBOUND, .no_flag = SENDING, .test = is_parked_helper},
    {ROLE_IDLE, CONDITION | POLL, .no_flag = SENDING, .test = is_parked_on_no_child},
    {ROLE_IDLE, CONDITION, .test = is_in_pool},
    {ROLE_IDLE, PIPE, .resources = PIPE_FROM "*", .test = awaits_orders},

    /* A program that was picked is suspect when it does nothing. Most of a machine's are meant to. */
    {ROLE_ACTIVE, NETWORK | POLL, .any_flag = WAIT_OUTBOUND, .no_flag = WAIT_LISTENING, .resources = "*tcp *",
     .whole_system = true},
    /* Daemons watch their bus among other things. A wait on that one connection is for an answer. */
    {ROLE_ACTIVE, NETWORK, .any_flag = WAIT_OUTBOUND, .resources = "unix *", .whole_system = true},
    {ROLE_IDLE, NETWORK, .any_flag = WAIT_INBOUND, .no_flag = SENDING, .whole_system = true},
    {ROLE_IDLE, SLEEP | TERMINAL, .no_flag = WAIT_WRITING, .whole_system = true},
    {ROLE_IDLE, ANY, .resources = "/proc/kmsg", .whole_system = true},
    {ROLE_IDLE, POLL | OTHER, .no_flag = WAIT_WRITING, .whole_system = true, .test = mostly_waits_here},
    {ROLE_IDLE, NETWORK | PIPE | CONDITION, .no_flag = WAIT_WRITING, .whole_system = true,
     .test = is_dormant},
};

const size_t role_rule_count = G_N_ELEMENTS(role_rules);
G_STATIC_ASSERT(G_N_ELEMENTS(role_rules) <= MOST_ROLE_RULES);
