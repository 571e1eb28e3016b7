#include "sampler/perf.h"

#include "base/clock.h"
#include "base/cursor.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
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
};

struct PerfShot {
    Fd fd;
    struct perf_event_mmap_page *ring;
    size_t mapped_size;
};

static Fd open_event(pid_t tid, PerfAccess access, size_t ring_size)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = access == PERF_WITH_KERNEL ? KERNEL_PERIOD_NS : USER_PERIOD_NS,
        .sample_type =
            PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = registers_perf_mask(),
        .sample_stack_user = ring_size - RING_RESERVE,
        .wakeup_events = 1,
        .disabled = true,
        .exclude_kernel = access != PERF_WITH_KERNEL,
        .exclude_hv = true,
        .exclude_callchain_kernel = access != PERF_WITH_KERNEL,
        .exclude_callchain_user = true,
        .context_switch = true,
    };
    return (Fd)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

PerfAccess perf_probe(Fd *keepalive)
{
    for (PerfAccess access = PERF_WITH_KERNEL; access != PERF_NONE; access--)
        if ((*keepalive = open_event(0, access, SMALL_RING_SIZE)) >= 0)
            return access;
    return PERF_NONE;
}

PerfShot *perf_shot_open(pid_t tid, PerfAccess access, size_t stack_size)
{
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    size_t ring_size = stack_size + RING_RESERVE > SMALL_RING_SIZE ? LARGE_RING_SIZE : SMALL_RING_SIZE;
    g_auto(Fd) fd = open_event(tid, access, ring_size);
    if (fd < 0)
        return NULL;
    size_t mapped_size = page_size + MAX(ring_size, page_size);
    /* Writable, so that the kernel stops at the ring's end and no record wraps. */
    void *ring = mmap(NULL, mapped_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (ring == MAP_FAILED) {
        errno = ENOMEM; /* its EPERM means the limit on locked memory, not a refusal of this thread */
        return NULL;
    }
    PerfShot *shot = g_new(PerfShot, 1);
    *shot = (PerfShot){.fd = fd_steal(&fd), .ring = ring, .mapped_size = mapped_size};
    return shot;
}

void perf_shot_free(PerfShot *shot)
{
    munmap(shot->ring, shot->mapped_size);
    fd_close(&shot->fd);
    g_free(shot);
}

void perf_shot_arm(PerfShot *shot)
{
    ioctl(shot->fd, PERF_EVENT_IOC_REFRESH, 1);
}

Fd perf_shot_fd(const PerfShot *shot)
{
    return shot->fd;
}

static const uint64_t *take_words(Cursor *cursor, uint64_t count)
{
    return (const uint64_t *)cursor_take(cursor, count * sizeof(uint64_t));
}

static void parse_sample(Cursor *record, PerfSample *sample)
{
    sample->is_late = cursor_u64(record) > LATE_NS;

    uint64_t depth = cursor_u64(record);
    const uint64_t *addresses = take_words(record, depth);
    if (addresses && depth > 1 && addresses[0] == PERF_CONTEXT_KERNEL) {
        sample->kernel_addresses = addresses + 1;
        sample->kernel_depth = depth - 1;
    }

    if (cursor_u64(record) != PERF_SAMPLE_REGS_ABI_64)
        return;
    const uint64_t *values = take_words(record, (uint64_t)__builtin_popcountll(registers_perf_mask()));
    uint64_t room = cursor_u64(record);
    const uint8_t *bytes = cursor_take(record, room);
    uint64_t filled = room > 0 ? cursor_u64(record) : 0;
    if (record->failed)
        return;
    sample->has_registers = true;
    sample->registers = registers_from_perf(values);
    sample->stack = (StackCopy){.start = registers_sp(&sample->registers), .bytes = bytes, .size = filled};
}

PerfSample perf_shot_read(const PerfShot *shot)
{
    uint64_t written = __atomic_load_n(&shot->ring->data_head, __ATOMIC_ACQUIRE);
    Cursor ring = cursor_over((const uint8_t *)shot->ring + shot->ring->data_offset, written);
    PerfSample sample = {0};
    for (bool is_first = true; ring.left > 0 && !sample.taken; is_first = false) {
        uint32_t type = cursor_u32(&ring);
        uint16_t misc = cursor_u16(&ring);
        size_t size = cursor_u16(&ring) - sizeof(struct perf_event_header);
        Cursor record = cursor_over(cursor_take(&ring, size), size);
        if (ring.failed)
            break;
        if (type == PERF_RECORD_SWITCH && !(misc & PERF_RECORD_MISC_SWITCH_OUT)) {
            sample.was_off_cpu |= is_first;
        } else if (type == PERF_RECORD_SWITCH) {
            sample.has_slept |= !(misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
        } else if (type == PERF_RECORD_SAMPLE) {
            sample.taken = true;
            sample.in_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
            parse_sample(&record, &sample);
        }
    }
    return sample;
}

bool perf_shot_is_futile(const PerfShot *shot)
{
    uint64_t running_ns;
    return read(shot->fd, &running_ns, sizeof running_ns) != sizeof running_ns || running_ns > FUTILE_NS;
}
