#include "sampler/counters/counting.h"

#include "sampler/counters/task_history.h"

/* A sample that waits for the next reading of its meter's total, of which it gets a share. */
typedef struct {
    Task *task;
    Observation *observation;
    uint64_t time_ns;
    Claim claim;
} Claimant;

/* One meter's. */
typedef struct {
    Balance balance;
    MeterReading reported; /* in COVERAGE */
    GArray *claimants;
    Task *first_task;
} MeterAccount;

struct Counting {
    Contributor contributor;
    Meters *meters;
    Collector *collector;
    uint64_t origin_ns;

    /* The naming thread's. */
    TaskHistory *history;
    MeterAccount *accounts; /* by meter */
    Backtrace *trace;
    unsigned epoch;
    unsigned defined_epoch; /* of the counters' ids */
    uint32_t lost_samples[COUNTER_KIND_COUNT];

    /* The [unknown] threads that get the counted events for which there is no sample. */
    GHashTable *stand_ins; /* by PID, a Task for each process that has started a thread */
    Task *anyone;          /* NULL until a process has been started */
};

static void clear_claimant(void *data)
{
    Claimant *claimant = data;
    task_release(claimant->task);
    observation_free(claimant->observation);
}

static Observation *observe(Counting *counting, KernelRecord *record)
{
    SampleRecord *sample = &record->sample;
    Observation *observation = g_new0(Observation, 1);
    observation->kernel_addresses = g_steal_pointer(&sample->kernel_addresses);
    if (sample->stack) {
        StackCopy copy = {.start = registers_sp(&sample->registers)};
        copy.bytes = g_bytes_get_data(sample->stack, &copy.size);
        Backtrace *trace = counting->trace;
        backtrace_walk(trace, task_history_space(counting->history, record->pid, record->tid),
                       &sample->registers, &copy);
        observation->stack = call_stack_new(trace->frames, trace->count, trace->end);
    }
    return observation;
}

static void add_sample(Counting *counting, KernelRecord *record)
{
    SampleRecord *sample = &record->sample;
    Claimant claimant = {task_history_task(counting->history, record->pid, record->tid),
                         .time_ns = record->time_ns, .claim = sample->claim};
    claimant.observation = observe(counting, record);
    if (sample->is_lost)
        counting->lost_samples[meters_at(counting->meters, sample->meter)->kind]++;
    g_array_append_val(counting->accounts[sample->meter].claimants, claimant);
}

static void note_birth(Counting *counting, const KernelRecord *record)
{
    gpointer pid = GINT_TO_POINTER(record->pid);
    if (record->pid != record->parent.pid && !counting->anyone) {
        counting->anyone = task_new_unknown(NULL);
    } else if (!counting->anyone && !g_hash_table_contains(counting->stand_ins, pid)) {
        Task *parent = task_history_task(counting->history, record->pid, record->parent.tid);
        g_hash_table_insert(counting->stand_ins, pid, task_new_unknown(parent));
        task_release(parent);
    }
}

/* A meter's total includes all that its thread has started, so the thread is named only if there is none. */
static Task *owner_of_rest(const Counting *counting, guint index)
{
    gpointer pid = GINT_TO_POINTER(meters_at(counting->meters, index)->pid);
    return counting->anyone ?: g_hash_table_lookup(counting->stand_ins, pid) ?: counting->accounts[index].first_task;
}

static uint64_t since_origin(const Counting *counting, uint64_t time_ns)
{
    return time_ns - MIN(time_ns, counting->origin_ns);
}

static void send_count(const Counting *counting, const Naming *naming, guint index, const Claimant *claimant)
{
    CountEvent count = {
        .counter = meters_at(counting->meters, index)->kind + 1,
        .thread = task_id(claimant->task, naming->thread_ids, counting->epoch),
        .count = claimant->claim.events,
        .time_ns = since_origin(counting, claimant->time_ns),
    };
    if (claimant->observation) {
        namer_name_stacks(naming->namer, claimant->observation);
        count.stack = claimant->observation->sample.stack;
        count.kernel_stack = claimant->observation->sample.kernel_stack;
    }
    intern_send(naming->interner, &(Event){.type = EVENT_COUNT, .count = count});
}

static void settle(Counting *counting, const Naming *naming, guint index, const KernelRecord *readings)
{
    MeterAccount *account = &counting->accounts[index];
    GArray *claimants = account->claimants;
    g_autofree Claim *shares = g_new(Claim, claimants->len);
    for (guint i = 0; i < claimants->len; i++)
        shares[i] = g_array_index(claimants, Claimant, i).claim;
    uint64_t rest = balance_settle(&account->balance, shares, claimants->len, readings->readings.is_last);

    /* An exact claim that got nothing is newer than this reading. It and all after it wait for the next. */
    guint settled = 0;
    for (; settled < claimants->len && (shares[settled].events || !shares[settled].is_exact); settled++) {
        Claimant *claimant = &g_array_index(claimants, Claimant, settled);
        claimant->claim = shares[settled];
        if (claimant->claim.events)
            send_count(counting, naming, index, claimant);
    }
    g_array_remove_range(claimants, 0, settled);
    if (rest)
        send_count(
            counting, naming, index,
            &(Claimant){owner_of_rest(counting, index), .time_ns = readings->time_ns, .claim.events = rest});
}

static void add_readings(Counting *counting, const Naming *naming, const KernelRecord *record)
{
    const CounterChoice *choice = &counting->meters->options.choice;
    CoverageEvent coverage[COUNTER_KIND_COUNT] = {0};
    for (guint i = 0; i < record->readings.meters->len; i++) {
        MeterAccount *account = &counting->accounts[i];
        MeterReading reading = g_array_index(record->readings.meters, MeterReading, i);
        guint kind = meters_at(counting->meters, i)->kind;
        if (!choice->kinds[kind]->is_hardware)
            reading.counted_ns = reading.enabled_ns;
        coverage[kind].enabled_ns += reading.enabled_ns - account->reported.enabled_ns;
        coverage[kind].counted_ns += reading.counted_ns - account->reported.counted_ns;
        account->reported = reading;
        /* The period of a hardware sample leaves out what passed before its interrupt came. */
        account->balance.trusts_samples = choice->kinds[kind]->is_hardware && !counting->lost_samples[kind];
        balance_add_reading(&account->balance, reading);
    }
    for (guint kind = 0; kind < choice->count; kind++) {
        coverage[kind].counter = kind + 1;
        coverage[kind].time_ns = since_origin(counting, record->time_ns);
        coverage[kind].lost_samples = counting->lost_samples[kind];
        counting->lost_samples[kind] = 0;
        intern_send(naming->interner, &(Event){.type = EVENT_COVERAGE, .coverage = coverage[kind]});
    }
    for (guint i = 0; i < record->readings.meters->len; i++)
        settle(counting, naming, i, record);
}

static void define_counters(Counting *counting, Interner *interner)
{
    const CounterChoice *choice = &counting->meters->options.choice;
    for (guint kind = 0; kind < choice->count; kind++) {
        CounterEvent counter = {kind + 1, choice->kinds[kind]->name,
                                counting->meters->sees_kernel ? 0 : COUNTER_USER_ONLY};
        intern_send(interner, &(Event){.type = EVENT_COUNTER, .counter = counter});
    }
    counting->defined_epoch = counting->epoch;
}

/* A meter that starts at an exec has not counted the program that it was opened on. */
static void follow_exec(Counting *counting, const KernelRecord *record)
{
    for (guint i = 0; i < counting->meters->meters->len; i++) {
        if (meters_at(counting->meters, i)->tid != record->tid)
            continue;
        task_release(counting->accounts[i].first_task);
        counting->accounts[i].first_task = task_history_task(counting->history, record->pid, record->tid);
    }
}

static void contribute(Contributor *contributor, const Naming *naming)
{
    Counting *counting = (Counting *)contributor;
    if (counting->defined_epoch != counting->epoch)
        define_counters(counting, naming->interner);
    for (KernelRecord *record; (record = collector_take(counting->collector)); kernel_record_free(record)) {
        task_history_follow(counting->history, record);
        if (record->kind == KERNEL_RECORD_SAMPLE)
            add_sample(counting, record);
        else if (record->kind == KERNEL_RECORD_READINGS)
            add_readings(counting, naming, record);
        else if (record->kind == KERNEL_RECORD_BIRTH)
            note_birth(counting, record);
        else if (record->kind == KERNEL_RECORD_EXEC)
            follow_exec(counting, record);
        else if (record->kind == KERNEL_RECORD_GAP && record->gap.lost)
            counting->lost_samples[meters_at(counting->meters, record->gap.meter)->kind] += record->gap.lost;
    }
    task_history_evict_modules(counting->history, naming->namer);
}

static void forget(Contributor *contributor)
{
    ((Counting *)contributor)->epoch++;
}

Counting *counting_start(const MeterOptions *options, const GArray *pids, bool keeps_descriptors)
{
    Counting *counting = g_new(Counting, 1);
    Meters *meters = meters_open(options, pids);
    *counting = (Counting){
        .contributor = {contribute, forget},
        .meters = meters,
        .collector = collector_start(meters),
        .history = task_history_new(keeps_descriptors),
        .accounts = g_new0(MeterAccount, meters->meters->len),
        .trace = g_new(Backtrace, 1),
        .epoch = 1,
        .stand_ins = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)task_release),
    };
    for (guint i = 0; i < meters->meters->len; i++) {
        MeterAccount *account = &counting->accounts[i];
        account->first_task =
            task_history_task(counting->history, meters_at(meters, i)->pid, meters_at(meters, i)->tid);
        account->claimants = g_array_new(FALSE, FALSE, sizeof(Claimant));
        g_array_set_clear_func(account->claimants, clear_claimant);
    }
    return counting;
}

void counting_free(Counting *counting)
{
    collector_free(counting->collector);
    for (guint i = 0; i < counting->meters->meters->len; i++) {
        g_array_unref(counting->accounts[i].claimants);
        task_release(counting->accounts[i].first_task);
    }
    g_clear_pointer(&counting->anyone, task_release);
    g_hash_table_unref(counting->stand_ins);
    task_history_free(counting->history);
    meters_free(counting->meters);
    g_free(counting->accounts);
    g_free(counting->trace);
    g_free(counting);
}

void counting_join(Counting *counting, Queue *queue, uint64_t origin_ns)
{
    counting->origin_ns = origin_ns;
    queue_add_contributor(queue, &counting->contributor);
    const GPtrArray *gaps = counting->meters->gaps;
    for (guint i = 0; i < gaps->len; i++)
        queue_note(queue, gaps->pdata[i], "%s", (const char *)gaps->pdata[i]);
}

long counting_descriptors(const Counting *counting)
{
    return counting->meters->descriptors;
}

Collector *counting_collector(const Counting *counting)
{
    return counting->collector;
}
