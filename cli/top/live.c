#include "cli/top/live.h"

#include "base/error.h"
#include "recording/window.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

/* Forgetting means naming each address again, so it is not done for every window. */
enum {
    WINDOWS_REMEMBERED = 3
};

struct Live {
    EventSink sink;
    EventSink *copy;
    Sampler *sampler;
    const Targets *targets;
    GThread *thread;
    Fd signals;
    Fd news;
    SamplerEnd end;
    atomic_bool has_ended;

    GMutex lock; /* of these two */
    Window *window;
    bool has_moved;
};

static bool accept_event(EventSink *sink, const Event *event)
{
    Live *live = (Live *)sink;
    bool moves = event->type == EVENT_PROGRESS || event->type == EVENT_END;
    g_mutex_lock(&live->lock);
    window_sink(live->window)->accept(window_sink(live->window), event);
    live->has_moved |= moves;
    g_mutex_unlock(&live->lock);
    if (event->type == EVENT_PROGRESS)
        eventfd_write(live->news, 1);
    return !live->copy || live->copy->accept(live->copy, event);
}

static void forget(EventSink *sink, const ThreadId *living, uint32_t count)
{
    Live *live = (Live *)sink;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&live->lock);
    window_sink(live->window)->forget(window_sink(live->window), living, count);
}

Live *live_new(SamplerOptions options, uint64_t window_ns, EventSink *copy, GError **error)
{
    /* The ids in a file last to its end. */
    options.forget_every_ns = copy ? 0 : WINDOWS_REMEMBERED * window_ns;
    g_autoptr(Live) live = g_new(Live, 1);
    *live = (Live){
        .sink = {.accept = accept_event, .forget = forget},
        .copy = copy,
        .sampler = sampler_new(&options),
        .news = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .window = window_new(window_ns),
    };
    g_mutex_init(&live->lock);
    live->signals = sampler_yield_signals(live->sampler);
    if (live->signals >= 0 && live->news >= 0)
        return g_steal_pointer(&live);
    error_fail(error, "cannot start sampling: %s; check `ulimit -n`", g_strerror(errno));
    return NULL;
}

void live_free(Live *live)
{
    live_finish(live);
    sampler_free(live->sampler);
    window_free(live->window);
    fd_close(&live->signals);
    fd_close(&live->news);
    g_mutex_clear(&live->lock);
    g_free(live);
}

static gpointer sample(gpointer data)
{
    Live *live = data;
    live->end = sampler_run(live->sampler, live->targets, &live->sink);
    live->has_ended = true;
    eventfd_write(live->news, 1);
    return NULL;
}

Sampler *live_sampler(const Live *live)
{
    return live->sampler;
}

void live_start(Live *live, const Targets *targets)
{
    live->targets = targets;
    live->thread = g_thread_new("sampler", sample, live);
}

Fd live_signals(const Live *live)
{
    return live->signals;
}

bool live_relay(Live *live, SignalMeaning meaning)
{
    return sampler_relay(live->sampler, meaning);
}

Fd live_news(const Live *live)
{
    return live->news;
}

Clip *live_take_clip(Live *live)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&live->lock);
    if (!live->has_moved)
        return NULL;
    live->has_moved = false;
    Clip *clip = clip_new();
    window_retell(live->window, clip_sink(clip));
    return clip;
}

bool live_has_ended(const Live *live, SamplerEnd *end)
{
    if (!live->has_ended)
        return false;
    *end = live->end;
    return true;
}

void live_finish(Live *live)
{
    if (!live->thread)
        return;
    live_relay(live, SIGNAL_FINISH);
    g_thread_join(g_steal_pointer(&live->thread));
}
