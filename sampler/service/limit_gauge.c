#include "sampler/service/limit_gauge.h"

#include "base/clock.h"
#include "base/fd.h"
#include "proc/parsers.h"

#include <string.h>

/* Of a limit, from which it counts as reached. */
#define FULL_SHARE 0.8

/* Reading memory.stat or io.stat flushes every CPU's statistics, under a lock that the machine shares. */
#define READ_INTERVAL_NS (200 * NS_PER_MS)
#define LONGEST_HIT_NS (10 * NS_PER_S)

enum {
    LEAST_REFAULTS = 16, /* pages, between two readings */
};

typedef struct {
    uint64_t read_ns;
    uint64_t hit_until_ns;
    char *limit; /* that was hit last */
} LimitState;

struct LimitGauge {
    char *folder;
    bool is_v1;
    GHashTable *counters; /* their last values, by name */
    LimitState states[LIMIT_KIND_COUNT];
};

/* Where v1 and v2 keep a limit on I/O, and the counter that it applies to. */
typedef struct {
    LimitKind kind;
    bool counts_bytes;
    const char *v1_limit_file, *v1_counter_file, *v1_counter;
    const char *v2_limit, *v2_counter;
} IoLimitFiles;

static const IoLimitFiles io_limits[] = {
    {LIMIT_READS, true, "read_bps_device", "io_service_bytes", "Read ", "rbps=", "rbytes="},
    {LIMIT_READS, false, "read_iops_device", "io_serviced", "Read ", "riops=", "rios="},
    {LIMIT_WRITES, true, "write_bps_device", "io_service_bytes", "Write ", "wbps=", "wbytes="},
    {LIMIT_WRITES, false, "write_iops_device", "io_serviced", "Write ", "wiops=", "wios="},
};

LimitGauge *limit_gauge_new(const char *folder, bool is_v1)
{
    LimitGauge *gauge = g_new(LimitGauge, 1);
    *gauge = (LimitGauge){.folder = g_strdup(folder),
                          .is_v1 = is_v1,
                          .counters = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return gauge;
}

void limit_gauge_free(LimitGauge *gauge)
{
    for (LimitKind kind = 0; kind < LIMIT_KIND_COUNT; kind++)
        g_free(gauge->states[kind].limit);
    g_hash_table_unref(gauge->counters);
    g_free(gauge->folder);
    g_free(gauge);
}

/* Empty if it cannot be read. */
static char *read_file(const LimitGauge *gauge, const char *prefix, const char *name)
{
    return fd_read_file(NULL, "%s/%s%s", gauge->folder, prefix, name) ?: g_strdup("");
}

/* 0 for "max" too. */
static uint64_t read_number(const LimitGauge *gauge, const char *name)
{
    g_autofree char *text = read_file(gauge, "", name);
    return g_ascii_strtoull(text, NULL, 10);
}

static uint64_t field(const char *text, const char *key)
{
    uint64_t value;
    return proc_parse_field(text, key, 10, &value) ? value : 0;
}

/* Since it was last given. 0 the first time. */
static uint64_t growth(LimitGauge *gauge, const char *counter, uint64_t value)
{
    const uint64_t *last = g_hash_table_lookup(gauge->counters, counter);
    uint64_t grown = last && value > *last ? value - *last : 0;
    uint64_t *kept = g_new(uint64_t, 1);
    *kept = value;
    g_hash_table_insert(gauge->counters, g_strdup(counter), kept);
    return grown;
}

char *limit_gauge_full_memory(const LimitGauge *gauge)
{
    static const char *const v1_files[] = {"memory.limit_in_bytes", NULL};
    static const char *const v2_files[] = {"memory.high", "memory.max", NULL};
    uint64_t used = read_number(gauge, gauge->is_v1 ? "memory.usage_in_bytes" : "memory.current");
    const char *lowest_file = NULL;
    uint64_t lowest = UINT64_MAX;
    for (const char *const *file = gauge->is_v1 ? v1_files : v2_files; used && *file; file++) {
        uint64_t limit = read_number(gauge, *file);
        if (limit && limit < lowest) {
            lowest = limit;
            lowest_file = *file;
        }
    }
    if (!lowest_file || (double)used < FULL_SHARE * (double)lowest)
        return NULL;
    g_autofree char *size = g_format_size_full(lowest, G_FORMAT_SIZE_IEC_UNITS);
    return g_strdup_printf("%s is %s", lowest_file, size);
}

static uint64_t count_limit_hits(const LimitGauge *gauge)
{
    if (gauge->is_v1)
        return read_number(gauge, "memory.failcnt");
    g_autofree char *events = read_file(gauge, "", "memory.events");
    return field(events, "high") + field(events, "max");
}

/* Whatever reads files fills its limit with cache and hits it for ever, at no cost. Only refaults hurt. */
static char *read_memory(LimitGauge *gauge)
{
    g_autofree char *limit = limit_gauge_full_memory(gauge);
    if (!limit) {
        g_hash_table_remove(gauge->counters, "hits");
        return NULL;
    }
    g_autofree char *stat = read_file(gauge, "", "memory.stat");
    uint64_t hits = growth(gauge, "hits", count_limit_hits(gauge));
    uint64_t evictions = growth(gauge, "evictions", field(stat, gauge->is_v1 ? "total_pgpgout" : "pgsteal"));
    uint64_t refaults =
        growth(gauge, "refaults",
               gauge->is_v1 ? field(stat, "total_workingset_refault_file") +
                                  field(stat, "total_workingset_refault_anon")
                            : field(stat, "workingset_refault_file") +
                                  field(stat, "workingset_refault_anon") + field(stat, "workingset_refault"));
    return hits && refaults >= MAX(evictions / 2, LEAST_REFAULTS) ? g_steal_pointer(&limit) : NULL;
}

/* In lines such as "8:0 rbps=1048576 wbps=max" or "8:0 Read 4096". `device` ends in its space. */
static uint64_t device_number(const char *text, const char *device, const char *key)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        const char *found = g_str_has_prefix(*line, device) ? strstr(*line + strlen(device), key) : NULL;
        if (found)
            return g_ascii_strtoull(found + strlen(key), NULL, 10);
    }
    return 0;
}

static char *describe_io_limit(const LimitGauge *gauge, const IoLimitFiles *files, const char *device,
                               uint64_t limit)
{
    g_autofree char *amount = files->counts_bytes ? g_format_size_full(limit, G_FORMAT_SIZE_IEC_UNITS)
                                                  : g_strdup_printf("%" G_GUINT64_FORMAT " requests", limit);
    return g_strdup_printf(
        "%s%s lets it %s %s a second on device %.*s", gauge->is_v1 ? "blkio.throttle." : "io.max",
        gauge->is_v1 ? files->v1_limit_file : "", files->kind == LIMIT_READS ? "read" : "write", amount,
        (int)strlen(device) - 1, device);
}

/* One large request can use up the limit for longer than from one reading to the next. A hit outlasts the
 * next reading, which may fall just short by chance. */
static void note_hit(LimitState *state, char *limit, uint64_t lasts_ns, uint64_t now_ns)
{
    g_free(state->limit);
    state->limit = limit;
    state->hit_until_ns =
        MAX(state->hit_until_ns, now_ns + MIN(2 * MAX(lasts_ns, READ_INTERVAL_NS), LONGEST_HIT_NS));
}

static void read_io(LimitGauge *gauge, const IoLimitFiles *files, uint64_t now_ns)
{
    LimitState *state = &gauge->states[files->kind];
    const char *prefix = gauge->is_v1 ? "blkio.throttle." : "io.";
    g_autofree char *limits = read_file(gauge, prefix, gauge->is_v1 ? files->v1_limit_file : "max");
    g_auto(GStrv) lines = g_strsplit(limits, "\n", -1);
    for (char **line = lines; *line && strchr(*line, ' '); line++) {
        g_autofree char *device = g_strndup(*line, strcspn(*line, " ") + 1);
        uint64_t limit = device_number(*line, device, gauge->is_v1 ? "" : files->v2_limit);
        if (!limit)
            continue;
        g_autofree char *counters = read_file(gauge, prefix, gauge->is_v1 ? files->v1_counter_file : "stat");
        g_autofree char *name = g_strconcat(device, files->v2_counter, NULL);
        uint64_t moved =
            growth(gauge, name,
                   device_number(counters, device, gauge->is_v1 ? files->v1_counter : files->v2_counter));
        double needed_ns = (double)moved / (double)limit * NS_PER_S;
        if (needed_ns >= FULL_SHARE * (double)(now_ns - state->read_ns))
            note_hit(state, describe_io_limit(gauge, files, device, limit),
                     (uint64_t)MIN(needed_ns, LONGEST_HIT_NS), now_ns);
    }
}

const char *limit_gauge_read(LimitGauge *gauge, LimitKind kind, uint64_t now_ns)
{
    LimitState *state = &gauge->states[kind];
    if (now_ns >= state->read_ns + READ_INTERVAL_NS) {
        char *memory_limit = kind == LIMIT_MEMORY ? read_memory(gauge) : NULL;
        if (memory_limit)
            note_hit(state, memory_limit, 0, now_ns);
        for (size_t i = 0; i < G_N_ELEMENTS(io_limits); i++)
            if (io_limits[i].kind == kind)
                read_io(gauge, &io_limits[i], now_ns);
        state->read_ns = now_ns;
    }
    return now_ns < state->hit_until_ns ? state->limit : NULL;
}
