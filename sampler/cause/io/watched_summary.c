#include "sampler/cause/io/watched_summary.h"

#include "sampler/cause/net/socket_threads.h"

#define SET_FLAGS                                                                                            \
    (WAIT_LISTENING | WAIT_INBOUND | WAIT_OUTBOUND | WAIT_WRITING | WAIT_AWAITS_REPLY | WAIT_KEPT_ALIVE |    \
     WAIT_PARTLY_UNKNOWN | WAIT_WATCHES_PROCESS)

typedef struct {
    WatchedSummary *summary;
    WatchedSource source;
    bool is_stale;
} PollWait;

WatchedSummary *watched_summary_new(bool is_large)
{
    WatchedSummary *summary = g_atomic_rc_box_new0(WatchedSummary);
    summary->items = watched_items_new();
    summary->is_large = is_large;
    return summary;
}

static void summary_clear(void *data)
{
    WatchedSummary *summary = data;
    g_array_unref(summary->items);
    g_clear_pointer(&summary->finished, g_array_unref);
    cause_clear(&summary->answer);
}

void watched_summary_unref(WatchedSummary *summary)
{
    g_atomic_rc_box_release_full(summary, summary_clear);
}

/* False if it is no socket. The tick left most of a large set unidentified. If this half is late, some of
 * those have closed, and the sockets that have their numbers now stand in for them. */
static bool identify_socket(pid_t tid, Item *item)
{
    g_auto(Descriptor) socket = descriptor_identify_socket(tid, item->watched.number);
    if (socket.type != DESCRIPTOR_SOCKET)
        return false;
    if (item->watched.inode && item->watched.inode != socket.inode)
        item->flags &= ~WAIT_WRITING;
    item->socket = socket_id_of(tid, &socket);
    return true;
}

static void finish_items(const Completion *completion, WatchedSummary *summary)
{
    g_clear_pointer(&summary->finished, g_array_unref);
    summary->finished = watched_items_new();
    summary->lacks_labels = false;
    g_auto(TrafficLook) look = {.reader = completion->finder->later.traffic, .tid = completion->tid};
    for (guint i = 0; i < summary->items->len; i++) {
        Item item = g_array_index(summary->items, Item, i);
        bool is_new = !item.label;
        item.label = g_strdup(item.label);
        if (is_new && summary->is_large && !identify_socket(completion->tid, &item))
            continue;
        bool looked =
            !is_new || watched_item_label(&item, completion->finder->later.sockets, completion->tid);
        summary->lacks_labels |= !looked;
        if (is_new || summary->is_large)
            watched_item_read_traffic(&item, &look);
        /* In a large set, some socket has always just closed. */
        if (summary->is_large && looked && item.connection.is_unknown)
            g_free(item.label);
        else
            g_array_append_val(summary->finished, item);
    }
}

static void finish(const Completion *completion, WatchedSummary *summary)
{
    uint64_t began_ns = summary->is_large ? clock_thread_cpu_ns() : 0;
    finish_items(completion, summary);
    cause_clear(&summary->answer);
    watched_items_describe(summary->finished, &summary->answer);
    if (summary->lacks_labels)
        summary->answer.flags &= ~WAIT_KEPT_ALIVE;
    if (summary->is_large)
        summary->cost_ns = clock_thread_cpu_ns() - began_ns;
}

static void note_served_sockets(const Completion *completion, const GArray *items)
{
    SocketThreads *threads = completion->finder->later.socket_threads;
    socket_threads_begin(threads, completion->tid);
    for (guint i = 0; i < items->len; i++) {
        const Item *item = &g_array_index(items, Item, i);
        if (item->flags & (WAIT_LISTENING | WAIT_INBOUND))
            socket_threads_add(threads, completion->pid, completion->tid, item->socket.inode);
    }
}

static bool complete(const Completion *completion, const void *subject)
{
    const PollWait *wait = subject;
    WatchedSummary *summary = wait->summary;
    Cause *answer = &summary->answer, *cause = completion->cause;
    if (!summary->finished || (summary->lacks_labels && !summary->is_large))
        finish(completion, summary);
    if (summary->last_tid != completion->tid)
        note_served_sockets(completion, summary->finished);
    if (!summary->last_tid || !summary->is_large)
        summary->has_party =
            !summary->lacks_labels &&
            watched_items_name_holder(summary->finished, &(Completion){completion->finder, completion->pid,
                                                                       completion->tid, answer});
    summary->last_tid = completion->tid;

    cause_set_resource(cause, g_strdup(answer->resource));
    cause->resource_type = answer->resource_type;
    cause->flags |= answer->flags;
    cause->holder_pid = answer->holder_pid;
    cause->holder_tid = answer->holder_tid;
    return summary->lacks_labels || summary->has_party || wait->is_stale ||
           (summary->is_large && answer->flags & WAIT_OUTBOUND);
}

static void clear(void *subject)
{
    watched_summary_unref(((PollWait *)subject)->summary);
}

/* Another thread may send a request, and a server may accept a connection, without waking the waiter. */
static void look(const Inquiry *inquiry, const void *subject)
{
    inquiry->cause->flags &= ~SET_FLAGS;
    ((const PollWait *)subject)->source.inquire(inquiry);
}

void watched_summary_wait(const Inquiry *inquiry, WatchedSummary *summary, WatchedSource source,
                          bool is_stale)
{
    static const FollowUp steady = {
        .subject_size = sizeof(PollWait),
        .clear = clear,
        .longest_pause_ns = 5 * NS_PER_S,
        .complete = complete,
    };
    static const FollowUp changing = {
        .subject_size = sizeof(PollWait),
        .clear = clear,
        .look = look,
        .longest_pause_ns = 5 * NS_PER_S,
        .complete = complete,
    };
    inquiry->cause->kind = WAIT_POLL;
    if (!summary->is_large)
        inquiry->cause->flags |= watched_items_flags(summary->items);
    bool may_change = summary->is_large || inquiry->cause->flags & WAIT_OUTBOUND;
    inquiry_follow_up(inquiry, may_change ? &changing : &steady,
                      &(PollWait){g_atomic_rc_box_acquire(summary), source, is_stale});
}
