#include "cli/top/live.h"

#include "base/error.h"
#include "recording/window.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

struct Live {
    EventSink sink;
    EventSink *copy;
    Sampler *sampler;
    const Targets *targets;
    GThread *thread;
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

Live *live_new(Sampler *sampler, uint64_t window_ns, EventSink *copy, GError **error)
{
    g_autoptr(Live) live = g_new(Live, 1);
    *live = (Live){
        .sink = {.accept = accept_event, .forget = forget},
        .copy = copy,
        .sampler = sampler,
        .news = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .window = window_new(window_ns),
    };
    g_mutex_init(&live->lock);
    if (live->news >= 0)
        return g_steal_pointer(&live);
    error_fail(error, "cannot start sampling: %s; check `ulimit -n`", g_strerror(errno));
    return NULL;
}

void live_free(Live *live)
{
    live_finish(live);
    window_free(live->window);
    fd_close(&live->news);
    g_mutex_clear(&live->lock);
    g_free(live);
}

static gpointer sample(gpointer data)
{
    Live *live = data;
    sampler_start(live->sampler, live->targets, &live->sink);
    sampler_run(live->sampler, -1);
    live->end = sampler_end(live->sampler);
    live->has_ended = true;
    eventfd_write(live->news, 1);
    return NULL;
}

void live_start(Live *live, const Targets *targets)
{
    live->targets = targets;
    live->thread = g_thread_new("sampler", sample, live);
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
    sampler_send(live->sampler, SAMPLER_FINISH);
    g_thread_join(g_steal_pointer(&live->thread));
}
