#include "sampler/cause/io/polls.h"

#include "base/kernel_abi.h"
#include "proc/descriptor.h"
#include "proc/process.h"
#include "sampler/cause/common/name_list.h"
#include "sampler/cause/common/text_cache.h"
#include "sampler/cause/io/watched.h"

#include <linux/io_uring.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

enum {
    SMALL_POLL = -1, /* in place of an epoll descriptor */
    LARGE_POLL = -2,
    MOST_SELECTED = 16 * 1024,
    WORD_BITS = 64,
};

/* A thread may poll one descriptor between two polls of many, so a small set has a key of its own. */
static void wait_on(const Inquiry *inquiry, const WatchedSet *set, void (*inquire)(const Inquiry *))
{
    WatchedSource source = {{inquiry->waiter->tid, set->len > WATCHED_FEW ? LARGE_POLL : SMALL_POLL},
                            inquire};
    if (set->len > WATCHED_MOST)
        watched_wait_on_many(inquiry, source);
    else if (!watched_wait_as_before(inquiry, source))
        watched_wait(inquiry, source, set);
}

void polls_poll(const Inquiry *inquiry)
{
    uint32_t count = (uint32_t)inquiry_argument(inquiry, 1);
    size_t known = MIN(count, WATCHED_MOST + 1);
    g_autofree struct pollfd *entries = g_new(struct pollfd, known);
    if (known > 0 && !inquiry_read(inquiry, inquiry_argument(inquiry, 0), entries, known * sizeof *entries))
        return;
    g_autoptr(WatchedSet) set = watched_set_new();
    for (size_t i = 0; i < known; i++) {
        Watched watched = {entries[i].fd, (entries[i].events & (POLLIN | POLLOUT)) == POLLOUT, 0};
        if (watched.number >= 0)
            g_array_append_val(set, watched);
    }
    if (known == count || set->len > WATCHED_MOST)
        wait_on(inquiry, set, polls_poll);
}

void polls_select(const Inquiry *inquiry)
{
    enum {
        READING,
        WRITING,
        EXCEPTIONS,
        SET_COUNT
    };
    uint32_t count = (uint32_t)inquiry_argument(inquiry, 0);
    if (count > MOST_SELECTED)
        return;
    uint64_t bits[SET_COUNT][MOST_SELECTED / WORD_BITS] = {0};
    size_t size = (count + WORD_BITS - 1) / WORD_BITS * sizeof(uint64_t);
    for (int i = 0; i < SET_COUNT && size > 0; i++) {
        uint64_t address = inquiry_argument(inquiry, 1 + i);
        if (address && !inquiry_read(inquiry, address, bits[i], size))
            return;
    }

    g_autoptr(WatchedSet) set = watched_set_new();
    for (uint32_t number = 0; number < count; number++) {
        uint64_t word = number / WORD_BITS, bit = UINT64_C(1) << number % WORD_BITS;
        Watched watched = {(int)number, bits[WRITING][word] & ~bits[READING][word] & bit, 0};
        if ((bits[READING][word] | bits[WRITING][word] | bits[EXCEPTIONS][word]) & bit)
            g_array_append_val(set, watched);
    }
    wait_on(inquiry, set, polls_select);
}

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

/* The kernel lists the operations that wait in a ring, but not their descriptors. */
static char *ring_text(Opening ring)
{
    g_autofree char *info = has_polling_thread(ring.pid) ? NULL : descriptor_info(ring.pid, ring.number);
    g_autoptr(NameList) operations = name_list_new();
    const char *list = info ? strstr(info, "\nPollList:") : NULL;
    const char *end = list ? strstr(list, "\nCqOverflowList:") : NULL;
    while (list && (list = strstr(list + 1, " op=")) && (!end || list < end))
        name_list_add(operations, 0, operation_name(strtoul(list + strlen(" op="), NULL, 10)));
    g_autofree char *names = name_list_text(operations);
    return g_strjoin(": ", "io_uring", names, NULL);
}

static bool complete_ring(const Completion *completion, const void *subject)
{
    Opening ring = {completion->tid, *(const int *)subject};
    cause_set_resource(completion->cause, text_cache_get(completion->finder->later.rings, ring, ring_text));
    if (strstr(completion->cause->resource, "accept"))
        completion->cause->flags |= WAIT_LISTENING;
    return false;
}

void polls_io_uring(const Inquiry *inquiry)
{
    static const FollowUp follow_up = {
        .subject_size = sizeof(int),
        .longest_pause_ns = NS_PER_S,
        .complete = complete_ring,
    };
    cause_set_resource(inquiry->cause, g_strdup("io_uring"));
    if (!(inquiry_argument(inquiry, 3) & IORING_ENTER_REGISTERED_RING))
        inquiry_follow_up(inquiry, &follow_up, &(int){(int)inquiry_argument(inquiry, 0)});
}
