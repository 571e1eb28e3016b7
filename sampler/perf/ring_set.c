#include "sampler/perf/ring_set.h"

#include "base/clock.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum {
    MIN_RING_SIZE = 64 * 1024,
    MAX_SET_SIZE = 128 << 20,
};

/* The kernel lets events share a ring only if they have the same clock. */
static struct perf_event_attr on_our_clock(struct perf_event_attr attributes)
{
    attributes.use_clockid = true;
    attributes.clockid = CLOCK_MONOTONIC;
    return attributes;
}

/* A ring belongs to a disabled event of our own, so that it outlasts any thread of the target. */
static bool add_ring(RingSet *set, int cpu)
{
    struct perf_event_attr attributes = on_our_clock(perf_dummy());
    attributes.disabled = attributes.watermark = true;
    attributes.wakeup_watermark = set->size / 4;
    g_auto(Fd) owner = perf_open(attributes, getpid(), cpu);
    if (owner < 0)
        return errno == ENODEV; /* the CPU is offline */
    PerfRing *ring = perf_ring_map(owner, set->size);
    if (ring)
        set->rings[set->count++] = (CpuRing){.cpu = cpu, .owner = fd_steal(&owner), .ring = ring};
    return ring != NULL;
}

static bool open_all_or_none(RingSet *sets, size_t count, size_t size, int cpus)
{
    bool is_open = true;
    for (RingSet *set = sets; set < sets + count; set++) {
        *set = (RingSet){g_new(CpuRing, cpus), .size = size, .tags = g_hash_table_new(NULL, NULL)};
        for (int cpu = 0; cpu < cpus && is_open; cpu++)
            is_open = add_ring(set, cpu);
    }
    int error_number = errno;
    for (size_t i = 0; i < count && !is_open; i++)
        ring_set_close(&sets[i]);
    errno = error_number;
    return is_open;
}

bool ring_sets_open(RingSet *sets, size_t count, size_t size)
{
    int cpus = (int)sysconf(_SC_NPROCESSORS_CONF);
    while (size * (size_t)cpus > MAX_SET_SIZE)
        size /= 2;
    while (!open_all_or_none(sets, count, size, cpus))
        if ((size /= 2) < MIN_RING_SIZE)
            return false;
    return true;
}

void ring_set_close(RingSet *set)
{
    for (guint i = 0; i < set->count; i++) {
        perf_ring_free(set->rings[i].ring);
        fd_close(&set->rings[i].owner);
    }
    g_free(set->rings);
    g_clear_pointer(&set->tags, g_hash_table_unref);
    *set = (RingSet){0};
}

bool ring_set_feed(RingSet *set, GArray *events, struct perf_event_attr attributes, pid_t tid, int cpu,
                   const char *filter, void *tag)
{
    attributes.sample_type |=
        PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_STREAM_ID;
    attributes.sample_id_all = true;
    for (const CpuRing *ring = set->rings; ring < set->rings + set->count; ring++) {
        if (cpu != ANY_CPU && cpu != ring->cpu)
            continue;
        if (!perf_events_add(events, on_our_clock(attributes), tid, ring->cpu, filter))
            return false;
        uint64_t id = 0;
        if (ioctl(perf_events_last(events), PERF_EVENT_IOC_ID, &id) != 0 ||
            ioctl(perf_events_last(events), PERF_EVENT_IOC_SET_OUTPUT, ring->owner) != 0) {
            g_array_set_size(events, events->len - 1);
            return false;
        }
        g_hash_table_insert(set->tags, GSIZE_TO_POINTER(id), tag);
    }
    return true;
}

static void take_shared_fields(Cursor *cursor, RecordOrigin *origin)
{
    origin->pid = (pid_t)cursor_u32(cursor);
    origin->tid = (pid_t)cursor_u32(cursor);
    origin->time_ns = cursor_u64(cursor);
    origin->copy_id = cursor_u64(cursor);
}

/* A sample begins with its origin, and any other record ends with it. */
RingRecord ring_set_identify(const RingSet *set, PerfRecord record)
{
    Cursor *body = &record.body;
    const size_t trailer_size = 4 * sizeof(uint64_t);
    RecordOrigin origin = {0};
    if (record.type == PERF_RECORD_SAMPLE) {
        origin.event_id = cursor_u64(body);
        take_shared_fields(body, &origin);
    } else if (body->left >= trailer_size) {
        body->left -= trailer_size;
        Cursor trailer = cursor_over(body->next + body->left, trailer_size);
        take_shared_fields(&trailer, &origin);
        origin.event_id = cursor_u64(&trailer);
    }
    return (RingRecord){record, origin, g_hash_table_lookup(set->tags, GSIZE_TO_POINTER(origin.event_id))};
}

bool ring_set_next(RingSet *set, uint64_t until_ns, RingRecord *oldest)
{
    /* A reader that asks once for each sample is spared a look at every CPU's ring. */
    if (until_ns < set->empty_before_ns)
        return false;
    set->empty_before_ns = until_ns == UINT64_MAX ? 0 : clock_now_ns();
    CpuRing *chosen = NULL;
    for (CpuRing *ring = set->rings; ring < set->rings + set->count; ring++) {
        PerfRecord record;
        if (!ring->has_next && (ring->has_next = perf_ring_next(ring->ring, &record)))
            ring->next = ring_set_identify(set, record);
        if (ring->has_next && (!chosen || ring->next.origin.time_ns < chosen->next.origin.time_ns))
            chosen = ring;
    }
    if (chosen)
        set->empty_before_ns = MIN(set->empty_before_ns, chosen->next.origin.time_ns);
    if (!chosen || chosen->next.origin.time_ns > until_ns)
        return false;
    chosen->has_next = false;
    *oldest = chosen->next;
    return true;
}
