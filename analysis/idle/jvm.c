/* The JVM's own threads, and Java's by their frames. The last rules are for where those were not read. */
#include "analysis/idle/rule.h"

#define AWAITING_JOB                                                                                         \
    "*ThreadPoolExecutor.getTask|java.util.concurrent.ForkJoinPool.awaitWork|*QueuedThreadPool$Runner."      \
    "idleJobPoll|"                                                                                           \
    "*ReservedThreadExecutor$ReservedThread.*ait*|io.netty.util.concurrent.SingleThreadEventExecutor."       \
    "takeTask|"                                                                                              \
    "org.jboss.threads.EnhancedQueueExecutor$PoolThreadNode.park"

#define RUNNING_JOB                                                                                          \
    "*ThreadPoolExecutor.runWorker|java.util.concurrent.ForkJoinTask.doExec|*QueuedThreadPool.runJob|*"      \
    "HttpServlet.service"

#define TAKING_ITEM "*Queue.take|*Queue.poll|*Deque.take*|*Deque.poll*|java.lang.ref.ReferenceQueue.remove"

#define AWAITING_RESULT                                                                                      \
    "java.util.concurrent.FutureTask.get|java.util.concurrent.CompletableFuture.waitingGet|"                 \
    "java.util.concurrent.CompletableFuture.timedGet|java.util.concurrent.Semaphore.*|*Queue.put"

enum {
    CONSUMER_FRAMES = 2 /* a loop, and the lambda that calls it */
};

static int count_frames_outside_jdk(const Stack *stack)
{
    int count = 0;
    for (; stack; stack = stack->caller)
        count += stack->frame->origin > ORIGIN_STANDARD_LIBRARY;
    return count;
}

/* A timer, a cleaner and the like, between its jobs. */
static bool runs_only_jdk(const Case *c)
{
    return !c->stack->truncated && count_frames_outside_jdk(c->stack) == 0;
}

/* One that takes a connection from a pool is deeper, or else keeps the pool in demand. */
static bool is_consumer(const Case *c)
{
    return count_frames_outside_jdk(c->stack) <= CONSUMER_FRAMES && !competes_with_others(c);
}

const Rule jvm_rules[] = {
    {"jvm-housekeeping", ROLE_IDLE, CONDITION | SLEEP | POLL | NETWORK,
     .threads = "GC Thread#*|G1 *|VM Thread|VM Periodic Tas*|C1 CompilerThre*|C2 CompilerThre*|Finalizer|"
                "Reference Handl*|Signal Dispatch*|Service Thread|Monitor Deflati*|Sweeper thread|"
                "Notification Th*|Common-Cleaner|Attach Listener"},
    /* Its mutex is held for the whole of a collection. */
    {"jvm-housekeeping", ROLE_IDLE, LOCK, .frames = "java.lang.ref.Reference.waitForReferencePendingList"},
    {"java-executor", ROLE_IDLE, CONDITION, .frames = AWAITING_JOB},
    {"java-queue", ROLE_IDLE, CONDITION, .frames = TAKING_ITEM, .test = is_consumer, .doubt = DOUBT_STUCK},
    {"java-job", ROLE_ACTIVE, CONDITION | SLEEP, .frames = RUNNING_JOB},
    {"java-result", ROLE_ACTIVE, CONDITION, .frames = AWAITING_RESULT},
    {"java-library-thread", ROLE_IDLE, CONDITION | SLEEP, .frames = "java", .test = runs_only_jdk},
    {"jvm-main", ROLE_DELEGATING, CONDITION, .frames = "Threads::destroy_vm*|jni_DestroyJavaVM*"},
    {"jvm-timer", ROLE_BACKGROUND, CONDITION, .frames = "JVM_Sleep*", .test = mostly_waits_here,
     .doubt = DOUBT_ON_PATH},
    {"jvm-monitor-or-sleep", ROLE_ACTIVE, CONDITION,
     .frames = "ObjectMonitor::Enter*|ObjectMonitor::enter*|JVM_Sleep*"},
    {0},
};
