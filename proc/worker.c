#include "proc/worker.h"

#include "base/clock.h"
#include "base/own_thread.h"
#include "proc/parsers.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    STACK_SIZE = 256 * 1024,
    MAX_WORKERS = 64,
    RUNNABLE_CHECK_NS = NS_PER_MS,
};

struct Worker {
    void (*work)(void *job);
    void *job;
    GDestroyNotify free_job;
    OwnThread thread;
    _Atomic pid_t tid; /* 0 until it runs */
    atomic_bool is_done;
    GMutex lock;
    GCond done;
};

/* Threads are a resource of the whole process, and these outlive their owners. */
static atomic_uint busy_workers;

static void clear_worker(gpointer data)
{
    Worker *worker = data;
    if (worker->free_job)
        worker->free_job(worker->job);
    g_mutex_clear(&worker->lock);
    g_cond_clear(&worker->done);
}

static void serve(void *data)
{
    Worker *worker = data;
    worker->tid = (pid_t)syscall(SYS_gettid);
    worker->work(worker->job);
    busy_workers--;
    g_mutex_lock(&worker->lock);
    worker->is_done = true;
    g_mutex_unlock(&worker->lock);
    g_cond_signal(&worker->done);
    g_atomic_rc_box_release_full(worker, clear_worker);
}

static bool start_thread(Worker *worker)
{
    sigset_t blocked, saved;
    sigfillset(&blocked);
    /* A fault whose signal is blocked kills the process, whatever its handler. So does abort() in newer
     * glibc. */
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGABRT);
    pthread_sigmask(SIG_BLOCK, &blocked, &saved);
    bool started = own_thread_try_start(&worker->thread, NULL);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    return started;
}

Worker *worker_start(const char *name, void (*work)(void *job), void *job, GDestroyNotify free_job)
{
    Worker *worker = g_atomic_rc_box_new(Worker);
    *worker = (Worker){.work = work, .job = job, .free_job = free_job};
    worker->thread = (OwnThread){.name = name, .run = serve, .data = worker, .stack_size = STACK_SIZE};
    g_mutex_init(&worker->lock);
    g_cond_init(&worker->done);
    busy_workers++;
    if (start_thread(g_atomic_rc_box_acquire(worker)))
        return worker;
    busy_workers--;
    worker->free_job = NULL;
    g_atomic_rc_box_release(worker);
    g_atomic_rc_box_release_full(worker, clear_worker);
    return NULL;
}

bool worker_wait(Worker *worker, uint64_t timeout_ns)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&worker->lock);
    gint64 end_us = g_get_monotonic_time() + (gint64)(timeout_ns / NS_PER_US);
    while (!worker->is_done && timeout_ns && g_cond_wait_until(&worker->done, &worker->lock, end_us)) {
    }
    return worker->is_done;
}

static bool is_blocked(const Worker *worker)
{
    ProcStat stat;
    return worker->tid && proc_read_stat(getpid(), worker->tid, &stat) && stat.state == 'D';
}

bool worker_wait_unless_blocked(Worker *worker, uint64_t timeout_ns)
{
    uint64_t end_ns = clock_now_ns() + timeout_ns + NS_PER_S;
    for (; !worker_wait(worker, timeout_ns); timeout_ns = RUNNABLE_CHECK_NS)
        if (is_blocked(worker) || clock_now_ns() > end_ns)
            return false;
    return true;
}

void worker_release(Worker *worker)
{
    if (worker->is_done)
        own_thread_join(&worker->thread);
    else
        own_thread_detach(&worker->thread);
    g_atomic_rc_box_release_full(worker, clear_worker);
}

bool workers_are_exhausted(void)
{
    return busy_workers >= MAX_WORKERS;
}
