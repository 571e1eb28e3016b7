#include "sampler/tasks/limited_waits.h"

#include "base/cache.h"
#include "base/clock.h"
#include "kernel-syms/syscalls.h"
#include "proc/cgroup.h"
#include "sampler/service/limit_gauge.h"

#include <string.h>

#define LINEAGE_LASTS_NS (2 * NS_PER_S)

enum {
    MOST_GAUGES = 1024
};

typedef struct {
    CgroupLineage memory;
    CgroupLineage io;
} ProcessCgroups;

struct LimitedWaits {
    Queue *queue;
    GHashTable *gauges;  /* by folder */
    GHashTable *cgroups; /* ProcessCgroups by PID, since `cgroups_ns` */
    uint64_t cgroups_ns;
};

static void process_cgroups_free(gpointer data)
{
    ProcessCgroups *cgroups = data;
    cgroup_lineage_clear(&cgroups->memory);
    cgroup_lineage_clear(&cgroups->io);
    g_free(cgroups);
}

LimitedWaits *limited_waits_new(Queue *queue)
{
    LimitedWaits *waits = g_new(LimitedWaits, 1);
    *waits = (LimitedWaits){
        .queue = queue,
        .gauges = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)limit_gauge_free),
        .cgroups = g_hash_table_new_full(NULL, NULL, NULL, process_cgroups_free),
    };
    return waits;
}

void limited_waits_free(LimitedWaits *waits)
{
    g_hash_table_unref(waits->gauges);
    g_hash_table_unref(waits->cgroups);
    g_free(waits);
}

static const ProcessCgroups *find_cgroups(LimitedWaits *waits, pid_t pid, uint64_t now_ns)
{
    if (now_ns >= waits->cgroups_ns + LINEAGE_LASTS_NS) {
        g_hash_table_remove_all(waits->cgroups);
        cache_trim((Cache){waits->gauges, MOST_GAUGES});
        waits->cgroups_ns = now_ns;
    }
    ProcessCgroups *cgroups = g_hash_table_lookup(waits->cgroups, GINT_TO_POINTER(pid));
    if (cgroups)
        return cgroups;
    cgroups = g_new(ProcessCgroups, 1);
    *cgroups = (ProcessCgroups){.memory = cgroup_lineage(pid, "memory"), .io = cgroup_lineage(pid, "blkio")};
    /* Under v1, a limit on I/O does not hold for the cgroups below. */
    if (cgroups->io.is_v1 && cgroups->io.folders->len > 1)
        g_ptr_array_set_size(cgroups->io.folders, 1);
    g_hash_table_insert(waits->cgroups, GINT_TO_POINTER(pid), cgroups);
    return cgroups;
}

static LimitGauge *find_gauge(LimitedWaits *waits, const char *folder, bool is_v1)
{
    LimitGauge *gauge = g_hash_table_lookup(waits->gauges, folder);
    if (!gauge)
        g_hash_table_insert(waits->gauges, g_strdup(folder), gauge = limit_gauge_new(folder, is_v1));
    return gauge;
}

static void note_limit(LimitedWaits *waits, LimitKind kind, const char *folder, const char *limit)
{
    static const char *const topics[] = {
        [LIMIT_MEMORY] = "memory limit", [LIMIT_READS] = "read limit", [LIMIT_WRITES] = "write limit"};
    queue_note(waits->queue, topics[kind], "The cgroup %s was held back by its %s: %s.", folder, topics[kind],
               limit);
}

static bool is_hit(LimitedWaits *waits, const CgroupLineage *lineage, LimitKind kind, uint64_t now_ns)
{
    for (guint i = 0; i < lineage->folders->len; i++) {
        const char *folder = lineage->folders->pdata[i];
        const char *limit = limit_gauge_read(find_gauge(waits, folder, lineage->is_v1), kind, now_ns);
        if (limit) {
            note_limit(waits, kind, folder, limit);
            return true;
        }
    }
    return false;
}

static void note_full_memory(LimitedWaits *waits, const CgroupLineage *lineage)
{
    for (guint i = 0; i < lineage->folders->len; i++) {
        const char *folder = lineage->folders->pdata[i];
        g_autofree char *limit = limit_gauge_full_memory(find_gauge(waits, folder, lineage->is_v1));
        if (limit) {
            note_limit(waits, LIMIT_MEMORY, folder, limit);
            return;
        }
    }
}

/* Throttled above memory.high, reclaiming for its cgroup, or waiting for v1's OOM handler. */
static bool sleeps_for_cgroup_memory(const char *kernel_functions)
{
    static const char *const parts[] = {"mem_cgroup_handle_over_high", "try_to_free_mem_cgroup_pages",
                                        "mem_cgroup_oom_synchronize"};
    for (size_t i = 0; kernel_functions && i < G_N_ELEMENTS(parts); i++)
        if (strstr(kernel_functions, parts[i]))
            return true;
    return false;
}

static uint32_t storage_flags(LimitedWaits *waits, const ProcessCgroups *cgroups, const Observation *wait)
{
    const char *call =
        (wait->has_call && wait->call.number >= 0 ? syscall_name(wait->call.number) : NULL) ?: "";
    bool reads = wait->cause.kind == WAIT_PAGE_FAULT || strstr(call, "read");
    bool writes = strstr(call, "write") || strstr(call, "sync");
    uint64_t now_ns = wait->sample.time_ns;
    bool at_io_limit = (!writes && is_hit(waits, &cgroups->io, LIMIT_READS, now_ns)) ||
                       (!reads && is_hit(waits, &cgroups->io, LIMIT_WRITES, now_ns));
    return (at_io_limit ? WAIT_AT_IO_LIMIT : 0) |
           (reads && is_hit(waits, &cgroups->memory, LIMIT_MEMORY, now_ns) ? WAIT_AT_MEMORY_LIMIT : 0);
}

void limited_waits_mark(LimitedWaits *waits, pid_t pid, Observation *wait)
{
    if (wait->state != 'D')
        return;
    if (sleeps_for_cgroup_memory(wait->wchan) || sleeps_for_cgroup_memory(wait->kernel_text)) {
        wait->cause.flags |= WAIT_AT_MEMORY_LIMIT;
        note_full_memory(waits, &find_cgroups(waits, pid, wait->sample.time_ns)->memory);
    } else if (wait->cause.kind == WAIT_DISK || wait->cause.kind == WAIT_PAGE_FAULT) {
        wait->cause.flags |= storage_flags(waits, find_cgroups(waits, pid, wait->sample.time_ns), wait);
    }
}
