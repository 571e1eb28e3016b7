#include "sampler/counters/meters.h"

#include "base/kernel_abi.h"
#include "proc/listing.h"
#include "proc/parsers.h"
#include "proc/privileges.h"
#include "sampler/access/diagnosis.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    HARDWARE_RATE_HZ = 499,

    KIB = 1024,
    MIN_RING_SIZE = 64 * KIB,
    MAX_RING_SIZE = 4096 * KIB,
    MAX_TOTAL_SIZE = 64 * 1024 * KIB,
    UNCHARGED_SIZE_PER_CPU = 512 * KIB, /* kernel.perf_event_mlock_kb */
    MIN_STACK_SIZE = 8 * KIB,
    MAX_STACK_SIZE = 32 * KIB,
    SAMPLES_PER_RING = 64,
};

typedef struct {
    pid_t pid;
    pid_t tid;
    uint64_t cpu_ticks;
} MeterCandidate;

static G_GNUC_PRINTF(2, 3) void add_gap(Meters *meters, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(meters->gaps, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static int compare_candidates(const void *left, const void *right)
{
    const MeterCandidate *a = left, *b = right;
    return (a->cpu_ticks < b->cpu_ticks) - (a->cpu_ticks > b->cpu_ticks);
}

/* The busiest first, in case descriptors run out. All are listed before any gets a meter, since a thread
 * that has inherited one would be counted twice. */
static GArray *list_candidates(const GArray *pids)
{
    GArray *candidates = g_array_new(FALSE, FALSE, sizeof(MeterCandidate));
    for (guint i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        g_autoptr(GArray) tids = listing_threads(pid);
        for (guint j = 0; j < tids->len; j++) {
            pid_t tid = g_array_index(tids, pid_t, j);
            ProcStat stat;
            if (proc_read_stat(pid, tid, &stat))
                g_array_append_val(candidates,
                                   ((MeterCandidate){pid, tid, stat.user_ticks + stat.system_ticks}));
        }
    }
    g_array_sort(candidates, compare_candidates);
    return candidates;
}

/* The kernel lowers its limit by itself where interrupts are slow. */
static uint64_t choose_hardware_rate_hz(void)
{
    int limit = kernel_setting("perf_event_max_sample_rate");
    return limit == SETTING_ABSENT ? HARDWARE_RATE_HZ : CLAMP(limit, 1, HARDWARE_RATE_HZ);
}

static bool kernel_tells_losses(const CounterKind *kind)
{
    struct perf_event_attr attributes = counter_kind_attributes(kind, false);
    attributes.read_format = PERF_FORMAT_LOST;
    return perf_try(attributes, THIS_THREAD) == 0;
}

/* Half of what this user may lock is left for the tick's own perf events. */
static size_t choose_ring_size(void)
{
    size_t cpus = (size_t)sysconf(_SC_NPROCESSORS_CONF);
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

static void ask_for_samples(struct perf_event_attr *attributes, const Meters *meters, Tier tier)
{
    attributes->sample_type = PERF_SAMPLE_CALLCHAIN;
    attributes->sample_period = tier == TIER_FINE ? 1 : FIRST_PERIOD;
    if (attributes->type == PERF_TYPE_HARDWARE) {
        attributes->sample_type |= PERF_SAMPLE_PERIOD; /* it would make a software event ignore its period */
        attributes->freq = true;
        attributes->sample_freq = meters->hardware_rate_hz;
    }
    perf_ask_for_user_stack(attributes, meters->stack_size);
    attributes->exclude_callchain_kernel = !meters->sees_kernel;
    attributes->read_format = meters->tells_losses ? PERF_FORMAT_LOST : 0;
}

static struct perf_event_attr describe_event(const Meters *meters, const Meter *meter, Tier tier)
{
    const MeterOptions *options = &meters->options;
    struct perf_event_attr attributes =
        counter_kind_attributes(options->choice.kinds[meter->kind], meters->sees_kernel);
    perf_inherit(&attributes, options->follow_children, options->starts_at_exec);
    if (tier == TIER_TOTAL)
        attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    else
        ask_for_samples(&attributes, meters, tier);
    if (tier == TIER_COARSE && meter->kind == 0)
        perf_ask_for_task_records(&attributes);
    return attributes;
}

static bool has_room_for(const Meters *meters, guint descriptors)
{
    return meters->descriptors + descriptors <= meters->options.max_descriptors;
}

static void clear_meter(void *data)
{
    for (Tier tier = 0; tier < TIER_COUNT; tier++)
        g_array_unref(((Meter *)data)->fds[tier]);
    periods_clear(&((Meter *)data)->periods);
}

/* Returns 0 or an errno. */
static int add_meter(Meters *meters, const MeterCandidate *thread, guint kind)
{
    Meter meter = {.pid = thread->pid, .tid = thread->tid, .kind = kind};
    if (!has_room_for(meters, 1))
        return EMFILE;
    Fd fd = perf_open(describe_event(meters, &meter, TIER_TOTAL), meter.tid, ANY_CPU);
    if (fd < 0)
        return errno;
    meter.periods = periods_init();
    for (Tier tier = 0; tier < TIER_COUNT; tier++)
        meter.fds[tier] = perf_events_new();
    g_array_append_val(meter.fds[TIER_TOTAL], fd);
    g_array_append_val(meters->meters, meter);
    meters->descriptors++;
    return 0;
}

static char *explain_refusal(const Meters *meters, pid_t pid, int error_number)
{
    if (error_number == EMFILE)
        return g_strdup("there are too many threads; raise `ulimit -n`");
    if (error_number == EINVAL && !meters->options.follow_children)
        return g_strdup("before Linux 5.13 perf cannot leave children out; drop --no-children");
    return error_number == EACCES ? diagnose_access(pid, error_number) : diagnose_perf(error_number);
}

static void open_totals(Meters *meters, const GArray *candidates)
{
    g_autofree char *reason = NULL;
    guint refused = 0;
    for (guint i = 0; i < candidates->len; i++) {
        const MeterCandidate *thread = &g_array_index(candidates, MeterCandidate, i);
        int error_number = 0;
        for (guint kind = 0; kind < meters->options.choice.count && !error_number; kind++)
            error_number = add_meter(meters, thread, kind);
        if (error_number && error_number != ESRCH && refused++ == 0)
            reason = explain_refusal(meters, thread->pid, error_number);
    }
    if (refused)
        add_gap(meters, "The events of %u of %u threads are not counted: %s.", refused, candidates->len,
                reason);
}

/* Returns an errno if every CPU refuses. Some may, being of a type that lacks the counter. */
static int open_tier(Meters *meters, guint index, Tier tier)
{
    Meter *meter = meters_at(meters, index);
    RingSet *rings = &meters->rings[tier];
    for (guint i = 0; i < rings->count; i++)
        meters->descriptors +=
            ring_set_feed(rings, meter->fds[tier], describe_event(meters, meter, tier), meter->tid,
                          rings->rings[i].cpu, NULL, GUINT_TO_POINTER(index + 1));
    return meter->fds[tier]->len || !rings->count ? 0 : errno;
}

static bool is_software(const Meters *meters, guint index)
{
    return !meters->options.choice.kinds[meters_at(meters, index)->kind]->is_hardware;
}

static int open_coarse_tier(Meters *meters, guint index)
{
    Meter *meter = meters_at(meters, index);
    guint cpus = meters_cpu_count(meters);
    if (is_software(meters, index) && cpus && has_room_for(meters, cpus + 1))
        meters->descriptors += periods_anchor(&meter->periods, meter->tid, &meters->rings[TIER_COARSE]);
    return open_tier(meters, index, TIER_COARSE);
}

static void open_samplers(Meters *meters)
{
    guint count = meters->meters->len, sampled = 0;
    int refusal = 0;
    for (; sampled < count && has_room_for(meters, meters_cpu_count(meters)); sampled++) {
        int error_number = open_coarse_tier(meters, sampled);
        refusal = error_number && error_number != ESRCH ? error_number : refusal;
    }
    if (refusal)
        add_gap(meters, "Some events are counted but have no stacks: the kernel will not sample them (%s).",
                g_strerror(refusal));
    if (sampled < count)
        add_gap(meters,
                "The events of the least busy threads have no stacks: that takes %u descriptors more; raise "
                "`ulimit -n`.",
                (count - sampled) * meters_cpu_count(meters));
    for (guint i = 0; i < sampled && has_room_for(meters, meters_cpu_count(meters)); i++)
        if (is_software(meters, i))
            open_tier(meters, i, TIER_FINE);
}

Meters *meters_open(const MeterOptions *options, const GArray *pids)
{
    Meters *meters = g_new(Meters, 1);
    *meters = (Meters){
        .options = *options,
        .sees_kernel = counters_see_kernel(),
        .tells_losses = kernel_tells_losses(options->choice.kinds[0]),
        .hardware_rate_hz = choose_hardware_rate_hz(),
        .meters = g_array_new(FALSE, FALSE, sizeof(Meter)),
        .gaps = g_ptr_array_new_with_free_func(g_free),
    };
    g_array_set_clear_func(meters->meters, clear_meter);
    if (!ring_sets_open(&meters->rings[TIER_COARSE], TIER_COUNT - TIER_COARSE, choose_ring_size()))
        add_gap(meters,
                "Events are counted but have no stacks: perf has no room for samples; raise `ulimit -l`.");
    meters->descriptors = 2 * (long)meters_cpu_count(meters);
    meters->stack_size =
        CLAMP(meters->rings[TIER_COARSE].size / SAMPLES_PER_RING, MIN_STACK_SIZE, MAX_STACK_SIZE);
    g_autoptr(GArray) candidates = list_candidates(pids);
    open_totals(meters, candidates);
    open_samplers(meters);
    return meters;
}

void meters_free(Meters *meters)
{
    g_array_unref(meters->meters);
    for (Tier tier = 0; tier < TIER_COUNT; tier++)
        ring_set_close(&meters->rings[tier]);
    g_ptr_array_unref(meters->gaps);
    g_free(meters);
}

void meters_switch(Meters *meters, guint kind, Tier tier, bool on)
{
    for (guint i = 0; i < meters->meters->len; i++) {
        const Meter *meter = meters_at(meters, i);
        for (guint j = 0; meter->kind == kind && j < meter->fds[tier]->len; j++)
            ioctl(g_array_index(meter->fds[tier], Fd, j), on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
                  0);
    }
}

uint64_t meter_read_losses(const Meter *meter)
{
    uint64_t sum = 0;
    for (guint i = 0; i < meter->fds[TIER_COARSE]->len; i++) {
        struct {
            uint64_t count, lost;
        } values;
        if (read(g_array_index(meter->fds[TIER_COARSE], Fd, i), &values, sizeof values) == sizeof values)
            sum += values.lost;
    }
    return sum;
}

void meter_read(Meter *meter)
{
    MeterReading reading;
    if (read(g_array_index(meter->fds[TIER_TOTAL], Fd, 0), &reading, sizeof reading) != sizeof reading)
        return;
    /* The sum over threads is not atomic, so it can dip while one of them exits. */
    if (reading.count >= meter->reading.count && reading.enabled_ns >= meter->reading.enabled_ns &&
        reading.counted_ns >= meter->reading.counted_ns)
        meter->reading = reading;
}
