#include "sampler/perf/shot.h"

#include "base/clock.h"
#include "sampler/perf/ring.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    SMALL_RING_SIZE = 32 * 1024,
    LARGE_RING_SIZE = 64 * 1024,
    RING_RESERVE = 2048, /* for the registers, the kernel's frames and some switch records */

    /* The kernel's shortest period. Where it drops samples in the kernel the timer repeats, and a virtual
     * machine can take that long over the interrupt alone. */
    KERNEL_PERIOD_NS = 10 * NS_PER_US,
    USER_PERIOD_NS = 20 * NS_PER_US,
    LATE_NS = 2 * USER_PERIOD_NS,
    FUTILE_NS = 200 * NS_PER_US,
    CPU_PATIENCE_NS = 100 * NS_PER_US,
};

struct PerfShot {
    Fd fd;
    PerfRing *ring;
    size_t ring_size;
    int cpu;
    pid_t tid;
    bool has_fired;
    bool has_refresh_left; /* the kernel still owes the sample that was last asked for */
    bool has_switched;
    PerfSample sample; /* as far as the ring has told */
};

static struct perf_event_attr describe_shot(PerfAccess access, size_t ring_size)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = access == PERF_WITH_KERNEL ? KERNEL_PERIOD_NS : USER_PERIOD_NS,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN,
        .wakeup_events = 1,
        .disabled = true,
        .exclude_kernel = access != PERF_WITH_KERNEL,
        .exclude_hv = true,
        .exclude_callchain_kernel = access != PERF_WITH_KERNEL,
        .context_switch = true,
    };
    perf_ask_for_user_stack(&attributes, ring_size - RING_RESERVE);
    return attributes;
}

PerfAccess perf_probe(Fd *keepalive)
{
    for (PerfAccess access = PERF_WITH_KERNEL; access != PERF_NONE; access--) {
        struct perf_event_attr attributes = describe_shot(access, SMALL_RING_SIZE);
        /* While any event asks for these records, every context switch on the machine looks for it. */
        attributes.context_switch = false;
        if ((*keepalive = perf_open(attributes, THIS_THREAD, ANY_CPU)) >= 0)
            return access;
    }
    return PERF_NONE;
}

static size_t ring_size_for(size_t stack_size)
{
    return stack_size + RING_RESERVE > SMALL_RING_SIZE ? LARGE_RING_SIZE : SMALL_RING_SIZE;
}

static PerfShot *open_shot(struct perf_event_attr attributes, pid_t tid, int cpu, size_t ring_size)
{
    g_auto(Fd) fd = perf_open(attributes, tid, cpu);
    if (fd < 0)
        return NULL;
    PerfRing *ring = perf_ring_map(fd, ring_size);
    if (!ring) {
        errno = ENOMEM; /* its EPERM means the limit on locked memory, not a refusal of this thread */
        return NULL;
    }
    PerfShot *shot = g_new(PerfShot, 1);
    *shot = (PerfShot){.fd = fd_steal(&fd), .ring = ring, .ring_size = ring_size, .cpu = cpu};
    return shot;
}

PerfShot *perf_shot_open(pid_t tid, PerfAccess access, size_t stack_size)
{
    size_t ring_size = ring_size_for(stack_size);
    return open_shot(describe_shot(access, ring_size), tid, ANY_CPU, ring_size);
}

PerfShot *perf_shot_open_on_cpu(unsigned cpu, size_t stack_size)
{
    size_t ring_size = ring_size_for(stack_size);
    struct perf_event_attr attributes = describe_shot(PERF_WITH_KERNEL, ring_size);
    attributes.config = PERF_COUNT_SW_CPU_CLOCK;
    attributes.context_switch = false;
    return open_shot(attributes, ANY_THREAD, (int)cpu, ring_size);
}

void perf_shot_free(PerfShot *shot)
{
    perf_ring_free(shot->ring);
    fd_close(&shot->fd);
    g_free(shot);
}

int perf_shot_cpu(const PerfShot *shot)
{
    return shot->cpu;
}

void perf_shot_arm(PerfShot *shot, pid_t tid)
{
    shot->tid = tid;
    if (shot->has_refresh_left)
        ioctl(shot->fd, PERF_EVENT_IOC_ENABLE, 0);
    else
        ioctl(shot->fd, PERF_EVENT_IOC_REFRESH, 1);
}

static bool has_fired(PerfShot *shot)
{
    perf_shot_read(shot);
    return shot->has_fired;
}

bool perf_shot_has_hit(PerfShot *shot)
{
    /* To sleep would take longer than the timer does. */
    for (uint64_t end_ns = clock_now_ns() + CPU_PATIENCE_NS; !has_fired(shot) && clock_now_ns() < end_ns;) {
    }
    return shot->sample.taken;
}

bool perf_shot_reset(PerfShot *shot)
{
    /* An event that is enabled with no refresh left fires without end. So only a refresh is trusted to have
     * disabled it, and only an empty ring to show that no sample was lost. */
    bool is_disabled = has_fired(shot) && !shot->has_refresh_left;
    if (!is_disabled && ioctl(shot->fd, PERF_EVENT_IOC_DISABLE, 0) != 0)
        return false;
    if (!has_fired(shot) && shot->has_switched)
        return false;
    for (PerfRecord record; perf_ring_next(shot->ring, &record);) {
    }
    shot->has_refresh_left = !shot->has_fired;
    shot->has_fired = shot->has_switched = false;
    shot->sample = (PerfSample){0};
    return ioctl(shot->fd, PERF_EVENT_IOC_RESET, 0) == 0;
}

bool perf_shot_has_room(const PerfShot *shot, size_t stack_size)
{
    return shot->ring_size >= ring_size_for(stack_size);
}

Fd perf_shot_fd(const PerfShot *shot)
{
    return shot->fd;
}

static void take_sample(PerfRecord *record, PerfShot *shot)
{
    shot->has_fired = true;
    cursor_u32(&record->body); /* the PID */
    /* A thread's own event follows it through an exec, which can change its TID. */
    if ((pid_t)cursor_u32(&record->body) != shot->tid && shot->cpu != ANY_CPU)
        return;
    PerfSample *sample = &shot->sample;
    sample->taken = true;
    sample->in_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
    sample->is_late = cursor_u64(&record->body) > LATE_NS;
    sample->kernel_addresses = perf_take_kernel_chain(&record->body, &sample->kernel_depth);
    sample->has_registers = perf_take_user_stack(&record->body, &sample->registers, &sample->stack);
}

static void take_switch(const PerfRecord *record, PerfShot *shot)
{
    if (record->misc & PERF_RECORD_MISC_SWITCH_OUT)
        shot->sample.has_slept |= !(record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
    else
        shot->sample.was_off_cpu |= !shot->has_switched;
    shot->has_switched = true;
}

PerfSample perf_shot_read(PerfShot *shot)
{
    for (PerfRecord record; !shot->has_fired && perf_ring_next(shot->ring, &record);) {
        if (record.type == PERF_RECORD_SWITCH)
            take_switch(&record, shot);
        else if (record.type == PERF_RECORD_SAMPLE)
            take_sample(&record, shot);
    }
    return shot->sample;
}

bool perf_shot_is_futile(const PerfShot *shot)
{
    uint64_t running_ns;
    return read(shot->fd, &running_ns, sizeof running_ns) != sizeof running_ns || running_ns > FUTILE_NS;
}
