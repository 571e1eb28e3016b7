#include "sampler/probes/event_group.h"

#include "base/kernel_abi.h"

#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

static void event_group_free(EventGroup *group)
{
    g_array_unref(group->events);
    g_free(group);
}

GPtrArray *event_groups_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)event_group_free);
}

EventGroup *event_groups_add(GPtrArray *groups)
{
    EventGroup *group = g_new(EventGroup, 1);
    *group = (EventGroup){.events = events_new(), .exit_event = -1};
    g_ptr_array_add(groups, group);
    return group;
}

static struct perf_event_attr never_swapped(struct perf_event_attr attributes)
{
    attributes.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
    return attributes;
}

bool event_group_can_forbid_swaps(void)
{
    struct perf_event_attr trial = never_swapped(events_dummy());
    trial.inherit = true;
    g_auto(Fd) event = perf_open(trial, THIS_THREAD, ANY_CPU);
    return event >= 0;
}

struct perf_event_attr event_group_following(const CountScope *scope, struct perf_event_attr attributes)
{
    if (scope->whole_system)
        return attributes;
    attributes.inherit = true;
    perf_set_inherit_thread(&attributes, !scope->follow_children);
    attributes.disabled = attributes.enable_on_exec = scope->command != NULL;
    return attributes;
}

/* Filters know PIDs as the host does, so in a container only its name can leave wallprof out. */
static char *filter_of(const Probe *probe, const CountScope *scope)
{
    if (!scope->whole_system)
        return g_strdup(probe->filter);
    char own_name[16] = "";
    prctl(PR_GET_NAME, own_name);
    return g_strdup_printf("%s%sCOMM != \"%s\"", probe->filter ?: "", probe->filter ? " && " : "", own_name);
}

static struct perf_event_attr event_of(const Probe *probe, const CountScope *scope)
{
    return event_group_following(
        scope, (struct perf_event_attr){.type = PERF_TYPE_TRACEPOINT, .config = probe->event_id});
}

static bool open_events(EventGroup *group, const GroupSetup *setup, PerfTarget target)
{
    for (guint i = 0; i < setup->probes->len; i++) {
        const Probe *probe = setup->probes->pdata[i];
        g_autofree char *filter = filter_of(probe, setup->scope);
        struct perf_event_attr counter = event_of(probe, setup->scope);
        if (probe->kind == PROBE_USER && setup->forbids_swaps)
            counter = never_swapped(counter);
        if (!events_open(group->events, counter, target, filter))
            return false;
    }
    for (guint i = 0; setup->callers && i < setup->probes->len; i++) {
        Probe *probe = setup->probes->pdata[i];
        g_autofree char *filter = filter_of(probe, setup->scope);
        if (!callers_watch_calls(setup->callers, group->events, event_of(probe, setup->scope), target, filter,
                                 probe))
            return false;
    }
    struct perf_event_attr dummy = event_group_following(setup->scope, events_dummy());
    if (setup->callers && !callers_watch_code(setup->callers, group->events, dummy, target))
        return false;
    if (!setup->exit_rings)
        return true;
    if (!ring_set_feed(setup->exit_rings, group->events, dummy, (PerfTarget){target.tid, sched_getcpu()},
                       NULL, NULL))
        return false;
    group->exit_event = g_array_index(group->events, Fd, group->events->len - 1);
    return true;
}

bool event_group_open(EventGroup *group, const GroupSetup *setup, PerfTarget target)
{
    if (open_events(group, setup, target))
        return true;
    event_group_close(group);
    return false;
}

void event_group_close(EventGroup *group)
{
    g_array_set_size(group->events, 0);
    group->exit_event = -1;
}

void event_group_read(const EventGroup *group, uint64_t *counts, guint probe_count)
{
    for (guint i = 0; i < MIN(probe_count, group->events->len); i++) {
        uint64_t count;
        if (read(g_array_index(group->events, Fd, i), &count, sizeof count) == sizeof count)
            counts[i] += count;
    }
}

bool event_group_is_in_use(const EventGroup *group)
{
    struct pollfd hang_up = {.fd = group->exit_event};
    return group->exit_event >= 0 && poll(&hang_up, 1, 0) <= 0;
}
