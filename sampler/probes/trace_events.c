#include "sampler/probes/trace_events.h"

#include "base/error.h"
#include "sampler/access/diagnosis.h"
#include "sampler/perf/event.h"
#include "sampler/probes/definitions.h"
#include "sampler/probes/plan/quirks.h"

#include <errno.h>
#include <sched.h>

enum {
    /* A trace event is slow to close, but every hit tests the filter of each probe that shares it. */
    PROBES_PER_EVENT = 32,
};

struct TraceEvents {
    Definitions *definitions; /* NULL unless a function is counted */
    unsigned count;
    GArray *trials;  /* Fd */
    GArray *anchors; /* Fd */
};

static struct perf_event_attr idle_event(uint64_t id)
{
    return (struct perf_event_attr){.type = PERF_TYPE_TRACEPOINT, .config = id, .disabled = true};
}

static bool define(TraceEvents *events, const char *event, Probe *probe, guint number)
{
    g_free(probe->filter);
    probe->filter = g_strdup_printf("probe == %u", number);
    g_autofree char *caller =
        probe->kind == PROBE_KERNEL ? g_strconcat(" caller=", quirks_return_address, NULL) : g_strdup("");
    for (guint i = 0; i < probe->places->len; i++) {
        g_autofree char *arguments =
            g_strdup_printf("%s%s probe=\\%u:u32", (char *)probe->places->pdata[i], caller, number);
        if (!definitions_add(events->definitions, event, arguments))
            return false;
    }
    return true;
}

/* The kernel examines an instruction only when a process maps it, and says nothing if that happens later. We
 * have each file mapped, so an event on ourselves brings any refusal to light. False and errno. */
static bool try_event(TraceEvents *events, uint64_t id)
{
    return perf_events_add(events->trials, idle_event(id), THIS_THREAD, ANY_CPU, NULL);
}

static bool hinders_every_probe(int error_number)
{
    return error_number == EACCES || error_number == EPERM || error_number == EMFILE;
}

static bool explain_refusal(const Probe *probe, int error_number, GError **error)
{
    if (hinders_every_probe(error_number)) {
        g_autofree char *reason = diagnose_breakpoint(error_number);
        return error_fail(error, "%s", reason);
    }
    return error_fail(
        error, "%s: the kernel will not probe %s; count one of its callers instead", probe->name,
        probe->kind == PROBE_KERNEL ? "this function, which tracing depends on or which ran only at boot"
                                    : "the instruction that this function begins with");
}

static bool can_do_without(const Probe *probe, int error_number, GError **error)
{
    return (!probe->is_named && !hinders_every_probe(error_number)) ||
           explain_refusal(probe, error_number, error);
}

/* Halves a batch that fails its trial until the culprits stand alone. What is refused keeps an event_id of 0.
 */
static bool install(TraceEvents *events, Probe **batch, guint count, GError **error)
{
    g_autofree char *event = g_strdup_printf("e%u", events->count++);
    Probe *defined[PROBES_PER_EVENT];
    guint defined_count = 0;
    for (guint i = 0; i < count; i++) {
        if (define(events, event, batch[i], i))
            defined[defined_count++] = batch[i];
        else if (!can_do_without(batch[i], errno, error))
            return false;
    }
    uint64_t id = definitions_event_id(events->definitions, event);
    if (defined_count == 0 || try_event(events, id)) {
        for (guint i = 0; i < defined_count; i++)
            defined[i]->event_id = id;
        return true;
    }
    guint half = defined_count / 2;
    return half == 0 ? can_do_without(defined[0], errno, error)
                     : install(events, defined, half, error) &&
                           install(events, defined + half, defined_count - half, error);
}

static bool install_kind(TraceEvents *events, const Plan *plan, ProbeKind kind, GError **error)
{
    g_autoptr(GPtrArray) probes = g_ptr_array_new();
    for (guint i = 0; i < plan->probes->len; i++)
        if (((Probe *)plan->probes->pdata[i])->kind == kind)
            g_ptr_array_add(probes, plan->probes->pdata[i]);
    if (probes->len > 0 && !events->definitions && !(events->definitions = definitions_new(plan->tracefs))) {
        g_autofree char *reason = diagnose_breakpoint(errno == EROFS ? EACCES : errno);
        return error_fail(error, "%s", reason);
    }
    for (guint i = 0; i < probes->len; i += PROBES_PER_EVENT)
        if (!install(events, (Probe **)probes->pdata + i, MIN(probes->len - i, PROBES_PER_EVENT), error))
            return false;
    return true;
}

static bool drop_refused(Plan *plan, GError **error)
{
    guint refused = 0;
    g_autofree char *example = NULL;
    for (guint i = plan->probes->len; i-- > 0;) {
        const Probe *probe = plan->probes->pdata[i];
        if (probe->event_id != 0)
            continue;
        if (plan->probes->len == 1)
            return explain_refusal(probe, EINVAL, error);
        if (refused++ == 0)
            example = g_strdup(probe->name);
        g_ptr_array_remove_index(plan->probes, i);
    }
    if (refused > 0)
        g_ptr_array_add(
            plan->notes,
            g_strdup_printf("the kernel will not probe %u of the matches, such as %s", refused, example));
    return true;
}

TraceEvents *trace_events_new(Plan *plan, GError **error)
{
    TraceEvents *events = g_new0(TraceEvents, 1);
    events->trials = perf_events_new();
    events->anchors = perf_events_new();
    if (install_kind(events, plan, PROBE_KERNEL, error) && install_kind(events, plan, PROBE_USER, error) &&
        drop_refused(plan, error))
        return events;
    trace_events_free(events);
    return NULL;
}

void trace_events_free(TraceEvents *events)
{
    g_array_unref(events->trials);
    g_array_unref(events->anchors);
    definitions_free(events->definitions);
    g_free(events);
}

/* The kernel sets a uprobe in every process while a perf event is open on some CPU, even a disabled one. */
bool trace_events_break_everywhere(TraceEvents *events, Plan *plan)
{
    uint64_t last_id = 0;
    for (guint i = 0; i < plan->probes->len; i++) {
        const Probe *probe = plan->probes->pdata[i];
        if (probe->kind != PROBE_USER || probe->event_id == last_id)
            continue;
        last_id = probe->event_id;
        if (!perf_events_add(events->anchors, idle_event(last_id), ANY_THREAD, sched_getcpu(), NULL))
            return false;
    }
    if (last_id != 0)
        g_ptr_array_add(plan->notes,
                        g_strdup("on this kernel, other processes that call a counted user function are "
                                 "slowed too; --no-children spares them"));
    return true;
}

void trace_events_end_trials(TraceEvents *events)
{
    g_array_set_size(events->trials, 0);
}
