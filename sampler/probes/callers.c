#include "sampler/probes/callers.h"

#include "base/clock.h"
#include "proc/listing.h"
#include "sampler/counters/task_history.h"
#include "sampler/probes/caller_names.h"

#include <errno.h>
#include <string.h>

enum {
    STACK_COPY_SIZE = 4096,
    SAMPLE_RING_SIZE = 32 << 20,
    TASK_RING_SIZE = 4 << 20,
    MAX_SAMPLES_AT_ONCE = 4096,
    MAX_CHAINS = 100000,
    /* In a kprobe's record: after the fields that all events have, and the probe's own address. */
    RAW_CALLER_OFFSET = 16,
};

struct Callers {
    RingSet samples;
    RingSet task_records; /* apart, so that a flood of samples loses none of them */
    TaskHistory *history;
    uint32_t code_changes; /* how many records may have changed some process's code */
    KnownWalks *walks;
    GHashTable *counts; /* a Chain to its number of calls */
    CallerNames *names;
    uint64_t start_ns;
    uint64_t stop_ns;
};

static guint chain_hash(const void *key)
{
    const Chain *chain = key;
    uint64_t hash = (uintptr_t)chain->probe;
    for (size_t i = 0; i < chain->kernel_depth; i++)
        hash = hash * 31 + chain->kernel[i];
    for (size_t i = 0; i < chain->user_depth; i++)
        hash = hash * 31 + chain->user[i].address;
    return (guint)(hash ^ hash >> 32);
}

static gboolean chain_equal(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(Chain)) == 0;
}

Callers *callers_new(void)
{
    Callers *callers = g_new0(Callers, 1);
    callers->history = task_history_new(false);
    callers->walks = known_walks_new();
    callers->counts = g_hash_table_new_full(chain_hash, chain_equal, g_free, g_free);
    callers->start_ns = callers->stop_ns = G_MAXUINT64;
    if (ring_sets_open(&callers->task_records, 1, TASK_RING_SIZE) &&
        ring_sets_open(&callers->samples, 1, SAMPLE_RING_SIZE))
        return callers;
    int cause = errno;
    callers_free(callers);
    errno = cause;
    return NULL;
}

void callers_free(Callers *callers)
{
    g_clear_pointer(&callers->names, caller_names_free);
    task_history_free(callers->history);
    ring_set_close(&callers->task_records);
    ring_set_close(&callers->samples);
    g_hash_table_unref(callers->counts);
    known_walks_free(callers->walks);
    g_free(callers);
}

static bool has_kernel_callers(const Probe *probe)
{
    return probe->kind == PROBE_KERNEL || probe->kind == PROBE_TRACEPOINT;
}

bool callers_watch_calls(Callers *callers, GArray *events, struct perf_event_attr attributes, pid_t tid,
                         int cpu, const char *filter, Probe *probe)
{
    attributes.sample_period = 1;
    attributes.sample_type = (has_kernel_callers(probe) ? PERF_SAMPLE_CALLCHAIN : 0) |
                             (probe->kind == PROBE_KERNEL ? PERF_SAMPLE_RAW : 0);
    perf_ask_for_user_stack(&attributes, STACK_COPY_SIZE);
    return ring_set_feed(&callers->samples, events, attributes, tid, cpu, filter, probe);
}

bool callers_watch_tasks(Callers *callers, GArray *events, struct perf_event_attr dummy, pid_t tid, int cpu)
{
    perf_ask_for_task_records(&dummy);
    return ring_set_feed(&callers->task_records, events, dummy, tid, cpu, NULL, NULL);
}

static void advance_history(Callers *callers, uint64_t until_ns)
{
    KernelRecord record;
    for (RingRecord raw; ring_set_next(&callers->task_records, until_ns, &raw);) {
        if (!kernel_record_parse(raw, &record))
            continue;
        task_history_follow(callers->history, &record);
        callers->code_changes += record.kind != KERNEL_RECORD_EXIT && record.kind != KERNEL_RECORD_NAME;
    }
}

void callers_learn_code(Callers *callers, const PerfScope *scope)
{
    advance_history(callers, clock_now_ns());
    g_autoptr(GArray) pids = scope_running_processes(scope);
    for (guint i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i), tid = listing_living_thread(pid);
        if (tid)
            task_history_space(callers->history, pid, tid);
    }
    callers_collect(callers);
}

void callers_start(Callers *callers)
{
    callers->start_ns = clock_now_ns();
}

void callers_stop(Callers *callers)
{
    callers->stop_ns = clock_now_ns();
}

static uint64_t take_return_address(Cursor *sample)
{
    uint32_t size = cursor_u32(sample);
    Cursor raw = cursor_over(cursor_take(sample, size), size);
    return !sample->failed && cursor_take(&raw, RAW_CALLER_OFFSET) ? cursor_u64(&raw) : 0;
}

static void take_kernel_callers(Cursor *sample, Chain *chain)
{
    size_t depth;
    const uint64_t *addresses = perf_take_kernel_chain(sample, &depth);
    size_t first = 0;
    if (chain->probe->kind == PROBE_KERNEL) {
        /* A walk by frame pointers skips the caller of a function that has yet to make its frame. */
        chain->kernel[chain->kernel_depth++] = take_return_address(sample);
        first = depth > 1 && addresses[1] == chain->kernel[0] ? 2 : 1;
    }
    for (size_t i = first; i < depth && chain->kernel_depth < G_N_ELEMENTS(chain->kernel); i++)
        chain->kernel[chain->kernel_depth++] = addresses[i];
}

static void count_chain(Callers *callers, const Chain *chain)
{
    uint64_t *count = g_hash_table_lookup(callers->counts, chain);
    if (!count && g_hash_table_size(callers->counts) < MAX_CHAINS)
        g_hash_table_insert(callers->counts, g_memdup2(chain, sizeof *chain), count = g_new0(uint64_t, 1));
    if (count)
        ++*count;
}

static void take_sample(Callers *callers, const Probe *probe, RecordOrigin origin, Cursor sample)
{
    Chain chain = {.probe = probe};
    if (has_kernel_callers(chain.probe))
        take_kernel_callers(&sample, &chain);

    Registers registers;
    StackCopy stack;
    uint64_t version = (uint64_t)callers->code_changes << 32 | (uint32_t)origin.pid;
    AddressSpace *space;
    /* User frames after a kernel stack that was cut would look like its direct callers. */
    if (chain.kernel_depth < G_N_ELEMENTS(chain.kernel) &&
        perf_take_user_stack(&sample, &registers, &stack) &&
        (space = task_history_space(callers->history, origin.pid, origin.tid)))
        chain.user_depth = known_walks_walk(callers->walks, space, version, &registers, &stack, chain.user);
    count_chain(callers, &chain);
}

bool callers_collect(Callers *callers)
{
    uint64_t now_ns = clock_now_ns();
    RingRecord next;
    for (int taken = 0; taken < MAX_SAMPLES_AT_ONCE; taken++) {
        if (!ring_set_next(&callers->samples, callers->stop_ns, &next)) {
            advance_history(callers, MIN(now_ns, callers->stop_ns));
            return false;
        }
        advance_history(callers, next.origin.time_ns);
        if (next.record.type == PERF_RECORD_SAMPLE && next.origin.time_ns >= callers->start_ns)
            take_sample(callers, next.tag, next.origin, next.record.body);
    }
    return true;
}

GPtrArray *callers_of(Callers *callers, const Probe *probe)
{
    if (!callers->names) {
        while (callers_collect(callers)) {
        }
        callers->names = caller_names_new();
    }
    return caller_names_stacks(callers->names, callers->counts, probe);
}
