#include "cli/common/live.h"

#include "base/error.h"
#include "base/own_thread.h"
#include "recording/joiner.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

struct Live {
    EventSink sink;
    Joiner *copy; /* NULL if there is none */
    Sampler *sampler;
    const Targets *targets;
    OwnThread thread;
    Fd news;
    SamplerEnd end;
    atomic_bool has_ended;

    GMutex lock; /* of these three */
    SegmentRing *ring;
    uint64_t progress_ns;
    uint64_t taken_ns;
};

static bool accept_event(EventSink *sink, const Event *event)
{
    Live *live = (Live *)sink;
    g_mutex_lock(&live->lock);
    segment_ring_sink(live->ring)->accept(segment_ring_sink(live->ring), event);
    if (event->type == EVENT_PROGRESS || event->type == EVENT_END) {
        live->progress_ns = event->progress.time_ns;
        eventfd_write(live->news, 1);
    }
    g_mutex_unlock(&live->lock);
    return !live->copy || joiner_sink(live->copy)->accept(joiner_sink(live->copy), event);
}

Live *live_new(Sampler *sampler, uint64_t window_ns, EventSink *copy, GError **error)
{
    g_autoptr(Live) live = g_new(Live, 1);
    *live = (Live){
        .sink.accept = accept_event,
        .copy = copy ? joiner_new(copy) : NULL,
        .sampler = sampler,
        .news = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .ring = segment_ring_new(window_ns),
    };
    g_mutex_init(&live->lock);
    if (live->news >= 0)
        return g_steal_pointer(&live);
    error_fail(error, "cannot start sampling: %s; check `ulimit -n`", g_strerror(errno));
    return NULL;
}

void live_free(Live *live)
{
    live_finish(live, false);
    segment_ring_free(live->ring);
    g_clear_pointer(&live->copy, joiner_free);
    fd_close(&live->news);
    g_mutex_clear(&live->lock);
    g_free(live);
}

static void sample(void *data)
{
    Live *live = data;
    sampler_start(live->sampler, live->targets, &live->sink);
    sampler_run(live->sampler, -1);
    live->end = sampler_end(live->sampler);
    live->has_ended = true;
    eventfd_write(live->news, 1);
}

void live_start(Live *live, const Targets *targets)
{
    live->targets = targets;
    live->thread = (OwnThread){.name = "sampler", .run = sample, .data = live};
    own_thread_start(&live->thread);
}

Fd live_news(const Live *live)
{
    return live->news;
}

SegmentRing *live_take_window(Live *live)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&live->lock);
    if (live->taken_ns == live->progress_ns)
        return NULL;
    live->taken_ns = live->progress_ns;
    return segment_ring_snapshot(live->ring);
}

bool live_has_ended(const Live *live, SamplerEnd *end)
{
    if (!live->has_ended)
        return false;
    *end = live->end;
    return true;
}

void live_finish(Live *live, bool by_user)
{
    if (!live->thread.is_joinable)
        return;
    sampler_send(live->sampler, by_user ? SAMPLER_INTERRUPT : SAMPLER_FINISH);
    own_thread_join(&live->thread);
}
