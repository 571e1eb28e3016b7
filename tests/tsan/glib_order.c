/* Tells ThreadSanitizer the order that GLib gives. GLib is not instrumented, and locks with bare futexes. The
 * linker sends our calls here; see rules.mk. */
#include <glib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void __tsan_acquire(void *address);
void __tsan_release(void *address);

const char *__tsan_default_options(void);

/* What a library does with malloc and memcpy, under locks of its own, would look like races. */
const char *__tsan_default_options(void)
{
    return "ignore_noninstrumented_modules=1 report_thread_leaks=0 atexit_sleep_ms=0";
}

#define WRAP(result, name, ...)                                                                              \
    result __real_##name(__VA_ARGS__);                                                                       \
    result __wrap_##name(__VA_ARGS__);                                                                       \
    result __wrap_##name(__VA_ARGS__)

WRAP(void, g_mutex_lock, GMutex *mutex)
{
    __real_g_mutex_lock(mutex);
    __tsan_acquire(mutex);
}

WRAP(void, g_mutex_unlock, GMutex *mutex)
{
    __tsan_release(mutex);
    __real_g_mutex_unlock(mutex);
}

WRAP(void, g_cond_wait, GCond *condition, GMutex *mutex)
{
    __tsan_release(mutex);
    __real_g_cond_wait(condition, mutex);
    __tsan_acquire(mutex);
}

WRAP(gboolean, g_cond_wait_until, GCond *condition, GMutex *mutex, gint64 end_us)
{
    __tsan_release(mutex);
    gboolean was_signalled = __real_g_cond_wait_until(condition, mutex, end_us);
    __tsan_acquire(mutex);
    return was_signalled;
}

/* By item and not by queue, so that what a sender does after a push is not taken to be ordered by its next.
 */
WRAP(void, g_async_queue_push, GAsyncQueue *queue, gpointer item)
{
    __tsan_release(item);
    __real_g_async_queue_push(queue, item);
}

static gpointer acquired(gpointer item)
{
    if (item)
        __tsan_acquire(item);
    return item;
}

WRAP(gpointer, g_async_queue_pop, GAsyncQueue *queue)
{
    return acquired(__real_g_async_queue_pop(queue));
}

WRAP(gpointer, g_async_queue_try_pop, GAsyncQueue *queue)
{
    return acquired(__real_g_async_queue_try_pop(queue));
}

WRAP(gpointer, g_async_queue_timeout_pop, GAsyncQueue *queue, guint64 timeout_us)
{
    return acquired(__real_g_async_queue_timeout_pop(queue, timeout_us));
}

/* The thread that drops the last reference runs `clear`, after all that the others did. */
static _Thread_local GDestroyNotify pending_clear;

static void clear_in_order(gpointer box)
{
    pending_clear(acquired(box));
}

WRAP(void, g_atomic_rc_box_release_full, gpointer box, GDestroyNotify clear)
{
    __tsan_release(box);
    pending_clear = clear;
    __real_g_atomic_rc_box_release_full(box, clear_in_order);
}

typedef struct {
    GOnce *once;
    GThreadFunc function;
    gpointer argument;
} OnceCall;

/* g_once's quick path loads the status with acquire order. */
static gpointer call_and_release(gpointer data)
{
    const OnceCall *call = data;
    gpointer result = call->function(call->argument);
    __tsan_release((void *)&call->once->status);
    return result;
}

WRAP(gpointer, g_once_impl, GOnce *once, GThreadFunc function, gpointer argument)
{
    gpointer result = __real_g_once_impl(once, call_and_release, &(OnceCall){once, function, argument});
    __tsan_acquire((void *)&once->status);
    return result;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
