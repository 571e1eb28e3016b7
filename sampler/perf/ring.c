#include "sampler/perf/ring.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct PerfRing {
    struct perf_event_mmap_page *control;
    size_t mapped_size;
    uint64_t position; /* of the next record */
    uint8_t *joined;   /* the latest record that wrapped around the ring's end */
};

static PerfRing *map(Fd event, size_t size, int protection)
{
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    size_t mapped_size = page_size + MAX(size, page_size);
    void *control = mmap(NULL, mapped_size, protection, MAP_SHARED, event, 0);
    if (control == MAP_FAILED)
        return NULL;
    PerfRing *ring = g_new(PerfRing, 1);
    *ring = (PerfRing){.control = control, .mapped_size = mapped_size};
    return ring;
}

/* The kernel never overwrites unread records in a ring that is mapped writable. */
PerfRing *perf_ring_map(Fd event, size_t size)
{
    return map(event, size, PROT_READ | PROT_WRITE);
}

PerfRing *perf_ring_map_backward(Fd event)
{
    return map(event, 0, PROT_READ);
}

void perf_ring_free(PerfRing *ring)
{
    if (!ring)
        return;
    munmap(ring->control, ring->mapped_size);
    g_free(ring->joined);
    g_free(ring);
}

static const uint8_t *bytes_at_position(PerfRing *ring, size_t size)
{
    const uint8_t *data = (const uint8_t *)ring->control + ring->control->data_offset;
    size_t offset = ring->position & (ring->control->data_size - 1);
    size_t before_end = ring->control->data_size - offset;
    if (size <= before_end)
        return data + offset;
    ring->joined = g_realloc(ring->joined, size);
    memcpy(ring->joined, data + offset, before_end);
    memcpy(ring->joined + before_end, data, size - before_end);
    return ring->joined;
}

static void give_room_back(PerfRing *ring)
{
    __atomic_store_n(&ring->control->data_tail, ring->position, __ATOMIC_RELEASE);
}

static uint64_t head_of(const PerfRing *ring)
{
    return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

static bool take_record_before(PerfRing *ring, uint64_t end, PerfRecord *record)
{
    if (ring->position == end)
        return false;
    struct perf_event_header header;
    memcpy(&header, bytes_at_position(ring, sizeof header), sizeof header);
    if (header.size > ring->control->data_size) /* it has been overwritten */
        return false;
    *record = (PerfRecord){
        .type = header.type,
        .misc = header.misc,
        .body = cursor_over(bytes_at_position(ring, header.size), header.size),
    };
    ring->position += header.size;
    return cursor_take(&record->body, sizeof header) != NULL;
}

bool perf_ring_next(PerfRing *ring, PerfRecord *record)
{
    give_room_back(ring);
    return take_record_before(ring, head_of(ring), record);
}

uint64_t perf_ring_rewind(PerfRing *ring)
{
    atomic_thread_fence(memory_order_acquire);
    return ring->position = head_of(ring);
}

/* Backwards, the head counts down from 0. */
bool perf_ring_older(PerfRing *ring, PerfRecord *record)
{
    return take_record_before(ring, 0, record);
}

size_t perf_ring_drain(PerfRing *ring, PerfRecordVisitor *visit, void *context)
{
    for (PerfRecord record; take_record_before(ring, head_of(ring), &record);)
        visit(record, context);
    size_t room = ring->control->data_size - (ring->position - ring->control->data_tail);
    give_room_back(ring);
    return room;
}

static const uint64_t *take_words(Cursor *cursor, uint64_t count)
{
    return (const uint64_t *)cursor_take(cursor, count * sizeof(uint64_t));
}

const uint64_t *perf_take_kernel_chain(Cursor *sample, size_t *depth)
{
    uint64_t count = cursor_u64(sample);
    const uint64_t *addresses = take_words(sample, count);
    bool is_in_kernel = addresses && count > 1 && addresses[0] == PERF_CONTEXT_KERNEL;
    *depth = is_in_kernel ? count - 1 : 0;
    return is_in_kernel ? addresses + 1 : NULL;
}

bool perf_take_user_registers(Cursor *sample, Registers *registers)
{
    if (cursor_u64(sample) != PERF_SAMPLE_REGS_ABI_64)
        return false;
    const uint64_t *values = take_words(sample, (uint64_t)__builtin_popcountll(registers_perf_mask()));
    if (values)
        *registers = registers_from_perf(values);
    return values != NULL;
}

bool perf_take_user_stack(Cursor *sample, Registers *registers, StackCopy *stack)
{
    if (!perf_take_user_registers(sample, registers))
        return false;
    uint64_t room = cursor_u64(sample);
    const uint8_t *bytes = cursor_take(sample, room);
    uint64_t filled = room > 0 ? cursor_u64(sample) : 0;
    if (sample->failed)
        return false;
    *stack = (StackCopy){.start = registers_sp(registers), .bytes = bytes, .size = filled};
    return true;
}
