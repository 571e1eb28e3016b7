#include "sampler/counters/rings.h"

#include "sampler/counters/kinds.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    KIB = 1024,
    MIN_RING_SIZE = 64 * KIB,
    MAX_RING_SIZE = 4096 * KIB,
    MAX_TOTAL_SIZE = 64 * 1024 * KIB,
    UNCHARGED_SIZE_PER_CPU = 512 * KIB, /* kernel.perf_event_mlock_kb */
    MIN_STACK_SIZE = 8 * KIB,
    MAX_STACK_SIZE = 32 * KIB,
    SAMPLES_PER_RING = 64,
    SAMPLE_RESERVE = 2 * KIB, /* for the registers and the kernel's frames */
};

/* Half of what this user may lock is left for the tick's own perf events. */
static size_t choose_size(size_t cpus)
{
    struct rlimit locked;
    getrlimit(RLIMIT_MEMLOCK, &locked);
    size_t allowed = geteuid() == 0
                         ? MAX_TOTAL_SIZE
                         : (MIN(locked.rlim_cur, MAX_TOTAL_SIZE) + cpus * UNCHARGED_SIZE_PER_CPU) / 2;
    size_t size = MAX_RING_SIZE;
    while (size > MIN_RING_SIZE && 2 * cpus * size > allowed)
        size /= 2;
    return size;
}

/* A ring belongs to an idle event of our own, so that it outlasts any thread of the target. */
static SharedRing open_ring(int cpu, size_t size)
{
    struct perf_event_attr attributes = counter_idle_attributes();
    attributes.watermark = true;
    attributes.wakeup_watermark = size / 4;
    Fd owner = perf_open(attributes, getpid(), cpu);
    return (SharedRing){owner, owner < 0 ? NULL : perf_ring_map(owner, size)};
}

static void close_rings(void *data)
{
    CpuRings *rings = data;
    perf_ring_free(rings->coarse.records);
    perf_ring_free(rings->fine.records);
    fd_close(&rings->coarse.owner);
    fd_close(&rings->fine.owner);
}

static void open_all_or_none(GArray *all, int cpus, size_t size)
{
    for (int cpu = 0; cpu < cpus; cpu++) {
        CpuRings rings = {.cpu = cpu, .coarse = open_ring(cpu, size)};
        if (rings.coarse.owner < 0 && errno == ENODEV) /* it is offline */
            continue;
        rings.fine = open_ring(cpu, size);
        g_array_append_val(all, rings);
        if (!rings.coarse.records || !rings.fine.records) {
            g_array_set_size(all, 0);
            return;
        }
    }
}

Rings rings_open(void)
{
    Rings rings = {.cpus = g_array_new(FALSE, FALSE, sizeof(CpuRings))};
    g_array_set_clear_func(rings.cpus, close_rings);
    int cpus = (int)sysconf(_SC_NPROCESSORS_CONF);
    for (size_t size = choose_size((size_t)cpus); size >= MIN_RING_SIZE && !rings.cpus->len; size /= 2) {
        open_all_or_none(rings.cpus, cpus, size);
        rings.stack_size = CLAMP(size / SAMPLES_PER_RING, MIN_STACK_SIZE, MAX_STACK_SIZE);
    }
    rings.sample_size = rings.stack_size + SAMPLE_RESERVE;
    return rings;
}
