#include "analysis/roles.h"

#include "analysis/frames.h"
#include "analysis/history.h"
#include "analysis/ranking.h"

#define LAUNCHERS                                                                                            \
    "sh|ash|dash|bash|ksh|zsh|make|gmake|ninja|xargs|time|timeout|sudo|cc|c++|gcc|gcc-*|g++*|clang|clang++|" \
    "collect2"

#define PARKED_SHARE 0.98
#define SPARE_SHARE 0.9
#define LEADER_SHARE 0.8
enum {
    PARKED_SAMPLES = 4, /* starting and ending wake a thread too */
    POOL_THREADS = 3,
    NEAR_FRAMES = 3,
};

/* A bit for each rule. */
typedef uint64_t RuleSet;

/* It remembers which rules suit each thing that it has seen, with KNOWN added. */
struct RoleJudge {
    History *history;
    bool is_whole_system;
    RuleSet *frame_rules;   /* by frame id: those that name the frame */
    RuleSet *stack_rules;   /* by stack id: those that name any of its frames */
    RuleSet *thread_rules;  /* by thread id */
    GHashTable *wait_rules; /* by Wait */
    GPtrArray *path;        /* scratch */
};

typedef struct {
    RoleJudge *judge;
    const Thread *thread;
    const Stack *stack;
    const Wait *wait;
} Case;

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
    return history_of_thread(c->judge->history, c->thread, c->stack);
}

static Habit shared_habit(const Case *c)
{
    return history_of_process(c->judge->history, c->thread->process, c->stack);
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

static bool is_in_demand(const Case *c)
{
    return !has_little_to_do(shared_habit(c)) && !is_parked_helper(c);
}

static bool has_profiled_children(const Case *c)
{
    return history_has_children(c->judge->history, c->thread->process);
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

static bool is_launcher_awaiting_child(const Case *c)
{
    const Process *other = c->wait->holder ? c->wait->holder->process : NULL;
    return other && !(other->flags & PROCESS_OUTSIDE) && other->parent_pid == c->thread->process->pid &&
           process_is_launcher(c->thread->process);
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

/* A rule applies if all that it sets is true. Text is patterns for name_matches. */
typedef struct {
    Role role;
    unsigned kinds;
    unsigned any_flag;
    unsigned no_flag;
    const char *syscalls;
    const char *resources;
    const char *threads;
    const char *frames; /* functions or modules */
    bool near;          /* `frames` is only about the program's innermost few */
    bool whole_system;  /* only in a recording of that */
    bool (*test)(const Case *);
} Rule;

enum {
    CHILD = 1 << WAIT_CHILD,
    CONDITION = 1 << WAIT_CONDITION,
    LOCK = 1 << WAIT_LOCK,
    NETWORK = 1 << WAIT_NETWORK,
    OTHER = 1 << WAIT_OTHER,
    PIPE = 1 << WAIT_PIPE,
    POLL = 1 << WAIT_POLL,
    SLEEP = 1 << WAIT_SLEEP,
    TERMINAL = 1 << WAIT_TERMINAL,
    ANY = (1 << WAIT_KIND_COUNT) - 1,
    SENDING = WAIT_OUTBOUND | WAIT_WRITING,
};

/* The first that applies decides. Those on names come first; the rest also work on stripped programs. */
static const Rule rules[] = {
    {ROLE_IDLE, CHILD, .whole_system = true},
    {ROLE_ACTIVE, ANY, .any_flag = WAIT_UNINTERRUPTIBLE, .whole_system = true},
    {ROLE_IDLE, ANY, .whole_system = true, .test = is_kernel_thread},

    /* PostgreSQL waits in epoll_wait for everything. */
    {ROLE_ACTIVE, POLL, .frames = "ProcSleep|ProcWaitForSignal|ConditionVariable*|SyncRepWaitForLSN"},
    {ROLE_IDLE, POLL | SLEEP,
     .frames = "secure_read|CheckpointerMain|BackgroundWriterMain|WalWriterMain|AutoVacLauncherMain|"
               "ApplyLauncherMain|PgArchiverMain|SysLoggerMain|WalSndWaitForWal"},
    {ROLE_IDLE, POLL, .frames = "StartAutoVacLauncher|SysLogger_Start"},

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
     .frames = "*_lock|*::lock*|*acquire*|*Acquire*|*barrier*|*Barrier*|*future*|*Future*|*enqueue*|*push*"},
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
    {ROLE_IDLE, CONDITION | POLL, .no_flag = SENDING, .test = is_parked_helper},
    {ROLE_IDLE, CONDITION, .test = is_in_pool},

    /* A program that was picked is suspect when it does nothing. Most of a machine's are meant to. */
    {ROLE_ACTIVE, NETWORK | POLL, .any_flag = WAIT_OUTBOUND, .no_flag = WAIT_LISTENING, .resources = "*tcp *",
     .whole_system = true},
    {ROLE_IDLE, SLEEP | TERMINAL, .no_flag = WAIT_WRITING, .whole_system = true},
    {ROLE_IDLE, ANY, .resources = "/proc/kmsg", .whole_system = true},
    {ROLE_IDLE, POLL | OTHER, .no_flag = WAIT_WRITING, .whole_system = true, .test = mostly_waits_here},
    {ROLE_IDLE, NETWORK | PIPE | CONDITION, .no_flag = WAIT_WRITING, .whole_system = true,
     .test = is_dormant},
};

#define RULE_BIT(index) ((RuleSet)1 << (index))
#define KNOWN RULE_BIT(G_N_ELEMENTS(rules))

static RuleSet rules_naming(RoleJudge *judge, const Frame *frame)
{
    RuleSet *bits = &judge->frame_rules[frame->id];
    if (*bits)
        return *bits;
    *bits = KNOWN;
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        if (rules[i].frames && (name_matches(frame->function, rules[i].frames) ||
                                name_matches(frame->module->name, rules[i].frames)))
            *bits |= RULE_BIT(i);
    return *bits;
}

static RuleSet rules_naming_any(RoleJudge *judge, const Stack *stack)
{
    for (; stack && !judge->stack_rules[stack->id]; stack = stack->caller)
        g_ptr_array_add(judge->path, (Stack *)stack);
    RuleSet bits = stack ? judge->stack_rules[stack->id] : 0;
    while (judge->path->len) {
        stack = g_ptr_array_steal_index(judge->path, judge->path->len - 1);
        bits |= rules_naming(judge, stack->frame);
        judge->stack_rules[stack->id] = bits;
    }
    return bits;
}

static RuleSet rules_naming_near(RoleJudge *judge, const Stack *stack)
{
    RuleSet bits = 0;
    for (int own_frames = 0; stack && own_frames < NEAR_FRAMES; stack = stack->caller) {
        own_frames += !stack->frame->wrapper;
        bits |= stack->frame->wrapper ? 0 : rules_naming(judge, stack->frame);
    }
    return bits;
}

/* A poll of one socket or pipe has that one's kind. */
static unsigned kinds_of(const Wait *wait)
{
    return 1U << wait->kind | (name_matches(wait->syscall, "*poll*|*select*") ? POLL : 0);
}

static bool suits_wait(const Rule *rule, const Wait *wait)
{
    return (!rule->any_flag || wait->flags & rule->any_flag) && !(wait->flags & rule->no_flag) &&
           (!rule->syscalls || name_matches(wait->syscall, rule->syscalls)) &&
           (!rule->resources || name_matches(wait->resource, rule->resources));
}

static RuleSet rules_for_wait(RoleJudge *judge, const Wait *wait)
{
    RuleSet bits = GPOINTER_TO_SIZE(g_hash_table_lookup(judge->wait_rules, wait));
    if (bits)
        return bits;
    bits = KNOWN;
    unsigned kinds = kinds_of(wait);
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        if (rules[i].kinds & kinds && (!rules[i].whole_system || judge->is_whole_system) &&
            suits_wait(&rules[i], wait))
            bits |= RULE_BIT(i);
    g_hash_table_insert(judge->wait_rules, (Wait *)wait, GSIZE_TO_POINTER(bits));
    return bits;
}

static RuleSet rules_for_thread(RoleJudge *judge, const Thread *thread)
{
    RuleSet *bits = &judge->thread_rules[thread->id];
    if (*bits)
        return *bits;
    *bits = KNOWN;
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        if (!rules[i].threads || name_matches(thread->name, rules[i].threads))
            *bits |= RULE_BIT(i);
    return *bits;
}

/* The cheap look at the whole stack comes first, since it nearly always settles the matter. */
static bool suits_stack(RoleJudge *judge, size_t index, const Stack *stack)
{
    if (!rules[index].frames)
        return true;
    return rules_naming_any(judge, stack) & RULE_BIT(index) &&
           (!rules[index].near || rules_naming_near(judge, stack) & RULE_BIT(index));
}

Role role_of(RoleJudge *judge, const Thread *thread, const Sample *sample)
{
    if (!sample->wait)
        return ROLE_ACTIVE;
    /* A wait can end before its resource and flags are found. */
    const Wait *usual = *sample->wait->resource ? NULL : stack_usual_wait(sample->stack);
    const Case c = {judge, thread, sample->stack,
                    usual && usual->syscall == sample->wait->syscall && !sample->wait->holder ? usual
                                                                                              : sample->wait};
    RuleSet left = rules_for_wait(judge, c.wait) & rules_for_thread(judge, thread) & ~KNOWN;
    for (; left; left &= left - 1) {
        size_t i = __builtin_ctzll(left);
        if (suits_stack(judge, i, c.stack) && (!rules[i].test || rules[i].test(&c)))
            return rules[i].role;
    }
    return ROLE_ACTIVE;
}

RoleJudge *role_judge_new(const Profile *profile)
{
    RoleJudge *judge = g_new(RoleJudge, 1);
    *judge = (RoleJudge){
        .history = history_new(profile),
        .is_whole_system = profile->start.flags & START_WHOLE_SYSTEM,
        .frame_rules = g_new0(RuleSet, profile->frames->len + 1),
        .stack_rules = g_new0(RuleSet, profile->stacks->len + 1),
        .thread_rules = g_new0(RuleSet, profile->threads->len + 1),
        .wait_rules = g_hash_table_new(NULL, NULL),
        .path = g_ptr_array_new(),
    };
    return judge;
}

void role_judge_free(RoleJudge *judge)
{
    history_free(judge->history);
    g_free(judge->frame_rules);
    g_free(judge->stack_rules);
    g_free(judge->thread_rules);
    g_hash_table_unref(judge->wait_rules);
    g_ptr_array_unref(judge->path);
    g_free(judge);
}
