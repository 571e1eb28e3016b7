#include "sampler/cause/finder.h"

#include "proc/pid_map.h"
#include "sampler/cause/calls.h"
#include "sampler/cause/common/holder.h"
#include "sampler/cause/common/owners.h"
#include "sampler/cause/common/text_cache.h"
#include "sampler/cause/io/watched.h"
#include "sampler/cause/locks/contenders.h"
#include "sampler/cause/locks/retries.h"
#include "sampler/cause/net/socket_threads.h"
#include "sampler/cause/net/traffic_reader.h"
#include "sampler/cause/runtime/outside_waits.h"

#include <stdatomic.h>

#define FIRST_PAUSE_NS (5 * NS_PER_MS)

CauseFinder *cause_finder_new(void)
{
    CauseFinder *finder = g_new0(CauseFinder, 1);
    finder->busy_ports = g_new0(BusyPorts, 1);
    finder->routes = socket_routes_new();
    finder->tick.calls = calls_by_number();
    finder->tick.pids = pid_map_new();
    finder->tick.sockets =
        socket_cache_new(budget_new(4, 20 * NS_PER_MS), 4 * NS_PER_MS, finder->busy_ports, finder->routes);
    finder->tick.traffic = traffic_reader_new(budget_new(1, 20 * NS_PER_MS));
    finder->tick.watched = watched_cache_new();
    finder->tick.locks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    finder->later.owners = owners_new();
    finder->later.sockets =
        socket_cache_new(budget_new(2, NS_PER_S), 2 * NS_PER_S, finder->busy_ports, finder->routes);
    finder->later.traffic = traffic_reader_new(budget_new(4, NS_PER_S));
    finder->later.socket_threads = socket_threads_new();
    finder->later.outside_waits = outside_waits_new();
    finder->later.delegating_listeners = g_hash_table_new(NULL, NULL);
    finder->later.states = text_cache_new();
    finder->later.mapped_files = text_cache_new();
    finder->later.rings = text_cache_new();
    finder->later.ring_files = text_cache_new();
    finder->later.stop_signals = text_cache_new();
    finder->later.retries = retries_cache_new();
    finder->later.exec_waits = budget_new(10, 20 * NS_PER_MS);
    finder->later.lock_lists = budget_new(10, 200 * NS_PER_MS);
    finder->contenders = contenders_new();
    return finder;
}

void cause_finder_free(CauseFinder *finder)
{
    g_ptr_array_unref(finder->tick.calls);
    pid_map_free(finder->tick.pids);
    socket_cache_free(finder->tick.sockets);
    traffic_reader_free(finder->tick.traffic);
    cache_free(finder->tick.watched);
    g_hash_table_unref(finder->tick.locks);
    owners_free(finder->later.owners);
    socket_cache_free(finder->later.sockets);
    traffic_reader_free(finder->later.traffic);
    outside_waits_free(finder->later.outside_waits);
    socket_threads_free(finder->later.socket_threads);
    g_hash_table_unref(finder->later.delegating_listeners);
    cache_free(finder->later.states);
    cache_free(finder->later.mapped_files);
    cache_free(finder->later.rings);
    cache_free(finder->later.ring_files);
    cache_free(finder->later.stop_signals);
    cache_free(finder->later.retries);
    contenders_free(finder->contenders);
    socket_routes_free(finder->routes);
    g_free(finder->busy_ports);
    g_free(finder);
}

Cause cause_find(CauseFinder *finder, const Waiter *waiter)
{
    Cause cause = {.flags = waiter->state == 'D' ? WAIT_UNINTERRUPTIBLE : 0};
    calls_inquire(&(Inquiry){finder, waiter, &cause});
    if (cause.detail)
        cause.detail->schedule = g_atomic_rc_box_new0(FollowUpSchedule);
    return cause;
}

/* Replaces `cause` with a new look at the same subject. True if that differs. */
static bool look_again(CauseFinder *finder, const Waiter *waiter, Cause *cause)
{
    g_auto(Cause) earlier = *cause;
    *cause = (Cause){.kind = earlier.kind, .flags = earlier.flags, .event = earlier.event};
    cause_set_holder(cause, 0, 0, false);
    earlier.detail->follow_up->look(&(Inquiry){finder, waiter, cause}, earlier.detail->subject);
    if (cause->detail)
        cause->detail->schedule = g_atomic_rc_box_acquire(earlier.detail->schedule);
    return cause->holder_tid != earlier.holder_tid || cause->flags != earlier.flags ||
           g_strcmp0(cause->resource, earlier.resource) != 0 ||
           g_strcmp0(cause->holder_state, earlier.holder_state) != 0;
}

bool cause_refresh(CauseFinder *finder, const Waiter *waiter, Cause *cause, uint64_t now_ns)
{
    CauseDetail *detail = cause->detail;
    if (!detail)
        return false;
    const FollowUp *follow_up = detail->follow_up;
    if (follow_up->track && follow_up->track(&(Inquiry){finder, waiter, cause}, detail->subject, now_ns))
        return true;
    FollowUpSchedule *schedule = detail->schedule;
    if (now_ns < schedule->due_ns)
        return false;

    schedule->pause_ns = CLAMP(schedule->pause_ns * 3 / 2, FIRST_PAUSE_NS, follow_up->longest_pause_ns);
    schedule->due_ns = now_ns + schedule->pause_ns;
    bool complete_again = atomic_exchange(&schedule->complete_again, false);
    return (follow_up->look && look_again(finder, waiter, cause)) || complete_again;
}

void cause_complete(CauseFinder *finder, Cause *cause)
{
    CauseDetail *detail = cause->detail;
    if (!detail)
        return;
    Completion completion = {finder, detail->pid, detail->tid, cause};
    bool may_change =
        detail->follow_up->complete && detail->follow_up->complete(&completion, detail->subject);
    if (cause->holder_pid && cause->holder_pid != detail->pid && !cause->holder_name) {
        holder_describe(cause, &finder->later.states);
        may_change = true;
    }
    if (may_change)
        detail->schedule->complete_again = true;
}

Cause cause_of_holder(CauseFinder *finder, const Cause *cause)
{
    return outside_waits_find(finder->later.outside_waits, cause);
}
