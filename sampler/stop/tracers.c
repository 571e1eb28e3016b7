#include "sampler/stop/tracers.h"

#include "base/own_thread.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/eventfd.h>

enum {
    MAX_TRACERS = 64,
    TRACER_STACK_SIZE = 256 * 1024,
    CANCEL_SIGNAL = SIGURG, /* ignored by default, so a stray one changes nothing */
};

typedef struct {
    OwnThread thread;
    sem_t has_work;
    Stop *stop; /* NULL tells it to exit */
    atomic_bool finished;
    Fd finished_fd;
} Tracer;

struct Tracers {
    Fd finished_fd;
    GPtrArray *idle;
    GPtrArray *busy;
    GQueue waiting; /* stops that have no tracer yet */
    GQueue dropped; /* stops that never got one */
};

static void serve(void *data)
{
    Tracer *tracer = data;
    for (bool lost = false; !lost;) {
        while (sem_wait(&tracer->has_work) != 0) {
        }
        if (!tracer->stop)
            break;
        stop_perform(tracer->stop);
        lost = tracer->stop->outcome == STOP_LOST;
        tracer->finished = true;
        eventfd_write(tracer->finished_fd, 1);
    }
}

static Tracer *tracer_new(Fd finished_fd)
{
    g_autofree Tracer *tracer = g_new0(Tracer, 1);
    tracer->finished_fd = finished_fd;
    sem_init(&tracer->has_work, 0, 0);
    tracer->thread =
        (OwnThread){.name = "tracer", .run = serve, .data = tracer, .stack_size = TRACER_STACK_SIZE};
    return own_thread_try_start(&tracer->thread, NULL) ? g_steal_pointer(&tracer) : NULL;
}

/* For one that is idle, or is exiting after a lost stop. */
static void tracer_free(gpointer data)
{
    Tracer *tracer = data;
    tracer->stop = NULL;
    sem_post(&tracer->has_work);
    own_thread_join(&tracer->thread);
    g_free(tracer);
}

static void interrupt_wait(G_GNUC_UNUSED int signal)
{
}

Tracers *tracers_new(void)
{
    sigaction(CANCEL_SIGNAL, &(struct sigaction){.sa_handler = interrupt_wait}, NULL);
    sigset_t cancel;
    sigemptyset(&cancel);
    sigaddset(&cancel, CANCEL_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &cancel, NULL);

    Tracers *tracers = g_new(Tracers, 1);
    *tracers = (Tracers){
        .finished_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .idle = g_ptr_array_new_with_free_func(tracer_free),
        .busy = g_ptr_array_new(),
    };
    return tracers;
}

void tracers_free(Tracers *tracers)
{
    tracers_cancel_all(tracers);
    for (Stop *stop; (stop = tracers_take_finished(tracers));)
        stop_free(stop);
    /* A tracer that is stuck in the kernel keeps what it uses, until the process ends. */
    if (tracers->busy->len == 0)
        fd_close(&tracers->finished_fd);
    g_ptr_array_unref(tracers->idle);
    g_ptr_array_unref(tracers->busy);
    g_free(tracers);
}

Fd tracers_fd(const Tracers *tracers)
{
    return tracers->finished_fd;
}

static void drop(Tracers *tracers, Stop *stop, StopOutcome outcome)
{
    stop->outcome = outcome;
    g_queue_push_tail(&tracers->dropped, stop);
    eventfd_write(tracers->finished_fd, 1);
}

static void assign_waiting(Tracers *tracers)
{
    while (tracers->waiting.length > 0 && tracers->busy->len < MAX_TRACERS) {
        Stop *stop = g_queue_pop_head(&tracers->waiting);
        Tracer *tracer = tracers->idle->len > 0
                             ? g_ptr_array_steal_index(tracers->idle, tracers->idle->len - 1)
                             : tracer_new(tracers->finished_fd);
        if (!tracer) {
            stop->error_number = EAGAIN;
            drop(tracers, stop, STOP_REFUSED);
            continue;
        }
        tracer->stop = stop;
        tracer->finished = false;
        g_ptr_array_add(tracers->busy, tracer);
        sem_post(&tracer->has_work);
    }
}

void tracers_submit(Tracers *tracers, Stop *stop)
{
    g_queue_push_tail(&tracers->waiting, stop);
    assign_waiting(tracers);
}

Stop *tracers_take_finished(Tracers *tracers)
{
    eventfd_t count;
    eventfd_read(tracers->finished_fd, &count);
    for (guint i = 0; i < tracers->busy->len; i++) {
        Tracer *tracer = tracers->busy->pdata[i];
        Stop *stop = tracer->stop;
        if (!tracer->finished) {
            /* The first signal may have come before its wait began. */
            if (stop->cancelled)
                own_thread_signal(&tracer->thread, CANCEL_SIGNAL);
            continue;
        }
        g_ptr_array_remove_index_fast(tracers->busy, i);
        if (stop->outcome == STOP_LOST)
            tracer_free(tracer);
        else
            g_ptr_array_add(tracers->idle, tracer);
        assign_waiting(tracers);
        return stop;
    }
    return g_queue_pop_head(&tracers->dropped);
}

void tracers_cancel(Tracers *tracers, Stop *stop)
{
    stop->cancelled = true;
    if (g_queue_remove(&tracers->waiting, stop))
        drop(tracers, stop, STOP_LOST);
    for (guint i = 0; i < tracers->busy->len; i++) {
        Tracer *tracer = tracers->busy->pdata[i];
        if (tracer->stop == stop)
            own_thread_signal(&tracer->thread, CANCEL_SIGNAL);
    }
}

void tracers_cancel_all(Tracers *tracers)
{
    while (tracers->waiting.length > 0)
        tracers_cancel(tracers, g_queue_peek_head(&tracers->waiting));
    for (guint i = 0; i < tracers->busy->len; i++)
        tracers_cancel(tracers, ((Tracer *)tracers->busy->pdata[i])->stop);
}

bool tracers_are_idle(const Tracers *tracers)
{
    return tracers->busy->len == 0 && tracers->dropped.length == 0;
}
