#include "sampler/probes/event_group.h"

#include "base/kernel_abi.h"

#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

static void gauge_free(Gauge *gauge)
{
    g_array_unref(gauge->events);
    g_free(gauge);
}

GPtrArray *gauges_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)gauge_free);
}

Gauge *gauges_add(GPtrArray *gauges)
{
    Gauge *gauge = g_new(Gauge, 1);
    *gauge = (Gauge){.events = events_new(), .exit_event = -1};
    g_ptr_array_add(gauges, gauge);
    return gauge;
}

static struct perf_event_attr never_swapped(struct perf_event_attr attributes)
{
    attributes.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
    return attributes;
}

bool gauge_can_forbid_swaps(void)
{
    struct perf_event_attr trial = never_swapped(events_dummy());
    trial.inherit = true;
    g_auto(Fd) event = perf_open(trial, THIS_THREAD, ANY_CPU);
    return event >= 0;
}

struct perf_event_attr gauge_following(const Scope *scope, struct perf_event_attr attributes)
{
    if (scope->whole_system)
        return attributes;
    attributes.inherit = true;
    perf_set_inherit_thread(&attributes, !scope->follow_children);
    attributes.disabled = attributes.enable_on_exec = scope->command != NULL;
    return attributes;
}

/* Filters know PIDs as the host does, so in a container only its name can leave wallprof out. */
static char *filter_of(const Tap *tap, const Scope *scope)
{
    if (!scope->whole_system)
        return g_strdup(tap->filter);
    char own_name[16] = "";
    prctl(PR_GET_NAME, own_name);
    return g_strdup_printf("%s%sCOMM != \"%s\"", tap->filter ?: "", tap->filter ? " && " : "", own_name);
}

static struct perf_event_attr event_of(const Tap *tap, const Scope *scope)
{
    return gauge_following(scope,
                           (struct perf_event_attr){.type = PERF_TYPE_TRACEPOINT, .config = tap->event_id});
}

static bool open_events(Gauge *gauge, const Rig *rig, Seat seat)
{
    for (guint i = 0; i < rig->taps->len; i++) {
        const Tap *tap = rig->taps->pdata[i];
        g_autofree char *filter = filter_of(tap, rig->scope);
        struct perf_event_attr counter = event_of(tap, rig->scope);
        if (tap->kind == TAP_USER && rig->forbids_swaps)
            counter = never_swapped(counter);
        if (!events_open(gauge->events, counter, seat, filter))
            return false;
    }
    for (guint i = 0; rig->callers && i < rig->taps->len; i++) {
        Tap *tap = rig->taps->pdata[i];
        g_autofree char *filter = filter_of(tap, rig->scope);
        if (!callers_watch_calls(rig->callers, gauge->events, event_of(tap, rig->scope), seat, filter, tap))
            return false;
    }
    struct perf_event_attr dummy = gauge_following(rig->scope, events_dummy());
    if (rig->callers && !callers_watch_code(rig->callers, gauge->events, dummy, seat))
        return false;
    if (!rig->exit_rings)
        return true;
    if (!ring_set_feed(rig->exit_rings, gauge->events, dummy, (Seat){seat.tid, sched_getcpu()}, NULL, NULL))
        return false;
    gauge->exit_event = g_array_index(gauge->events, Fd, gauge->events->len - 1);
    return true;
}

bool gauge_open(Gauge *gauge, const Rig *rig, Seat seat)
{
    if (open_events(gauge, rig, seat))
        return true;
    gauge_close(gauge);
    return false;
}

void gauge_close(Gauge *gauge)
{
    g_array_set_size(gauge->events, 0);
    gauge->exit_event = -1;
}

void gauge_read(const Gauge *gauge, uint64_t *counts, guint tap_count)
{
    for (guint i = 0; i < MIN(tap_count, gauge->events->len); i++) {
        uint64_t count;
        if (read(g_array_index(gauge->events, Fd, i), &count, sizeof count) == sizeof count)
            counts[i] += count;
    }
}

bool gauge_is_in_use(const Gauge *gauge)
{
    struct pollfd hang_up = {.fd = gauge->exit_event};
    return gauge->exit_event >= 0 && poll(&hang_up, 1, 0) <= 0;
}
