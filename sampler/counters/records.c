#include "sampler/counters/records.h"

#include <sys/sysmacros.h>

void kernel_record_free(KernelRecord *record)
{
    if (record->kind == KERNEL_RECORD_SAMPLE) {
        g_bytes_unref(record->sample.kernel_addresses);
        g_bytes_unref(record->sample.stack);
    } else if (record->kind == KERNEL_RECORD_READINGS) {
        g_array_unref(record->readings.meters);
    }
    g_free(record);
}

KernelRecord kernel_record_of_sample(RecordOrigin origin, guint meter, Claim claim, Cursor *body)
{
    SampleRecord sample = {.meter = meter, .claim = claim, .is_lost = body->left == 0};
    size_t depth;
    const uint64_t *addresses = perf_take_kernel_chain(body, &depth);
    if (addresses)
        sample.kernel_addresses = g_bytes_new(addresses, depth * sizeof *addresses);
    StackCopy copy;
    if (perf_take_user_stack(body, &sample.registers, &copy))
        sample.stack = g_bytes_new(copy.bytes, copy.size);
    return (KernelRecord){KERNEL_RECORD_SAMPLE, origin.time_ns, origin.pid, origin.tid, .sample = sample};
}

static char *take_text(const Cursor *body)
{
    return g_strndup((const char *)body->next, body->left);
}

static void read_mmap2(KernelRecord *record, Cursor *body)
{
    Mapping *mapping = &record->mapping;
    record->pid = (pid_t)cursor_u32(body);
    record->tid = (pid_t)cursor_u32(body);
    *mapping = (Mapping){.start = cursor_u64(body), .executable = true};
    mapping->end = mapping->start + cursor_u64(body);
    mapping->offset = cursor_u64(body);
    uint32_t major = cursor_u32(body);
    mapping->device = makedev(major, cursor_u32(body));
    mapping->inode = cursor_u64(body);
    mapping->generation = cursor_u64(body);
    cursor_take(body, 2 * sizeof(uint32_t)); /* protection and flags */
    g_autofree char *path = take_text(body);
    mapping->path = g_intern_string(maps_trim_path(path));
}

/* One thread may rename another, so the origin does not tell whom it is about. */
static void read_comm(KernelRecord *record, Cursor *body)
{
    record->pid = (pid_t)cursor_u32(body);
    record->tid = (pid_t)cursor_u32(body);
    g_autofree char *name = take_text(body);
    g_strlcpy(record->name, name, sizeof record->name);
}

static void read_fork_or_exit(KernelRecord *record, Cursor *body)
{
    record->pid = (pid_t)cursor_u32(body);
    record->parent.pid = (pid_t)cursor_u32(body);
    record->tid = (pid_t)cursor_u32(body);
    record->parent.tid = (pid_t)cursor_u32(body);
}

bool kernel_record_parse(RingRecord raw, KernelRecord *record)
{
    Cursor *body = &raw.record.body;
    *record = (KernelRecord){.time_ns = raw.origin.time_ns};
    switch (raw.record.type) {
    case PERF_RECORD_MMAP2:
        record->kind = KERNEL_RECORD_MAPPING;
        read_mmap2(record, body);
        return true;
    case PERF_RECORD_COMM:
        record->kind = raw.record.misc & PERF_RECORD_MISC_COMM_EXEC ? KERNEL_RECORD_EXEC : KERNEL_RECORD_NAME;
        read_comm(record, body);
        return true;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        record->kind = raw.record.type == PERF_RECORD_FORK ? KERNEL_RECORD_BIRTH : KERNEL_RECORD_EXIT;
        read_fork_or_exit(record, body);
        return true;
    case PERF_RECORD_LOST:
        record->kind = KERNEL_RECORD_GAP;
        cursor_u64(body); /* the event's id again */
        record->gap.lost = cursor_u64(body);
        return true;
    default:
        return false;
    }
}
