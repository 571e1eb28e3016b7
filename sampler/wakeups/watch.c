#include "sampler/wakeups/watch.h"

#include "base/budget.h"
#include "base/clock.h"
#include "proc/worker.h"
#include "sampler/tick/sleep_skip.h"
#include "sampler/wakeups/duty.h"
#include "sampler/wakeups/trap.h"

#include <string.h>
#include <unistd.h>

#define LONGEST_WAIT_NS (10 * NS_PER_S) /* a longer one is not worth a tax on every wake-up */
#define LINGER_NS NS_PER_S

enum {
    MAX_WATCHED = 32, /* threads in one trap's filter */
    BUDGET_PERCENT = 1,
    BUDGET_NS = 20 * NS_PER_MS,
};

/* Threads that wake all the time soon fill a trap, so waits that outlast a tick have one of their own. */
enum {
    FOR_NEW_WAITS,
    FOR_LASTING_WAITS
};

typedef struct {
    pid_t tid;
    uint64_t woken_ns; /* when it last was, or may have been: a wait that was seen earlier is over */
} WatchedThread;

/* Those in a trap's filter, while it is armed. */
typedef struct {
    WatchedThread threads[MAX_WATCHED];
    guint count;
    uint64_t armed_ns;
} WatchList;

/* Opened and closed by workers, which the tick does not wait for. */
typedef struct {
    TrapSet set;
    bool is_open;
} Tracepoint;

struct WakeWatch {
    Session *session;
    const char *remedy; /* NULL unless wake-ups cannot be watched */
    uint64_t remedy_due_ns;
    Tracepoint *tracepoint; /* NULL while at rest */
    Worker *opener;         /* has the tracepoint until it is done */
    long descriptors;
    uint64_t needed_ns; /* when an unexplained wait was last seen */
    WatchList lists[TRAP_COUNT];
    guint turn; /* the trap that has first call on the budget */
    Budget budget;
    Duty duty;
};

static const char *general_remedy(void)
{
    return geteuid() == 0 ? "run wallprof where it may use perf and tracepoints" : "run wallprof as root";
}

WakeWatch *wake_watch_new(Session *session)
{
    WakeWatch *watch = g_new(WakeWatch, 1);
    *watch = (WakeWatch){
        .session = session,
        .descriptors = sysconf(_SC_NPROCESSORS_CONF) * TRAP_COUNT * TRAP_DESCRIPTORS_PER_CPU,
        .budget = budget_new(BUDGET_PERCENT, BUDGET_NS),
    };
    if (!trap_knows_our_tids())
        watch->remedy = "run wallprof as root on the host, outside this PID namespace";
    else if (session->perf_access != PERF_WITH_KERNEL)
        watch->remedy = general_remedy();
    return watch;
}

void wake_watch_free(WakeWatch *watch)
{
    wake_watch_rest(watch);
    g_free(watch);
}

static void open_tracepoint(void *job)
{
    Tracepoint *tracepoint = job;
    tracepoint->is_open = trap_set_open(&tracepoint->set);
}

static void close_tracepoint(void *job)
{
    trap_set_close(&((Tracepoint *)job)->set);
    g_free(job);
}

void wake_watch_rest(WakeWatch *watch)
{
    if (!watch->tracepoint)
        return;
    wake_watch_collect(watch);
    while (watch->opener && !worker_wait(watch->opener, NS_PER_S)) {
    }
    g_clear_pointer(&watch->opener, worker_release);
    g_autoptr(Worker) closer = worker_start("wakers", close_tracepoint, watch->tracepoint, NULL);
    if (!closer)
        close_tracepoint(watch->tracepoint);
    watch->tracepoint = NULL;
    watch->duty.since_ns = 0;
}

/* False until the traps can be used. */
static bool get_ready(WakeWatch *watch)
{
    if (!watch->tracepoint && watch->session->tasks->spare_descriptors >= watch->descriptors) {
        watch->tracepoint = g_new0(Tracepoint, 1);
        if (!(watch->opener = worker_start("wakers", open_tracepoint, watch->tracepoint, NULL)))
            g_clear_pointer(&watch->tracepoint, g_free);
    }
    if (!watch->tracepoint || (watch->opener && !worker_wait(watch->opener, 0)))
        return false;
    g_clear_pointer(&watch->opener, worker_release);
    if (watch->tracepoint->is_open)
        return true;
    watch->remedy = general_remedy();
    wake_watch_rest(watch);
    return false;
}

static Trap *armed_trap(const WakeWatch *watch, guint index)
{
    Trap *trap = watch->tracepoint && !watch->opener ? &watch->tracepoint->set.traps[index] : NULL;
    return trap && trap_is_armed(trap) ? trap : NULL;
}

static WatchedThread *find_watched(WakeWatch *watch, guint index, pid_t tid)
{
    WatchList *list = &watch->lists[index];
    for (guint i = 0; i < list->count && armed_trap(watch, index); i++)
        if (list->threads[i].tid == tid)
            return &list->threads[i];
    return NULL;
}

static bool is_unexplained(const Observation *wait)
{
    const Cause *cause = &wait->cause;
    if (cause->holder_pid || wait->cause_is_late || !wait->stack)
        return false;
    /* A poll with a `detail` has sockets or pipes, whose other ends are looked up. */
    return cause->kind == WAIT_CONDITION || cause->kind == WAIT_LOCK || cause->kind == WAIT_OTHER ||
           cause->kind == WAIT_DISK || (cause->kind == WAIT_POLL && !cause->detail);
}

static bool is_in_unexplained_wait(const LiveThread *thread)
{
    return thread->wait && !thread->capture && thread->account.state != SAMPLE_GONE &&
           !thread->process->is_kernel_thread && is_unexplained(thread->wait);
}

/* The stack of any other process is dropped unread. */
static CallStack *walk_waker(Session *session, Catch *caught)
{
    LiveThread *thread = task_table_thread(session->tasks, caught->tid);
    Registers registers;
    StackCopy copy;
    ProcStat stat;
    /* A young thread's stack may be that of the program before an exec. */
    if (!thread || !thread->process->space || caught->time_ns < thread->born_ns + session->pace.interval_ns ||
        !perf_take_user_stack(&caught->user_stack, &registers, &copy))
        return NULL;
    CallStack *stack = thread_files_stat(&thread->files, &stat) && !process_has_called_exec(thread, &stat)
                           ? walker_walk_behind(session->walker, thread, &registers, &copy)
                           : NULL;
    task_table_note_new_code(session->tasks, thread);
    process_rest(thread->process);
    return stack;
}

static void report(Session *session, const LiveThread *woken, Catch *caught)
{
    Waking waking = {
        .event = {.source = caught->in_interrupt ? WAKER_INTERRUPT : WAKER_THREAD,
                  .time_ns = caught->time_ns,
                  .waited_ns = caught->time_ns - woken->wait->sample.time_ns},
        .wait = observation_copy(woken->wait),
    };
    if (caught->in_interrupt) {
        waking.kernel_addresses =
            g_bytes_new(caught->kernel_addresses, caught->kernel_depth * sizeof(uint64_t));
    } else {
        waking.pid = caught->pid;
        waking.tid = caught->tid;
        waking.stack = walk_waker(session, caught);
    }
    queue_wakeup(session->queue, waking);
}

/* Only a thread's first wake-up after a sample ends the wait that the sample shows. */
static void take_catch(WakeWatch *watch, guint index, Catch *caught)
{
    WatchedThread *watched = find_watched(watch, index, caught->woken_tid);
    const LiveThread *thread = task_table_thread(watch->session->tasks, caught->woken_tid);
    if (!watched || !thread)
        return;
    bool is_our_stop = !caught->in_interrupt && caught->pid == getpid();
    if (!is_our_stop && is_in_unexplained_wait(thread) && watched->woken_ns < thread->wait->sample.time_ns &&
        thread->wait->sample.time_ns < caught->time_ns)
        report(watch->session, thread, caught);
    watched->woken_ns = MAX(watched->woken_ns, caught->time_ns);
}

void wake_watch_collect(WakeWatch *watch)
{
    if (!watch->tracepoint)
        return;
    g_auto(Spending) spending = budget_spend(&watch->budget);
    for (guint i = 0; i < TRAP_COUNT; i++)
        for (Catch caught; armed_trap(watch, i) && trap_next(armed_trap(watch, i), &caught);)
            take_catch(watch, i, &caught);
}

/* A fair draw of the threads that are in no trap and should be. */
typedef struct {
    pid_t tids[MAX_WATCHED];
    guint offered;
} Draw;

static void draw_offer(Draw *draw, pid_t tid)
{
    guint place =
        draw->offered < MAX_WATCHED ? draw->offered : (guint)g_random_int_range(0, (gint32)draw->offered + 1);
    if (place < MAX_WATCHED)
        draw->tids[place] = tid;
    draw->offered++;
}

/* A thread that has slept since the start may well sleep to the end. */
static void find_waiters(WakeWatch *watch, uint64_t tick_ns, Draw *draws)
{
    const GPtrArray *processes = watch->session->tasks->processes;
    for (guint i = 0; i < processes->len; i++) {
        const LiveProcess *process = processes->pdata[i];
        for (guint j = 0; j < sleep_skip_threads_to_visit(process); j++) {
            const LiveThread *thread = process->threads->pdata[j];
            if (thread->account.is_as_found || thread->account.state != SAMPLE_BLOCKED ||
                thread->account.last.time_ns + LONGEST_WAIT_NS < tick_ns || !is_in_unexplained_wait(thread))
                continue;
            watch->needed_ns = tick_ns;
            if (!find_watched(watch, FOR_NEW_WAITS, thread->tid) &&
                !find_watched(watch, FOR_LASTING_WAITS, thread->tid))
                draw_offer(&draws[thread->wait->sample.time_ns < tick_ns ? FOR_LASTING_WAITS : FOR_NEW_WAITS],
                           thread->tid);
        }
    }
}

/* The state is read first: a thread that is asleep then, and has not run by a later time, was not woken. */
static bool is_still_asleep(LiveThread *thread)
{
    ProcStat stat;
    ProcSchedstat schedstat;
    return thread && thread->wait && thread_files_stat(&thread->files, &stat) && stat.state != 'R' &&
           thread_files_schedstat(&thread->files, &schedstat) &&
           time_account_is_still(&thread->account, &schedstat);
}

/* Those in it stay if there is room, as they will most likely wait again. A full trap makes way after a
 * while.
 */
static bool add_to_trap(WakeWatch *watch, guint index, const Draw *draw)
{
    WatchList *list = &watch->lists[index];
    guint kept = armed_trap(watch, index) ? list->count : 0;
    if (kept == MAX_WATCHED && clock_now_ns() < list->armed_ns + LINGER_NS)
        return false;
    kept %= MAX_WATCHED;
    g_autoptr(PidList) tids = pid_list_new();
    for (guint i = 0; i < kept; i++)
        pid_list_add(tids, list->threads[i].tid);
    for (guint i = 0; i < draw->offered && tids->len < MAX_WATCHED; i++)
        pid_list_add(tids, draw->tids[i]);

    list->count = trap_arm(&watch->tracepoint->set.traps[index], tids) ? tids->len : 0;
    list->armed_ns = clock_now_ns();
    for (guint i = 0; i < list->count; i++) {
        pid_t tid = pid_list_at(tids, i);
        bool is_asleep = is_still_asleep(task_table_thread(watch->session->tasks, tid));
        list->threads[i] = (WatchedThread){.tid = tid, .woken_ns = is_asleep ? 0 : list->armed_ns};
    }
    return true;
}

/* Said again now and then, for a reader who has only a part of the stream. */
static void report_remedy(WakeWatch *watch, const Draw *draws, uint64_t tick_ns)
{
    if (!draws[FOR_NEW_WAITS].offered || tick_ns < watch->remedy_due_ns)
        return;
    watch->remedy_due_ns = tick_ns + NS_PER_S;
    const LiveThread *thread = task_table_thread(watch->session->tasks, draws[FOR_NEW_WAITS].tids[0]);
    queue_wakeup(watch->session->queue, (Waking){.event = {.source = WAKER_UNSEEN, .time_ns = tick_ns},
                                                 .wait = observation_copy(thread->wait),
                                                 .remedy = watch->remedy});
}

static void review_duty(Duty *duty, uint64_t now_ns)
{
    static const char key[] = "\nctxt ";
    if (!duty_is_due(duty, now_ns))
        return;
    g_autofree char *stat = fd_read_file(NULL, "/proc/stat");
    const char *line = stat ? strstr(stat, key) : NULL;
    duty_review(duty, now_ns, line ? g_ascii_strtoull(line + strlen(key), NULL, 10) : 0,
                (unsigned)sysconf(_SC_NPROCESSORS_ONLN));
}

void wake_watch_renew(WakeWatch *watch, uint64_t tick_ns)
{
    wake_watch_collect(watch);
    Draw draws[TRAP_COUNT] = {0};
    find_waiters(watch, tick_ns, draws);
    if (watch->remedy) {
        report_remedy(watch, draws, tick_ns);
    } else if (!watch->needed_ns || tick_ns > watch->needed_ns + LINGER_NS ||
               tick_ns < watch->duty.off_until_ns) {
        wake_watch_rest(watch);
    } else if (get_ready(watch)) {
        g_auto(Spending) spending = budget_spend(&watch->budget);
        review_duty(&watch->duty, tick_ns);
        for (guint i = 0, first = watch->turn; i < TRAP_COUNT; i++) {
            guint index = (first + i) % TRAP_COUNT;
            if (draws[index].offered && spending_allowed(&spending) &&
                add_to_trap(watch, index, &draws[index]))
                watch->turn = index + 1;
        }
    }
}
