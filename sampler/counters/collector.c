#include "sampler/counters/collector.h"

#include "base/clock.h"
#include "base/own_thread.h"
#include "base/sched_attr.h"

#include <poll.h>
#include <sys/eventfd.h>

enum {
    READING_INTERVAL_MS = 200,

    /* Each of these is for one kind of event, between two readings. */
    MAX_FINE_SAMPLES = 1000,
    CALM_EVENTS = 400, /* with fewer, the fine tier is switched on again */
    PLENTY_OF_COARSE_SAMPLES = 256,

    /* After so many of a meter's coarse samples, half as many are kept, at twice the weight. */
    SAMPLES_PER_HALVING = 64,
    SAMPLES_PER_HALVING_IN_PLENTY = 4,

    MAX_QUEUED_SAMPLES = 8 * 1024,
    SAMPLE_RESERVE = 2048, /* what a sample takes beside its stack: the registers and the kernel's frames */
};

typedef struct {
    uint64_t from_ns;
    uint64_t until_ns; /* UINT64_MAX while it lasts */
} Outage;

typedef struct {
    Outage switched_off; /* the fine tier's latest */
    guint fine_samples;
    guint coarse_samples;
} Pace;

/* One meter's, since the last reading. */
typedef struct {
    guint halvings;
    guint kept; /* since the last halving */
    guint to_skip;
} Thinning;

struct Collector {
    Meters *meters;
    OwnThread thread;
    Fd finish_signal;
    GAsyncQueue *records;

    GMutex lock; /* of the rest */
    bool is_paused;
    bool is_finished;
    bool coarse_ring_has_filled;
    uint64_t told_losses;
    Pace paces[COUNTER_KIND_COUNT];
    Outage *overflows;   /* the latest of each CPU's fine ring */
    GPtrArray *waiting;  /* records that may still have others come before them */
    Thinning *thinnings; /* by meter */
};

typedef struct {
    Collector *collector;
    Outage *overflow;
    uint64_t latest_ns;
} Drain;

static bool outage_covers(Outage outage, uint64_t time_ns)
{
    return time_ns > outage.from_ns && time_ns < outage.until_ns;
}

static bool fine_tier_is_off(const Pace *pace)
{
    return pace->switched_off.until_ns == UINT64_MAX;
}

static void keep(Collector *collector, KernelRecord record)
{
    g_ptr_array_add(collector->waiting, g_memdup2(&record, sizeof record));
}

static void keep_sample(Collector *collector, RecordOrigin origin, guint meter, Claim claim, Cursor *body)
{
    /* Behind a sink that is stuck, only the weight is kept. */
    if (g_async_queue_length(collector->records) > MAX_QUEUED_SAMPLES)
        *body = cursor_over(NULL, 0);
    keep(collector, kernel_record_of_sample(origin, meter, claim, body));
}

static void visit_fine_record(PerfRecord record, void *context)
{
    Drain *drain = context;
    Collector *collector = drain->collector;
    RingRecord raw = ring_set_identify(&collector->meters->rings[TIER_FINE], record);
    if (record.type != PERF_RECORD_SAMPLE || !raw.tag)
        return;
    guint index = GPOINTER_TO_UINT(raw.tag) - 1;
    drain->latest_ns = raw.origin.time_ns;
    Pace *pace = &collector->paces[meters_at(collector->meters, index)->kind];
    pace->fine_samples++;
    if (!outage_covers(pace->switched_off, raw.origin.time_ns))
        keep_sample(collector, raw.origin, index, (Claim){1, .is_exact = true}, &raw.record.body);
}

/* How many samples the next one stands for; 0 to skip it. */
static guint thin_out(Thinning *thinning, Pace *pace)
{
    if (thinning->to_skip) {
        thinning->to_skip--;
        return 0;
    }
    bool has_plenty = pace->coarse_samples++ >= PLENTY_OF_COARSE_SAMPLES;
    if (thinning->kept++ >= (has_plenty ? SAMPLES_PER_HALVING_IN_PLENTY : SAMPLES_PER_HALVING))
        *thinning = (Thinning){.halvings = thinning->halvings + 1, .kept = 1};
    thinning->to_skip = (1U << thinning->halvings) - 1;
    return thinning->to_skip + 1;
}

/* A coarse sample counts only where the fine tier has not seen the same event. */
static void take_coarse_sample(Drain *drain, RecordOrigin origin, guint index, Cursor *body)
{
    Collector *collector = drain->collector;
    Meter *meter = meters_at(collector->meters, index);
    Pace *pace = &collector->paces[meter->kind];
    if (meter->fds[TIER_FINE]->len && !outage_covers(pace->switched_off, origin.time_ns) &&
        !outage_covers(*drain->overflow, origin.time_ns))
        return;
    bool is_hardware = collector->meters->options.choice.kinds[meter->kind]->is_hardware;
    uint64_t period = is_hardware ? cursor_u64(body) : periods_note_sample(&meter->periods, origin);
    guint weight = thin_out(&collector->thinnings[index], pace);
    if (weight)
        keep_sample(collector, origin, index, (Claim){.events = period * weight}, body);
}

static void visit_coarse_record(PerfRecord record, void *context)
{
    Drain *drain = context;
    RingRecord raw = ring_set_identify(&drain->collector->meters->rings[TIER_COARSE], record);
    if (!raw.tag)
        return;
    guint index = GPOINTER_TO_UINT(raw.tag) - 1;
    KernelRecord parsed;
    if (record.type == PERF_RECORD_SAMPLE) {
        take_coarse_sample(drain, raw.origin, index, &raw.record.body);
    } else if (kernel_record_parse(raw, &parsed)) {
        if (parsed.kind == KERNEL_RECORD_GAP) {
            parsed.gap.meter = index;
            drain->collector->told_losses += parsed.gap.lost;
        }
        keep(drain->collector, parsed);
    }
}

static int compare_times(const void *left, const void *right)
{
    const KernelRecord *a = *(KernelRecord **)left, *b = *(KernelRecord **)right;
    return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

/* Records from after this call began are held back: a ring that was drained first may yet get older ones. */
static void drain_rings(Collector *collector)
{
    uint64_t horizon_ns = clock_now_ns();
    const Meters *meters = collector->meters;
    size_t sample_size = meters->stack_size + SAMPLE_RESERVE;
    for (guint i = 0; i < meters_cpu_count(meters); i++) {
        Drain drain = {.collector = collector, .overflow = &collector->overflows[i]};
        if (perf_ring_drain(meters->rings[TIER_FINE].rings[i].ring, visit_fine_record, &drain) < sample_size)
            *drain.overflow = (Outage){drain.latest_ns, clock_now_ns()};
        if (perf_ring_drain(meters->rings[TIER_COARSE].rings[i].ring, visit_coarse_record, &drain) <
            sample_size)
            collector->coarse_ring_has_filled = true;
    }
    GPtrArray *waiting = collector->waiting;
    g_ptr_array_sort(waiting, compare_times);
    guint ready = 0;
    for (; ready < waiting->len && ((const KernelRecord *)waiting->pdata[ready])->time_ns <= horizon_ns;
         ready++)
        g_async_queue_push(collector->records, waiting->pdata[ready]);
    g_ptr_array_remove_range(waiting, 0, ready);
}

static void throttle_fine_tier(Collector *collector)
{
    for (guint kind = 0; kind < collector->meters->options.choice.count; kind++) {
        Pace *pace = &collector->paces[kind];
        if (pace->fine_samples <= MAX_FINE_SAMPLES || fine_tier_is_off(pace))
            continue;
        pace->switched_off = (Outage){clock_now_ns(), UINT64_MAX};
        meters_switch(collector->meters, kind, TIER_FINE, false);
    }
}

static void vary_periods(const Meters *meters)
{
    for (guint i = 0; i < meters->meters->len; i++)
        periods_vary(&meters_at(meters, i)->periods, meters_at(meters, i)->fds[TIER_COARSE]);
}

static void renew_pace(Collector *collector, guint kind, uint64_t events)
{
    Pace *pace = &collector->paces[kind];
    pace->fine_samples = pace->coarse_samples = 0;
    if (fine_tier_is_off(pace) && events < CALM_EVENTS && !collector->is_paused) {
        meters_switch(collector->meters, kind, TIER_FINE, true);
        pace->switched_off.until_ns = clock_now_ns();
    }
}

static void read_totals(Collector *collector, bool is_last)
{
    Meters *meters = collector->meters;
    uint64_t events[COUNTER_KIND_COUNT] = {0};
    KernelRecord record = {
        .kind = KERNEL_RECORD_READINGS,
        .readings = {g_array_sized_new(FALSE, FALSE, sizeof(MeterReading), meters->meters->len), is_last}};
    for (guint i = 0; i < meters->meters->len; i++) {
        Meter *meter = meters_at(meters, i);
        uint64_t before = meter->reading.count;
        meter_read(meter);
        collector->thinnings[i] = (Thinning){0};
        events[meter->kind] += meter->reading.count - before;
        g_array_append_val(record.readings.meters, meter->reading);
    }
    record.time_ns = clock_now_ns();
    keep(collector, record);
    for (guint kind = 0; kind < meters->options.choice.count; kind++)
        renew_pace(collector, kind, events[kind]);
}

static void switch_tier(Collector *collector, Tier tier, bool on)
{
    for (guint kind = 0; kind < collector->meters->options.choice.count; kind++)
        if (tier != TIER_FINE || !fine_tier_is_off(&collector->paces[kind]))
            meters_switch(collector->meters, kind, tier, on);
}

/* The totals are enabled first and disabled last, so that no sample claims an event that was not counted. */
static void switch_all(Collector *collector, bool on)
{
    for (Tier step = 0; step < TIER_COUNT; step++)
        switch_tier(collector, on ? step : TIER_COUNT - 1 - step, on);
}

static GArray *list_polls(const Collector *collector)
{
    GArray *polls = g_array_new(FALSE, FALSE, sizeof(struct pollfd));
    g_array_append_val(polls, ((struct pollfd){collector->finish_signal, .events = POLLIN}));
    const RingSet *sets = collector->meters->rings;
    for (Tier tier = 0; tier < TIER_COUNT; tier++)
        for (guint i = 0; i < sets[tier].count; i++)
            g_array_append_val(polls, ((struct pollfd){sets[tier].rings[i].owner, .events = POLLIN}));
    return polls;
}

static void collect(void *data)
{
    Collector *collector = data;
    sched_request_promptness();
    g_autoptr(GArray) polls = list_polls(collector);
    const uint64_t interval_ns = READING_INTERVAL_MS * NS_PER_MS;
    for (uint64_t due_ns = clock_now_ns() + interval_ns;;) {
        uint64_t now_ns = clock_now_ns();
        struct timespec timeout = timespec_from_ns(due_ns - MIN(due_ns, now_ns));
        ppoll((struct pollfd *)polls->data, polls->len, &timeout, NULL);
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&collector->lock);
        if (collector->is_finished) {
            switch_all(collector, false);
            return;
        }
        if (clock_now_ns() >= due_ns) {
            read_totals(collector, false);
            due_ns = clock_now_ns() + interval_ns;
        }
        drain_rings(collector);
        throttle_fine_tier(collector);
        vary_periods(collector->meters);
    }
}

Collector *collector_start(Meters *meters)
{
    Collector *collector = g_new(Collector, 1);
    *collector = (Collector){
        .meters = meters,
        .finish_signal = eventfd(0, EFD_CLOEXEC),
        .records = g_async_queue_new_full((GDestroyNotify)kernel_record_free),
        .overflows = g_new0(Outage, meters_cpu_count(meters)),
        .waiting = g_ptr_array_new(),
        .thinnings = g_new0(Thinning, meters->meters->len),
    };
    g_mutex_init(&collector->lock);
    if (!meters->options.starts_at_exec)
        switch_all(collector, true);
    collector->thread = (OwnThread){.name = "counters", .run = collect, .data = collector};
    own_thread_start(&collector->thread);
    return collector;
}

void collector_pause(Collector *collector, bool is_paused)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&collector->lock);
    collector->is_paused = is_paused;
    switch_all(collector, !is_paused);
    /* Disabled events wrote no records of forks and mappings. */
    KernelRecord gap = {.kind = KERNEL_RECORD_GAP, .time_ns = clock_now_ns()};
    if (!is_paused)
        keep(collector, gap);
}

/* PERF_RECORD_LOST is written only before a ring's next record, which may never come. */
static void add_untold_losses(Collector *collector)
{
    KernelRecord gap = {.kind = KERNEL_RECORD_GAP, .time_ns = clock_now_ns()};
    uint64_t sum = 0, most = 0;
    for (guint i = 0; i < collector->meters->meters->len; i++) {
        uint64_t lost = meter_read_losses(meters_at(collector->meters, i));
        gap.gap.meter = lost > most ? i : gap.gap.meter;
        most = MAX(most, lost);
        sum += lost;
    }
    gap.gap.lost = sum - MIN(sum, collector->told_losses);
    if (gap.gap.lost)
        keep(collector, gap);
}

void collector_finish(Collector *collector)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&collector->lock);
    if (collector->is_finished)
        return;
    collector->is_finished = collector->is_paused = true;
    drain_rings(collector);
    if (collector->coarse_ring_has_filled)
        add_untold_losses(collector);
    read_totals(collector, true);
    drain_rings(collector);
    eventfd_write(collector->finish_signal, 1);
}

void collector_free(Collector *collector)
{
    collector_finish(collector);
    own_thread_join(&collector->thread);
    g_ptr_array_set_free_func(collector->waiting, (GDestroyNotify)kernel_record_free);
    g_ptr_array_unref(collector->waiting);
    g_async_queue_unref(collector->records);
    g_free(collector->thinnings);
    g_free(collector->overflows);
    g_mutex_clear(&collector->lock);
    fd_close(&collector->finish_signal);
    g_free(collector);
}

KernelRecord *collector_take(Collector *collector)
{
    return g_async_queue_try_pop(collector->records);
}
