#include "sampler/counters/records.h"

#include <sys/sysmacros.h>

void kernel_record_free(KernelRecord *kernel_record)
{
    if (kernel_record->kind == KERNEL_RECORD_SAMPLE) {
        g_bytes_unref(kernel_record->sample.kernel_addresses);
        g_bytes_unref(kernel_record->sample.stack);
    } else if (kernel_record->kind == KERNEL_RECORD_READINGS) {
        g_array_unref(kernel_record->readings.meters);
    }
    g_free(kernel_record);
}

static void take_shared_fields(Cursor *cursor, RecordOrigin *origin)
{
    origin->pid = (pid_t)cursor_u32(cursor);
    origin->tid = (pid_t)cursor_u32(cursor);
    origin->time_ns = cursor_u64(cursor);
    origin->copy_id = cursor_u64(cursor);
}

RecordOrigin record_take_origin(PerfRecord *record)
{
    Cursor *body = &record->body;
    const size_t trailer_size = 4 * sizeof(uint64_t);
    RecordOrigin origin = {0};
    if (record->type == PERF_RECORD_SAMPLE) {
        origin.event_id = cursor_u64(body);
        take_shared_fields(body, &origin);
    } else if (body->left >= trailer_size) {
        body->left -= trailer_size;
        Cursor trailer = cursor_over(body->next + body->left, trailer_size);
        take_shared_fields(&trailer, &origin);
        origin.event_id = cursor_u64(&trailer);
    }
    return origin;
}

static KernelRecord *kernel_record_new(KernelRecordKind kind, RecordOrigin origin)
{
    KernelRecord kernel_record = {
        .kind = kind, .time_ns = origin.time_ns, .pid = origin.pid, .tid = origin.tid};
    return g_memdup2(&kernel_record, sizeof kernel_record);
}

KernelRecord *kernel_record_of_sample(RecordOrigin origin, guint meter, Claim claim, Cursor *body)
{
    KernelRecord *kernel_record = kernel_record_new(KERNEL_RECORD_SAMPLE, origin);
    SampleRecord *sample = &kernel_record->sample;
    *sample = (SampleRecord){.meter = meter, .claim = claim, .is_lost = body->left == 0};
    size_t depth;
    const uint64_t *addresses = perf_take_kernel_chain(body, &depth);
    if (addresses)
        sample->kernel_addresses = g_bytes_new(addresses, depth * sizeof *addresses);
    StackCopy copy;
    if (perf_take_user_stack(body, &sample->registers, &copy))
        sample->stack = g_bytes_new(copy.bytes, copy.size);
    return kernel_record;
}

static char *take_text(const Cursor *body)
{
    return g_strndup((const char *)body->next, body->left);
}

static void read_mapping(Mapping *mapping, Cursor *body)
{
    mapping->start = cursor_u64(body);
    mapping->end = mapping->start + cursor_u64(body);
    mapping->offset = cursor_u64(body);
    uint32_t major = cursor_u32(body);
    mapping->device = makedev(major, cursor_u32(body));
    mapping->inode = cursor_u64(body);
    mapping->generation = cursor_u64(body);
    mapping->executable = true;
    cursor_take(body, 2 * sizeof(uint32_t)); /* protection and flags */
    g_autofree char *path = take_text(body);
    mapping->path = g_intern_string(maps_trim_path(path));
}

static KernelRecord *kernel_record_of_life(KernelRecordKind kind, RecordOrigin origin, Cursor *body)
{
    KernelRecord *kernel_record = kernel_record_new(kind, origin);
    kernel_record->pid = (pid_t)cursor_u32(body);
    kernel_record->parent.pid = (pid_t)cursor_u32(body);
    kernel_record->tid = (pid_t)cursor_u32(body);
    kernel_record->parent.tid = (pid_t)cursor_u32(body);
    return kernel_record;
}

/* One thread may rename another, so the origin does not tell whom it is about. */
static KernelRecord *kernel_record_about_task(KernelRecordKind kind, RecordOrigin origin, Cursor *body)
{
    origin.pid = (pid_t)cursor_u32(body);
    origin.tid = (pid_t)cursor_u32(body);
    KernelRecord *kernel_record = kernel_record_new(kind, origin);
    if (kind == KERNEL_RECORD_MAPPING) {
        read_mapping(&kernel_record->mapping, body);
    } else {
        g_autofree char *name = take_text(body);
        g_strlcpy(kernel_record->name, name, sizeof kernel_record->name);
    }
    return kernel_record;
}

static KernelRecord *kernel_record_of_gap(RecordOrigin origin, Cursor *body)
{
    KernelRecord *kernel_record = kernel_record_new(KERNEL_RECORD_GAP, origin);
    cursor_u64(body); /* the event's id again */
    kernel_record->gap.lost = cursor_u64(body);
    return kernel_record;
}

KernelRecord *kernel_record_parse(RecordOrigin origin, PerfRecord *record)
{
    Cursor *body = &record->body;
    switch (record->type) {
    case PERF_RECORD_MMAP2:
        return kernel_record_about_task(KERNEL_RECORD_MAPPING, origin, body);
    case PERF_RECORD_COMM:
        return kernel_record_about_task(record->misc & PERF_RECORD_MISC_COMM_EXEC ? KERNEL_RECORD_EXEC
                                                                                  : KERNEL_RECORD_NAME,
                                        origin, body);
    case PERF_RECORD_FORK:
        return kernel_record_of_life(KERNEL_RECORD_BIRTH, origin, body);
    case PERF_RECORD_EXIT:
        return kernel_record_of_life(KERNEL_RECORD_EXIT, origin, body);
    case PERF_RECORD_LOST:
        return kernel_record_of_gap(origin, body);
    default:
        return NULL;
    }
}
