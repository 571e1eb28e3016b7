#include "sampler/counters/records.h"

#include <sys/sysmacros.h>

void notice_free(Notice *notice)
{
    if (notice->kind == NOTICE_SAMPLE) {
        g_bytes_unref(notice->sample.kernel_addresses);
        g_bytes_unref(notice->sample.stack);
    } else if (notice->kind == NOTICE_READINGS) {
        g_array_unref(notice->readings.meters);
    }
    g_free(notice);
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

static Notice *notice_new(NoticeKind kind, RecordOrigin origin)
{
    Notice notice = {.kind = kind, .time_ns = origin.time_ns, .pid = origin.pid, .tid = origin.tid};
    return g_memdup2(&notice, sizeof notice);
}

Notice *notice_of_sample(RecordOrigin origin, guint meter, Claim claim, Cursor *body)
{
    Notice *notice = notice_new(NOTICE_SAMPLE, origin);
    SampleNotice *sample = &notice->sample;
    *sample = (SampleNotice){.meter = meter, .claim = claim, .is_lost = body->left == 0};
    size_t depth;
    const uint64_t *addresses = perf_take_kernel_chain(body, &depth);
    if (addresses)
        sample->kernel_addresses = g_bytes_new(addresses, depth * sizeof *addresses);
    StackCopy copy;
    if (perf_take_user_stack(body, &sample->registers, &copy))
        sample->stack = g_bytes_new(copy.bytes, copy.size);
    return notice;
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

static Notice *notice_of_life(NoticeKind kind, RecordOrigin origin, Cursor *body)
{
    Notice *notice = notice_new(kind, origin);
    notice->pid = (pid_t)cursor_u32(body);
    notice->parent.pid = (pid_t)cursor_u32(body);
    notice->tid = (pid_t)cursor_u32(body);
    notice->parent.tid = (pid_t)cursor_u32(body);
    return notice;
}

/* One thread may rename another, so the origin does not tell whom it is about. */
static Notice *notice_about_task(NoticeKind kind, RecordOrigin origin, Cursor *body)
{
    origin.pid = (pid_t)cursor_u32(body);
    origin.tid = (pid_t)cursor_u32(body);
    Notice *notice = notice_new(kind, origin);
    if (kind == NOTICE_MAPPING) {
        read_mapping(&notice->mapping, body);
    } else {
        g_autofree char *name = take_text(body);
        g_strlcpy(notice->name, name, sizeof notice->name);
    }
    return notice;
}

static Notice *notice_of_gap(RecordOrigin origin, Cursor *body)
{
    Notice *notice = notice_new(NOTICE_GAP, origin);
    cursor_u64(body); /* the event's id again */
    notice->gap.lost = cursor_u64(body);
    return notice;
}

Notice *notice_of_record(RecordOrigin origin, PerfRecord *record)
{
    Cursor *body = &record->body;
    switch (record->type) {
    case PERF_RECORD_MMAP2:
        return notice_about_task(NOTICE_MAPPING, origin, body);
    case PERF_RECORD_COMM:
        return notice_about_task(record->misc & PERF_RECORD_MISC_COMM_EXEC ? NOTICE_EXEC : NOTICE_NAME,
                                 origin, body);
    case PERF_RECORD_FORK:
        return notice_of_life(NOTICE_BIRTH, origin, body);
    case PERF_RECORD_EXIT:
        return notice_of_life(NOTICE_EXIT, origin, body);
    case PERF_RECORD_LOST:
        return notice_of_gap(origin, body);
    default:
        return NULL;
    }
}
