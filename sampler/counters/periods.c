#include "sampler/counters/periods.h"

#include "base/clock.h"

#include <sys/ioctl.h>

enum {
    /* Each change waits so much longer than the last, which keeps a day's list under a megabyte. */
    SLOWING_NS = 20000,
};

/* Primes, to stay out of step with a loop. They are spread evenly by ratio, and so is any run of a few. */
static const uint64_t cycle[] = {FIRST_PERIOD, 29, 89, 43, 107, 37, 73, 53, 127, 31, 79, 47, 97, 41, 67, 113};

static guint count_changes(const Periods *periods)
{
    return periods->changes ? periods->changes->len : 0;
}

static uint64_t period_after(guint changes)
{
    return cycle[changes % G_N_ELEMENTS(cycle)];
}

void periods_clear(Periods *periods)
{
    g_clear_pointer(&periods->changes, g_array_unref);
    g_array_unref(periods->anchor);
}

bool periods_anchor(Periods *periods, pid_t tid, RingSet *rings)
{
    struct perf_event_attr anchor = perf_dummy();
    anchor.disabled = true;
    return ring_set_feed(rings, periods->anchor, anchor, tid, rings->rings[0].cpu, NULL, NULL);
}

static guint count_changes_before(const Periods *periods, uint64_t id)
{
    guint low = 0, high = count_changes(periods);
    while (low < high) {
        guint middle = (low + high) / 2;
        if (g_array_index(periods->changes, uint64_t, middle) < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint64_t periods_note_sample(Periods *periods, RecordOrigin origin)
{
    if (origin.copy_id == origin.event_id)
        return period_after(count_changes(periods));
    guint changes = count_changes_before(periods, origin.copy_id);
    periods->is_used |= changes == count_changes(periods);
    return period_after(changes);
}

static bool draw_id(uint64_t *id)
{
    g_auto(Fd) event = perf_open(perf_dummy(), THIS_THREAD, ANY_CPU);
    return event >= 0 && ioctl(event, PERF_EVENT_IOC_ID, id) == 0;
}

/* Once the thread has exited, the kernel ignores a new period without a word. */
static bool thread_lives(const Periods *periods)
{
    return periods->anchor->len && !perf_has_hung_up(perf_events_last(periods->anchor));
}

static bool is_due(const Periods *periods)
{
    return periods->is_used &&
           clock_now_ns() - periods->changed_ns >= (uint64_t)count_changes(periods) * SLOWING_NS;
}

void periods_vary(Periods *periods, const GArray *events)
{
    uint64_t id;
    if (!is_due(periods) || !thread_lives(periods) || !draw_id(&id))
        return;
    if (!periods->changes)
        periods->changes = g_array_new(FALSE, FALSE, sizeof id);
    g_array_append_val(periods->changes, id);
    periods->changed_ns = clock_now_ns();
    periods->is_used = false;
    uint64_t period = period_after(count_changes(periods));
    for (guint i = 0; i < events->len; i++)
        ioctl(g_array_index(events, Fd, i), PERF_EVENT_IOC_PERIOD, &period);
}
