#include "sampler/wakeups/trap.h"

#include "sampler/perf/tracefs.h"

#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define HOST_PID_NAMESPACE 0xEFFFFFFCU /* the kernel's PROC_PID_INIT_INO */

enum {
    STACK_SIZE = 16 * 1024,
    SAMPLE_SIZE = STACK_SIZE + 2048,
    RING_SIZE = 512 * 1024,
    SMALL_RING_SIZE = 128 * 1024,
    MANY_CPUS = 16,

    /* Every tracepoint's record has these flags: TRACE_FLAG_HARDIRQ, _SOFTIRQ and _NMI. */
    FLAGS_OFFSET = 2,
    INTERRUPT_FLAGS = 0x08 | 0x10 | 0x40,
};

static struct perf_event_attr describe_event(uint64_t event_id)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_TRACEPOINT,
        .config = event_id,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW,
        .disabled = true,
    };
    perf_ask_for_user_stack(&attributes, STACK_SIZE);
    return attributes;
}

static bool find_tracepoint(Trap *trap)
{
    static const char field[] = " pid;\toffset:";
    g_auto(Fd) tracefs = tracefs_open(NULL);
    g_autofree char *format = tracefs < 0 ? NULL : tracefs_read(tracefs, "events/sched/sched_waking/format");
    const char *found = format ? strstr(format, field) : NULL;
    if (!found)
        return false;
    trap->tid_offset = g_ascii_strtoull(found + strlen(field), NULL, 10);
    trap->event_id = tracefs_event_id(tracefs, "sched", "sched_waking");
    return trap->event_id != 0;
}

bool trap_set_open(TrapSet *set)
{
    *set = (TrapSet){.keepalive = -1};
    Trap trap = {0};
    if (!find_tracepoint(&trap))
        return false;
    /* While it is open, no other event is the tracepoint's first or last, and so they come and go quickly. */
    set->keepalive = perf_open(describe_event(trap.event_id), ANY_THREAD, MAX(sched_getcpu(), 0));
    size_t size = sysconf(_SC_NPROCESSORS_CONF) > MANY_CPUS ? SMALL_RING_SIZE : RING_SIZE;
    if (set->keepalive < 0 || !ring_sets_open(set->rings, TRAP_COUNT, size))
        return false;
    for (size_t i = 0; i < TRAP_COUNT; i++) {
        trap.rings = &set->rings[i];
        trap.events = perf_events_new();
        set->traps[i] = trap;
    }
    return true;
}

void trap_set_close(TrapSet *set)
{
    for (size_t i = 0; i < TRAP_COUNT; i++) {
        g_clear_pointer(&set->traps[i].events, g_array_unref);
        ring_set_close(&set->rings[i]);
    }
    fd_close(&set->keepalive);
}

bool trap_knows_our_tids(void)
{
    return process_namespace(PROC_SELF, "pid") == HOST_PID_NAMESPACE;
}

/* Every wake-up on the machine meets it, so the range comes first. */
static char *make_filter(const PidList *tids)
{
    pid_t least = G_MAXINT, most = 0;
    g_autoptr(GString) choices = g_string_new(NULL);
    for (guint i = 0; i < tids->len; i++) {
        least = MIN(least, pid_list_at(tids, i));
        most = MAX(most, pid_list_at(tids, i));
        g_string_append_printf(choices, "%spid == %d", i ? " || " : "", pid_list_at(tids, i));
    }
    return g_strdup_printf("pid >= %d && pid <= %d && (%s)", least, most, choices->str);
}

/* An event takes only one filter, and on some kernels only one refresh, so each time has new events. */
bool trap_arm(Trap *trap, const PidList *tids)
{
    trap_disarm(trap);
    for (RingRecord stale; ring_set_next(trap->rings, UINT64_MAX, &stale);) {
    }
    g_hash_table_remove_all(trap->rings->tags);
    g_autofree char *filter = make_filter(tids);
    bool is_armed = ring_set_feed(trap->rings, trap->events, describe_event(trap->event_id), ANY_THREAD,
                                  ANY_CPU, filter, trap);
    /* The kernel turns each event off after so many, however fast they come and whatever becomes of us. */
    trap->catches_left = (guint)(trap->rings->size / SAMPLE_SIZE);
    for (guint i = 0; i < trap->events->len && is_armed; i++)
        is_armed = ioctl(g_array_index(trap->events, Fd, i), PERF_EVENT_IOC_REFRESH, trap->catches_left) == 0;
    if (!is_armed)
        trap_disarm(trap);
    return is_armed;
}

void trap_disarm(Trap *trap)
{
    g_array_set_size(trap->events, 0);
    trap->catches_left = 0;
}

static bool parse_catch(const Trap *trap, const RingRecord *sample, Catch *caught)
{
    Cursor body = sample->record.body;
    *caught =
        (Catch){.time_ns = sample->origin.time_ns, .pid = sample->origin.pid, .tid = sample->origin.tid};
    caught->kernel_addresses = perf_take_kernel_chain(&body, &caught->kernel_depth);
    uint32_t size = cursor_u32(&body);
    const uint8_t *fields = cursor_take(&body, size);
    if (!fields || size < trap->tid_offset + sizeof caught->woken_tid)
        return false;
    memcpy(&caught->woken_tid, fields + trap->tid_offset, sizeof caught->woken_tid);
    caught->in_interrupt = fields[FLAGS_OFFSET] & INTERRUPT_FLAGS;
    caught->user_stack = body;
    return true;
}

bool trap_next(Trap *trap, Catch *caught)
{
    RingRecord next;
    if (trap->catches_left > 0 && !ring_set_next(trap->rings, UINT64_MAX, &next))
        return false;
    /* Past that many, one CPU's event may be off. Any other record tells of a loss. */
    if (trap->catches_left == 0 || next.record.type != PERF_RECORD_SAMPLE ||
        !parse_catch(trap, &next, caught)) {
        trap_disarm(trap);
        return false;
    }
    trap->catches_left--;
    return true;
}
