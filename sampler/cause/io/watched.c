#include "sampler/cause/io/watched.h"

#include "sampler/cause/child/command.h"
#include "sampler/cause/common/name_list.h"
#include "sampler/cause/io/streams.h"
#include "sampler/cause/io/transfers.h"
#include "sampler/cause/net/network.h"
#include "sampler/cause/net/socket_cache.h"

/* What is most likely to be the reason for the wait comes first. */
typedef enum {
    RANK_ASKED, /* a server that was called, a child, or a client that is slow to read */
    RANK_SERVED,
    RANK_NAMED,
    RANK_PLUMBING,
} Rank;

typedef struct {
    char *label; /* NULL for a socket that the tick had no time for */
    Rank rank;
    uint32_t flags;
    SocketId socket;
    uint64_t peer;
    uint64_t listener;
} Item;

/* The items of RANK_ASKED. */
typedef struct {
    Item first; /* without its label */
    unsigned count;
    bool is_one_party; /* one local client, or connections to one local listener */
} Asked;

enum {
    STANDARD_STREAMS = 3
};

static void item_clear(void *item)
{
    g_free(((Item *)item)->label);
}

void watched_add(WatchedSet *set, Watched watched)
{
    if (set->count < WATCHED_MOST)
        set->items[set->count++] = watched;
}

static bool is_slow_client(const Item *item)
{
    return item->flags & WAIT_INBOUND && item->flags & WAIT_WRITING;
}

static bool label_socket(SocketCache *cache, pid_t tid, Item *item)
{
    g_auto(Connection) connection = {0};
    bool looked = socket_cache_describe(cache, tid, &item->socket, NULL, &connection);
    /* Clients come and go, so they all go by the name of their listener. */
    item->label = g_strdup(connection.service ? connection.service : connection.text);
    item->flags |= connection.flags;
    item->peer = connection.peer;
    item->listener = connection.listener;
    item->rank =
        connection.flags & WAIT_OUTBOUND ? RANK_ASKED : (connection.flags ? RANK_SERVED : RANK_PLUMBING);
    if (is_slow_client(item)) {
        g_free(item->label);
        item->label = g_strconcat(connection.text, " (full)", NULL);
        item->rank = RANK_ASKED;
    }
    return looked;
}

static Descriptor identify(const Inquiry *inquiry, const Watched *watched)
{
    Descriptor descriptor = descriptor_identify(inquiry->waiter->tid, watched->number);
    if (watched->inode && descriptor.inode && descriptor.inode != watched->inode) {
        descriptor_clear(&descriptor);
        descriptor.type = DESCRIPTOR_CLOSED;
    }
    return descriptor;
}

/* The cause that waiting on this descriptor alone would have. */
static Cause cause_alone(const Inquiry *inquiry, const Watched *watched, const Descriptor *descriptor)
{
    Cause cause = {.flags = inquiry->cause->flags | (watched->writing ? WAIT_WRITING : 0)};
    transfers_wait_on(&(Inquiry){inquiry->finder, inquiry->waiter, &cause}, descriptor, false);
    return cause;
}

/* libuv gives its children socket pairs in place of pipes. */
static void label_child(pid_t tid, Item *item)
{
    g_auto(Descriptor) peer = descriptor_of_socket(item->peer);
    pid_t child = streams_find_child(tid, &peer, false);
    g_auto(Command) command = child ? command_of(child) : (Command){0};
    if (!command.text)
        return;
    g_free(item->label);
    item->label = g_strconcat("socket pair from ", command.text, NULL);
    item->rank = RANK_ASKED;
}

static Item item_for_socket(const Inquiry *inquiry, const Watched *watched, const Descriptor *socket)
{
    pid_t tid = inquiry->waiter->tid;
    Item item = {.flags = watched->writing ? WAIT_WRITING : 0, .socket = socket_id_of(tid, socket)};
    if (!label_socket(inquiry->finder->tick.sockets, tid, &item))
        g_clear_pointer(&item.label, g_free);
    else if (item.peer && item.rank == RANK_PLUMBING)
        label_child(tid, &item);
    return item;
}

static Item item_for(const Cause *alone, const Descriptor *descriptor)
{
    Rank rank = descriptor->link[0] == '/' ? RANK_NAMED : RANK_PLUMBING;
    return (Item){
        .label = alone->resource ? g_strdup(alone->resource) : descriptor_name(descriptor),
        .rank = alone->holder_pid ? RANK_ASKED : rank,
        .flags = alone->flags & WAIT_WRITING,
    };
}

static void asked_add(Asked *asked, const Item *item)
{
    if (asked->count++ > 0) {
        asked->is_one_party &= item->listener && item->listener == asked->first.listener;
        return;
    }
    asked->first = (Item){.socket = item->socket, .peer = item->peer, .listener = item->listener};
    asked->is_one_party = is_slow_client(item) ? item->peer : item->listener;
}

/* An event loop that needs something of only one process can be waiting for no other. True if that is so. */
static bool name_holder(const Completion *completion, const Asked *asked)
{
    if (!asked->is_one_party)
        return false;
    Connection connection = {.peer = asked->first.peer, .listener = asked->first.listener};
    pid_t holder = network_find_other_end(completion, &asked->first.socket, &connection, asked->count > 1);
    cause_set_holder(completion->cause, holder, 0, false);
    return true;
}

static bool complete(const Completion *completion, const void *subject)
{
    const GArray *summary = *(GArray *const *)subject;
    g_autoptr(NameList) labels = name_list_new();
    Asked asked = {0};
    bool unfinished = false, has_tcp = false;
    for (unsigned i = 0; i < summary->len; i++) {
        Item item = g_array_index(summary, Item, i);
        g_autofree char *late_label = NULL;
        if (!item.label) {
            unfinished |= !label_socket(completion->finder->later.sockets, completion->tid, &item);
            late_label = item.label;
        }
        name_list_add(labels, (int)item.rank, item.label);
        completion->cause->flags |= item.flags;
        has_tcp |= item.socket.inode && item.socket.family == SOCKET_TCP;
        if (item.rank == RANK_ASKED)
            asked_add(&asked, &item);
    }
    cause_set_resource(completion->cause, name_list_text(labels));
    completion->cause->resource_type = has_tcp ? RESOURCE_TCP : RESOURCE_OTHER;
    return unfinished || (summary->len < WATCHED_MOST && name_holder(completion, &asked));
}

static void clear(void *subject)
{
    g_array_unref(*(GArray **)subject);
}

void watched_wait_as_before(const Inquiry *inquiry, GArray *summary)
{
    static const FollowUp follow_up = {
        .subject_size = sizeof(GArray *),
        .clear = clear,
        .longest_pause_ns = 5 * NS_PER_S,
        .complete = complete,
    };
    inquiry->cause->kind = WAIT_POLL;
    inquiry_follow_up(inquiry, &follow_up, &(GArray *){g_array_ref(summary)});
}

static void move_cause(Cause *to, Cause *from)
{
    cause_clear(to);
    *to = *from;
    *from = (Cause){0};
}

/* Waiting on a child's output and errors at once is still a wait for that child. */
static bool wait_for_one_party(const Inquiry *inquiry, const WatchedSet *set)
{
    g_auto(Cause) chosen = {0};
    for (size_t i = 0; i < set->count; i++) {
        g_auto(Descriptor) descriptor = identify(inquiry, &set->items[i]);
        bool is_alone =
            set->count == 1 && descriptor.type != DESCRIPTOR_FILE && descriptor.type != DESCRIPTOR_DEVICE;
        if (descriptor.type == DESCRIPTOR_CLOSED || (!is_alone && descriptor.type != DESCRIPTOR_PIPE))
            return false;
        g_auto(Cause) alone = cause_alone(inquiry, &set->items[i], &descriptor);
        if (!is_alone && (!alone.holder_pid || (i > 0 && alone.holder_pid != chosen.holder_pid)))
            return false;
        if (i == 0 || !set->items[i].writing)
            move_cause(&chosen, &alone);
    }
    move_cause(inquiry->cause, &chosen);
    return true;
}

GArray *watched_wait(const Inquiry *inquiry, const WatchedSet *set)
{
    if (set->count == 0)
        inquiry->cause->kind = WAIT_SLEEP;
    if (set->count == 0 || (set->count <= STANDARD_STREAMS && wait_for_one_party(inquiry, set)))
        return NULL;

    GArray *summary = g_array_new(FALSE, FALSE, sizeof(Item));
    g_array_set_clear_func(summary, item_clear);
    for (const Watched *watched = set->items; watched < set->items + set->count; watched++) {
        g_auto(Descriptor) descriptor = identify(inquiry, watched);
        if (descriptor.type == DESCRIPTOR_CLOSED)
            continue;
        bool is_socket = descriptor.type == DESCRIPTOR_SOCKET;
        g_auto(Cause) alone = is_socket ? (Cause){0} : cause_alone(inquiry, watched, &descriptor);
        Item item =
            is_socket ? item_for_socket(inquiry, watched, &descriptor) : item_for(&alone, &descriptor);
        g_array_append_val(summary, item);
    }
    watched_wait_as_before(inquiry, summary);
    return summary;
}
