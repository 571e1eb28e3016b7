#include "sampler/probes/event_list.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum {

    MIN_RING_SIZE = 64 * 1024,
    MAX_TOTAL_SIZE = 128 << 20,
};

typedef struct {
    int cpu_number;
    Fd owner;
    PerfRing *ring;
    bool has_next;
    RingRecord next;
} CpuRing;

struct RingSet {
    GArray *rings; /* CpuRing */

    size_t size;
    GHashTable *tags; /* by the event's id */
};

GArray *events_new(void)
{
    GArray *events = g_array_new(FALSE, FALSE, sizeof(Fd));
    g_array_set_clear_func(events, (GDestroyNotify)fd_close);
    return events;
}

bool events_open(GArray *events, struct perf_event_attr attributes, PerfTarget target, const char *filter)
{
    Fd event = perf_open(attributes, target.tid, target.cpu_number);
    if (event < 0)
        return false;
    g_array_append_val(events, event);
    return !filter || ioctl(event, PERF_EVENT_IOC_SET_FILTER, filter) == 0;
}

struct perf_event_attr events_dummy(void)
{
    return (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY};
}

static struct perf_event_attr on_our_clock(struct perf_event_attr attributes)
{
    attributes.use_clockid = true;
    attributes.clockid = CLOCK_MONOTONIC;
    return attributes;
}

static void cpu_ring_clear(CpuRing *ring)
{
    perf_ring_free(ring->ring);
    fd_close(&ring->owner);
}

static bool add_ring(RingSet *rings, int cpu_number)
{
    g_auto(Fd) owner = perf_open(on_our_clock(events_dummy()), THIS_THREAD, cpu_number);
    if (owner < 0)
        return errno == ENODEV; /* it is offline */
    PerfRing *ring;
    while (!(ring = perf_ring_map(owner, rings->size)))
        if ((rings->size /= 2) < MIN_RING_SIZE)
            return false;
    g_array_append_vals(rings->rings,
                        &(CpuRing){.cpu_number = cpu_number, .owner = fd_steal(&owner), .ring = ring}, 1);
    return true;
}

RingSet *ring_set_new(size_t size_of_each)
{
    RingSet *rings = g_new0(RingSet, 1);
    rings->rings = g_array_new(FALSE, FALSE, sizeof(CpuRing));
    g_array_set_clear_func(rings->rings, (GDestroyNotify)cpu_ring_clear);
    rings->tags = g_hash_table_new(NULL, NULL);
    int cpu_count = (int)sysconf(_SC_NPROCESSORS_CONF);
    rings->size = size_of_each;
    while (rings->size * (size_t)cpu_count > MAX_TOTAL_SIZE)
        rings->size /= 2;
    for (int i = 0; i < cpu_count; i++) {
        if (!add_ring(rings, i)) {
            int cause = errno;
            ring_set_free(rings);
            errno = cause;
            return NULL;
        }
    }
    return rings;
}

void ring_set_free(RingSet *rings)
{
    if (!rings)
        return;
    g_hash_table_unref(rings->tags);
    g_array_unref(rings->rings);
    g_free(rings);
}

size_t ring_set_size(const RingSet *rings)
{
    return rings->size;
}

bool ring_set_feed(RingSet *rings, GArray *events, struct perf_event_attr attributes, PerfTarget target,
                   const char *filter, void *tag)
{
    attributes.sample_type |= ORIGIN_SAMPLE_TYPE;
    attributes.sample_id_all = true;
    for (guint i = 0; i < rings->rings->len; i++) {
        const CpuRing *ring = &g_array_index(rings->rings, CpuRing, i);
        if (target.cpu_number != ANY_CPU && target.cpu_number != ring->cpu_number)
            continue;
        if (!events_open(events, on_our_clock(attributes), (PerfTarget){target.tid, ring->cpu_number},
                         filter))
            return false;
        Fd event = g_array_index(events, Fd, events->len - 1);
        uint64_t id = 0;
        if (ioctl(event, PERF_EVENT_IOC_ID, &id) != 0 ||
            ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, ring->owner) != 0)
            return false;
        g_hash_table_insert(rings->tags, GSIZE_TO_POINTER(id), tag);
    }
    return true;
}

bool ring_set_next(RingSet *rings, RingRecord *oldest)
{
    CpuRing *chosen = NULL;
    for (guint i = 0; i < rings->rings->len; i++) {
        CpuRing *ring = &g_array_index(rings->rings, CpuRing, i);
        if (!ring->has_next && (ring->has_next = perf_ring_next(ring->ring, &ring->next.record)))
            ring->next.origin = record_take_origin(&ring->next.record);
        if (ring->has_next && (!chosen || ring->next.origin.time_ns < chosen->next.origin.time_ns))
            chosen = ring;
    }
    if (!chosen)
        return false;
    chosen->has_next = false;
    *oldest = chosen->next;
    oldest->tag = g_hash_table_lookup(rings->tags, GSIZE_TO_POINTER(oldest->origin.event_id));
    return true;
}
