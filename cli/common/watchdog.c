#include "cli/common/watchdog.h"

#include "base/clock.h"
#include "cli/common/command_end.h"
#include "cli/common/fatal.h"
#include "cli/common/message.h"
#include "cli/top/screen/terminal.h"
#include "proc/listing.h"
#include "proc/parsers.h"
#include "proc/process.h"
#include "proc/worker.h"

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LOOK_MS = 200,
    STUCK_LOOKS = 6,
    STUCK_ON_DISK_LOOKS = 50,
    MIN_THREAD_LIMIT = 64,
};
G_STATIC_ASSERT(COMMAND_END_GRACE_MS < STUCK_LOOKS * LOOK_MS);

struct Watchdog {
    Worker *worker;
    const char *output;
    uint64_t within_ns;
    _Atomic uint64_t deadline_ns;
    const Writer *_Atomic writer;

    GMutex lock;
    GCond stopping;
    atomic_bool is_stopping;
};

/* Of all threads but the watchdog's. */
typedef struct {
    uint64_t runs;
    bool is_runnable;
    bool awaits_disk;
} OwnThreads;

/* A wait in state D is taken for a local disk, which is slow rather than dead, unless it is one of these. */
static bool may_last_for_ever(pid_t tid)
{
    static const char *const patterns[] = {"*rpc_*",      "*nfs*",  "*fuse*",  "request_wait_answer",
                                           "*ceph*",      "p9_*",   "*cifs*",  "wait_for_response",
                                           "*remote_vm*", "*mmap*", "m_start", "*rwsem*",
                                           "*map_files*"};
    char wchan[128];
    process_read(tid, "wchan", wchan, sizeof wchan);
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        if (g_pattern_match_simple(patterns[i], wchan))
            return true;
    return false;
}

static OwnThreads look_at_threads(void)
{
    OwnThreads threads = {0};
    g_autoptr(GArray) tids = listing_threads(getpid());
    for (guint i = 0; i < tids->len; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);
        ProcStat stat;
        if (tid == syscall(SYS_gettid) || !proc_read_stat(getpid(), tid, &stat))
            continue;
        threads.runs += process_status_field(tid, "voluntary_ctxt_switches:");
        threads.is_runnable |= stat.state == 'R';
        threads.awaits_disk |= stat.state == 'D' && !may_last_for_ever(tid);
    }
    threads.is_runnable |= tids->len == 0; /* nothing is known */
    return threads;
}

static bool is_due(const Watchdog *watchdog)
{
    sigset_t pending;
    sigpending(&pending);
    return clock_now_ns() >= watchdog->deadline_ns || sigismember(&pending, SIGINT) ||
           sigismember(&pending, SIGTERM);
}

static void explain(const Watchdog *watchdog)
{
    const Writer *writer = watchdog->writer;
    if (!watchdog->output)
        message_print("gave up with no result: the output, or the target's memory or files, do not answer; "
                      "check the reader, and look for a dead mount");
    else if (!writer || writer_size(writer) == 0)
        message_print(
            "gave up with nothing recorded: %s or the target does not answer; start a FIFO's reader, "
            "or look for a dead mount",
            watchdog->output);
    else
        message_print("gave up: %s has the first %.1f s, and the rest is lost, as %s; %s", watchdog->output,
                      (double)writer_written_ns(writer) / NS_PER_S,
                      writer_is_writing(writer) ? "it takes no more"
                                                : "the target's memory or files do not answer",
                      writer_is_writing(writer) ? "check its reader or its mount" : "look for a dead mount");
}

_Noreturn static void give_up(const Watchdog *watchdog)
{
    /* The terminal or standard error may be what is stuck. */
    signal(SIGALRM, SIG_DFL);
    sigset_t alarm_only;
    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    pthread_sigmask(SIG_UNBLOCK, &alarm_only, NULL);
    alarm(1);
    if (poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, 0) > 0) {
        terminal_abandon();
        explain(watchdog);
    }
    _Exit(EXIT_FAILURE);
}

/* False once it is told to stop. */
static bool await_next_look(Watchdog *watchdog)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watchdog->lock);
    gint64 end_us = g_get_monotonic_time() + LOOK_MS * G_TIME_SPAN_MILLISECOND;
    while (!watchdog->is_stopping && g_cond_wait_until(&watchdog->stopping, &watchdog->lock, end_us)) {
    }
    return !watchdog->is_stopping;
}

static void watch(void *data)
{
    Watchdog *watchdog = data;
    OwnThreads last = {.is_runnable = true};
    for (unsigned still_looks = 0; await_next_look(watchdog);) {
        OwnThreads now = is_due(watchdog) ? look_at_threads() : (OwnThreads){.is_runnable = true};
        still_looks = now.is_runnable || last.is_runnable || now.runs != last.runs ? 0 : still_looks + 1;
        if (still_looks >= (now.awaits_disk ? STUCK_ON_DISK_LOOKS : STUCK_LOOKS))
            give_up(watchdog);
        last = now;
    }
}

Watchdog *watchdog_start(const char *output)
{
    Watchdog *watchdog = g_new0(Watchdog, 1);
    watchdog->output = output;
    watchdog_expect_end(watchdog, UINT64_MAX);
    g_mutex_init(&watchdog->lock);
    g_cond_init(&watchdog->stopping);
    struct rlimit threads;
    if (getrlimit(RLIMIT_NPROC, &threads) == 0 && threads.rlim_max >= MIN_THREAD_LIMIT)
        watchdog->worker = worker_start("watchdog", watch, watchdog, NULL);
    return watchdog;
}

void watchdog_stop(Watchdog *watchdog)
{
    fatal_set_writer(NULL);
    g_mutex_lock(&watchdog->lock);
    watchdog->is_stopping = true;
    g_cond_signal(&watchdog->stopping);
    g_mutex_unlock(&watchdog->lock);
    while (watchdog->worker && !worker_wait(watchdog->worker, NS_PER_S)) {
    }
    g_clear_pointer(&watchdog->worker, worker_release);
    g_mutex_clear(&watchdog->lock);
    g_cond_clear(&watchdog->stopping);
    g_free(watchdog);
}

void watchdog_expect_end(Watchdog *watchdog, uint64_t within_ns)
{
    watchdog->within_ns = within_ns;
    watchdog->deadline_ns = within_ns == UINT64_MAX ? UINT64_MAX : clock_now_ns() + within_ns;
}

void watchdog_restart(Watchdog *watchdog)
{
    watchdog_expect_end(watchdog, watchdog->within_ns);
}

void watchdog_set_writer(Watchdog *watchdog, Writer *writer)
{
    fatal_set_writer(writer);
    watchdog->writer = writer;
}
