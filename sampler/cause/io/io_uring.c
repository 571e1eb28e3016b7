#include "sampler/cause/io/io_uring.h"

#include "base/kernel_abi.h"
#include "proc/descriptor.h"
#include "proc/maps.h"
#include "sampler/cause/common/name_list.h"
#include "sampler/cause/common/text_cache.h"
#include "sampler/cause/common/wchan.h"

#include <linux/io_uring.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RING_NAME "anon_inode:[io_uring]"

enum {
    MOST_ENTRIES = 1024,
    INFO_TRIES = 20,
    INFO_PAUSE_US = 20,
};

typedef struct {
    int number;
    bool has_requests; /* under way, as the thread waits */
} RingWait;

static const char *operation_name(unsigned long operation)
{
    static const char *const names[] = {
        [IORING_OP_READV] = "read",    [IORING_OP_READ] = "read",     [IORING_OP_READ_FIXED] = "read",
        [IORING_OP_WRITEV] = "write",  [IORING_OP_WRITE] = "write",   [IORING_OP_WRITE_FIXED] = "write",
        [IORING_OP_RECV] = "recv",     [IORING_OP_RECVMSG] = "recv",  [IORING_OP_SEND] = "send",
        [IORING_OP_SENDMSG] = "send",  [IORING_OP_ACCEPT] = "accept", [IORING_OP_CONNECT] = "connect",
        [IORING_OP_POLL_ADD] = "poll",
    };
    return operation < G_N_ELEMENTS(names) ? names[operation] : NULL;
}

/* Printing an IORING_SETUP_SQPOLL ring races with the exit of its thread, which has crashed kernels
 * (CVE-2023-46862, CVE-2025-38106). */
static bool has_polling_thread(pid_t tid)
{
    g_autoptr(DIR) threads = process_open_folder(tid, "task");
    ProcStat stat;
    for (pid_t other; (other = process_next_number(threads)) >= 0;)
        if (proc_read_stat(other, other, &stat) && g_str_has_prefix(stat.name, "iou-sqp"))
            return true;
    return false;
}

/* NULL if it must not or cannot be read. The kernel prints nothing while the ring's owner submits. */
static char *ring_info(Opening ring)
{
    if (has_polling_thread(ring.pid))
        return NULL;
    for (int tries = 1;; tries++, g_usleep(INFO_PAUSE_US)) {
        g_autofree char *info = descriptor_info(ring.pid, ring.number);
        if (!info || strstr(info, "\nPollList:") || tries == INFO_TRIES)
            return g_steal_pointer(&info);
    }
}

/* The kernel lists the operations that wait in a ring, but not their descriptors. */
static char *ring_text(Opening ring)
{
    g_autofree char *info = ring_info(ring);
    g_autoptr(NameList) operations = name_list_new();
    const char *list = info ? strstr(info, "\nPollList:") : NULL;
    const char *end = list ? strstr(list, "\nCqOverflowList:") : NULL;
    while (list && (list = strstr(list + 1, " op=")) && (!end || list < end))
        name_list_add(operations, 0, operation_name(strtoul(list + strlen(" op="), NULL, 10)));
    g_autofree char *names = name_list_text(operations);
    return g_strjoin(": ", "io_uring", names, NULL);
}

/* The first entries of the submission queue, which keep the latest requests after the kernel has taken them.
 * Before Linux 6.10 they cannot be read from outside. */
static size_t read_entries(Opening ring, const char *info, struct io_uring_sqe *entries)
{
    uint64_t inode;
    g_autofree char *text =
        proc_parse_field(info, "ino:", 10, &inode) ? mm_guard_read_maps(NULL, ring.pid, ring.pid) : NULL;
    g_autoptr(GArray) maps = text ? maps_parse(text) : NULL;
    for (guint i = 0; maps && i < maps->len; i++) {
        const Mapping *queue = &g_array_index(maps, Mapping, i);
        if (queue->inode != inode || queue->offset != IORING_OFF_SQES || strcmp(queue->path, RING_NAME) != 0)
            continue;
        g_auto(Fd) memory = process_open(ring.pid, "mem");
        size_t wanted = MIN(queue->end - queue->start, MOST_ENTRIES * sizeof *entries);
        ssize_t size = pread(memory, entries, wanted, (off_t)queue->start);
        return MAX(size, 0) / sizeof *entries;
    }
    return 0;
}

/* A request that posts no result would pass for one under way ever after. */
static bool can_be_on_disk(const struct io_uring_sqe *entry)
{
    static const uint8_t operations[] = {
        IORING_OP_READ,  IORING_OP_READV,     IORING_OP_READ_FIXED,
        IORING_OP_WRITE, IORING_OP_WRITEV,    IORING_OP_WRITE_FIXED,
        IORING_OP_FSYNC, IORING_OP_FALLOCATE, IORING_OP_SYNC_FILE_RANGE,
    };
    return memchr(operations, entry->opcode, sizeof operations) && !(entry->flags & IOSQE_CQE_SKIP_SUCCESS);
}

/* False if the request is not for a file. A registered or closed one has no name. */
static bool add_file(NameList *files, pid_t tid, const struct io_uring_sqe *entry)
{
    if (entry->flags & IOSQE_FIXED_FILE)
        return true;
    g_auto(Descriptor) file = descriptor_identify(tid, entry->fd);
    name_list_add(files, 0, file.link);
    return file.type == DESCRIPTOR_FILE || file.type == DESCRIPTOR_CLOSED;
}

/* The files of a ring that has lately served nothing else, and in which nothing waits to be polled; or NULL.
 */
static char *ring_files(Opening ring)
{
    g_autofree char *info = ring_info(ring);
    if (!info || !strstr(info, "\nPollList:\nCqOverflowList:"))
        return NULL;
    g_autofree struct io_uring_sqe *entries = g_new(struct io_uring_sqe, MOST_ENTRIES);
    size_t count = read_entries(ring, info, entries);
    g_autoptr(NameList) files = name_list_new();
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    for (const struct io_uring_sqe *entry = entries; entry < entries + count; entry++) {
        if (entry->opcode == IORING_OP_NOP)
            continue;
        bool is_new = g_hash_table_add(numbers, GINT_TO_POINTER(entry->fd));
        if (!can_be_on_disk(entry) || (is_new && !add_file(files, ring.pid, entry)))
            return NULL;
    }
    return g_hash_table_size(numbers) > 0 ? name_list_text(files) ?: g_strdup("io_uring") : NULL;
}

static bool complete(const Completion *completion, const void *subject)
{
    const RingWait *wait = subject;
    Cause *cause = completion->cause;
    Opening ring = {completion->tid, wait->number};
    char *files =
        wait->has_requests ? text_cache_get(completion->finder->later.ring_files, ring, ring_files) : NULL;
    cause_set_resource(cause, files ?: text_cache_get(completion->finder->later.rings, ring, ring_text));
    if (files)
        cause->kind = WAIT_DISK;
    else if (strstr(cause->resource, "accept"))
        cause->flags |= WAIT_LISTENING;
    return false;
}

/* A thread that collects the results of others waits in the same way when there are none to come. */
static bool has_requests(const Inquiry *inquiry, int number)
{
    /* The start of the kernel's struct io_rings. Its masks show whether this is the layout. */
    struct {
        uint32_t sq_head, sq_tail, cq_head, cq_tail, sq_mask, cq_mask, sq_entries, cq_entries;
    } rings;
    const Waiter *waiter = inquiry->waiter;
    uint64_t start = waiter->space ? address_space_find_file(waiter->space, RING_NAME,
                                                             descriptor_inode(waiter->tid, number))
                                   : 0;
    if (!start || !inquiry_read(inquiry, start, &rings, sizeof rings) ||
        rings.sq_entries != rings.sq_mask + 1 || rings.cq_entries != rings.cq_mask + 1)
        return false;
    /* The results that it asked for may have come just now, before it has had a CPU. */
    bool is_over = rings.cq_tail - rings.cq_head >= MAX((uint32_t)inquiry_argument(inquiry, 2), 1);
    return is_over || (int32_t)(rings.sq_head - rings.cq_tail) > 0;
}

void io_uring_inquire(const Inquiry *inquiry)
{
    static const FollowUp follow_up = {
        .subject_size = sizeof(RingWait),
        .longest_pause_ns = NS_PER_S,
        .complete = complete,
    };
    cause_set_resource(inquiry->cause, g_strdup("io_uring"));
    if (inquiry->waiter->state == 'D' && wchan_wait_kind(inquiry->waiter->wchan) == WAIT_DISK)
        inquiry->cause->kind = WAIT_DISK;
    /* The kernel's workers show the call that started them, and no place in user code. */
    bool is_worker = inquiry->waiter->call->pc == 0;
    if (is_worker || inquiry_argument(inquiry, 3) & IORING_ENTER_REGISTERED_RING)
        return;
    int number = (int)inquiry_argument(inquiry, 0);
    inquiry_follow_up(inquiry, &follow_up, &(RingWait){number, has_requests(inquiry, number)});
}
