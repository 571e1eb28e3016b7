#include "sampler/probes/call_counter.h"

#include "base/error.h"
#include "sampler/access/diagnosis.h"
#include "sampler/perf/attach.h"
#include "sampler/perf/ring_set.h"
#include "sampler/probes/trace_events.h"

#include <errno.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

struct CallCounter {
    Plan *plan;
    TraceEvents *trace_events;
    const PerfScope *scope;
    bool forbids_swaps;
    Callers *callers;   /* or NULL */
    RingSet exit_rings; /* only for an attach; nothing is written there, but perf_has_hung_up needs a ring */

    /* For each thread or CPU, an array of Fd that is empty or holds: a counter for each probe, the events of
     * `callers`, and last the one that feeds `exit_rings`. */
    GPtrArray *lists;
    guint first_in_use; /* the lists before it have lost all their threads */
    uint64_t *baseline; /* what was counted while other lists were still being opened */
};

static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

/* To save work, the kernel swaps the inherited events of two tasks that follow each other on a CPU. But it
 * keeps a uprobe's breakpoint only in the processes that the events were made for, so after one of the two
 * has exited the calls of the other go uncounted. Newer kernels let an inherited event have PERF_SAMPLE_READ,
 * and never swap such a one. */
static struct perf_event_attr never_swapped(struct perf_event_attr attributes)
{
    attributes.inherit = true;
    attributes.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
    return attributes;
}

/* Filters know PIDs as the host does, so in a container only its name can leave wallprof out. */
static char *filter_of(const Probe *probe, const PerfScope *scope)
{
    if (!scope->whole_system)
        return g_strdup(probe->filter);
    char own_name[16] = "";
    prctl(PR_GET_NAME, own_name);
    return g_strdup_printf("%s%sCOMM != \"%s\"", probe->filter ?: "", probe->filter ? " && " : "", own_name);
}

static struct perf_event_attr event_of(const Probe *probe, const PerfScope *scope)
{
    return scope_follow(scope,
                        (struct perf_event_attr){.type = PERF_TYPE_TRACEPOINT, .config = probe->event_id});
}

static bool open_events(CallCounter *counter, GArray *events, pid_t tid, int cpu)
{
    const GPtrArray *probes = counter->plan->probes;
    for (guint i = 0; i < probes->len; i++) {
        const Probe *probe = probes->pdata[i];
        g_autofree char *filter = filter_of(probe, counter->scope);
        struct perf_event_attr attributes = event_of(probe, counter->scope);
        if (probe->kind == PROBE_USER && counter->forbids_swaps)
            attributes = never_swapped(attributes);
        if (!perf_events_add(events, attributes, tid, cpu, filter))
            return false;
    }
    for (guint i = 0; counter->callers && i < probes->len; i++) {
        Probe *probe = probes->pdata[i];
        g_autofree char *filter = filter_of(probe, counter->scope);
        if (!callers_watch_calls(counter->callers, events, event_of(probe, counter->scope), tid, cpu, filter,
                                 probe))
            return false;
    }
    return !counter->callers || callers_watch_tasks(counter->callers, events,
                                                    scope_follow(counter->scope, perf_dummy()), tid, cpu);
}

static bool add_list(CallCounter *counter, pid_t tid, int cpu)
{
    g_autoptr(GArray) events = perf_events_new();
    if (!open_events(counter, events, tid, cpu))
        return false;
    g_ptr_array_add(counter->lists, g_steal_pointer(&events));
    return true;
}

static bool cover_cpus(CallCounter *counter)
{
    for (int cpu = 0, count = (int)sysconf(_SC_NPROCESSORS_CONF); cpu < count; cpu++)
        if (!add_list(counter, ANY_THREAD, cpu) && errno != ENODEV)
            return false;
    return true;
}

static bool open_on_running_thread(void *context, GArray *events, pid_t tid)
{
    CallCounter *counter = context;
    return open_events(counter, events, tid, ANY_CPU) &&
           ring_set_feed(&counter->exit_rings, events, scope_follow(counter->scope, perf_dummy()), tid,
                         sched_getcpu(), NULL, NULL);
}

static bool cover_threads(CallCounter *counter)
{
    if (!ring_sets_open(&counter->exit_rings, 1, 0))
        return false;
    AttachResult result = attach_to_threads(counter->scope, open_on_running_thread, counter, counter->lists);
    if (result == ATTACH_MAY_MISS)
        g_ptr_array_add(
            counter->plan->notes,
            g_strdup("threads or children that were born during the attach may be missed; for exact "
                     "counts name fewer probes, or raise `ulimit -Hn`"));
    return result != ATTACH_FAILED;
}

/* False and errno on failure. */
static bool cover_scope(CallCounter *counter, bool with_callers)
{
    const PerfScope *scope = counter->scope;
    if (with_callers && !(counter->callers = callers_new()))
        return false;
    if (scope->whole_system)
        return cover_cpus(counter);
    /* Swaps do no harm among threads, whose process keeps its breakpoints. */
    counter->forbids_swaps = perf_try(never_swapped(perf_dummy()), THIS_THREAD) == 0;
    if (!counter->forbids_swaps && scope->follow_children &&
        !trace_events_break_everywhere(counter->trace_events, counter->plan))
        return false;
    return scope->command ? add_list(counter, scope->command_pid, ANY_CPU) : cover_threads(counter);
}

static void explain_failure(const CallCounter *counter, int error_number, GError **error)
{
    if (error_number == EMFILE) {
        error_fail(error,
                   "out of descriptors: each probe takes one for each thread%s; name fewer probes, or raise "
                   "`ulimit -Hn`",
                   counter->callers ? ", and with --callers one more for each CPU" : "");
    } else if (error_number == EINVAL && !counter->scope->follow_children) {
        error_fail(
            error,
            "this kernel cannot count threads without children; drop --no-children, or use Linux 5.13");
    } else {
        g_autofree char *reason = diagnose_breakpoint(error_number);
        error_fail(error, "%s", reason);
    }
}

CallCounter *call_counter_start(const GArray *specs, const PerfScope *scope, bool with_callers,
                                GError **error)
{
    raise_descriptor_limit();
    g_autoptr(CallCounter) counter = g_new0(CallCounter, 1);
    counter->scope = scope;
    counter->lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    if (!(counter->plan = plan_new(specs, scope, error)) ||
        !(counter->trace_events = trace_events_new(counter->plan, error)))
        return NULL;
    if (!cover_scope(counter, with_callers)) {
        explain_failure(counter, errno, error);
        return NULL;
    }
    trace_events_end_trials(counter->trace_events);
    if (counter->callers)
        callers_learn_code(counter->callers, scope);
    counter->baseline = call_counter_read(counter);
    if (counter->callers)
        callers_start(counter->callers);
    return g_steal_pointer(&counter);
}

void call_counter_free(CallCounter *counter)
{
    g_ptr_array_unref(counter->lists);
    ring_set_close(&counter->exit_rings);
    g_clear_pointer(&counter->callers, callers_free);
    g_clear_pointer(&counter->trace_events, trace_events_free);
    g_clear_pointer(&counter->plan, plan_free);
    g_free(counter->baseline);
    g_free(counter);
}

const GPtrArray *call_counter_probes(const CallCounter *counter)
{
    return counter->plan->probes;
}

const GPtrArray *call_counter_notes(const CallCounter *counter)
{
    return counter->plan->notes;
}

Callers *call_counter_callers(const CallCounter *counter)
{
    return counter->callers;
}

uint64_t *call_counter_read(const CallCounter *counter)
{
    guint probe_count = counter->plan->probes->len;
    uint64_t *counts = g_new0(uint64_t, probe_count);
    for (guint i = 0; i < counter->lists->len; i++) {
        const GArray *events = counter->lists->pdata[i];
        for (guint probe = 0; probe < MIN(probe_count, events->len); probe++) {
            uint64_t count;
            if (read(g_array_index(events, Fd, probe), &count, sizeof count) == sizeof count)
                counts[probe] += count;
        }
    }
    for (guint i = 0; counter->baseline && i < probe_count; i++)
        counts[i] -= counter->baseline[i];
    return counts;
}

bool call_counter_target_has_exited(CallCounter *counter)
{
    if (!counter->exit_rings.count)
        return false;
    for (; counter->first_in_use < counter->lists->len; counter->first_in_use++) {
        const GArray *events = counter->lists->pdata[counter->first_in_use];
        if (events->len && !perf_has_hung_up(perf_events_last(events)))
            return false;
    }
    return true;
}
