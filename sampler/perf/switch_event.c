#include "sampler/perf/switch_event.h"

#include "sampler/perf/ring.h"

struct SwitchEvent {
    Fd fd;
    PerfRing *ring;
};

SwitchEvent *switch_event_open(pid_t tid)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CONTEXT_SWITCHES,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_REGS_USER,
        .sample_regs_user = registers_perf_mask(),
        .context_switch = true,
        .write_backward = true,
        .watermark = true,
        .wakeup_watermark = UINT32_MAX, /* nobody polls it */
    };
    g_auto(Fd) fd = perf_open(attributes, tid, ANY_CPU);
    PerfRing *ring = fd < 0 ? NULL : perf_ring_map_backward(fd);
    if (!ring)
        return NULL;
    SwitchEvent *event = g_new(SwitchEvent, 1);
    *event = (SwitchEvent){.fd = fd_steal(&fd), .ring = ring};
    return event;
}

void switch_event_free(SwitchEvent *event)
{
    perf_ring_free(event->ring);
    fd_close(&event->fd);
    g_free(event);
}

/* A thread that leaves its CPU writes a sample and then PERF_RECORD_SWITCH, and another of those on its
 * return.
 */
bool switch_event_registers(SwitchEvent *event, Registers *registers)
{
    uint64_t head = perf_ring_rewind(event->ring);
    PerfRecord record;
    return perf_ring_older(event->ring, &record) && record.type == PERF_RECORD_SWITCH &&
           (record.misc & PERF_RECORD_MISC_SWITCH_OUT) && perf_ring_older(event->ring, &record) &&
           record.type == PERF_RECORD_SAMPLE && perf_take_user_registers(&record.body, registers) &&
           perf_ring_rewind(event->ring) == head;
}
