#include "sampler/cause/io/watched.h"

#include "recording/resource_label.h"
#include "sampler/cause/child/command.h"
#include "sampler/cause/io/streams.h"
#include "sampler/cause/io/transfers.h"
#include "sampler/cause/io/watched_summary.h"

#define LABEL_LIFE_NS NS_PER_S
#define SHORTEST_PAUSE_NS (100 * NS_PER_MS)
#define PAUSE_PER_DESCRIPTOR_NS NS_PER_MS
#define MANY_PAUSE_NS NS_PER_S

enum {
    STANDARD_STREAMS = 3,
    MOST_CACHED = 4096,
    PAUSE_PER_COST = 100, /* so all large sets together take 1% of a CPU */
};

typedef struct {
    WatchedSummary *summary; /* NULL for a set that was not read, or needs no summary */
    uint64_t read_ns;
    uint64_t labels_expire_ns;
    uint64_t due_ns; /* until then a large set is not read again */
    bool is_paced;   /* `due_ns` allows for what the summary cost */
} KnownSet;

static void known_set_free(void *data)
{
    KnownSet *known = data;
    g_clear_pointer(&known->summary, watched_summary_unref);
    g_free(known);
}

Cache watched_cache_new(void)
{
    return cache_new(MOST_CACHED, known_set_free);
}

WatchedSet *watched_set_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(Watched));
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
    g_auto(Descriptor) peer = descriptor_of_socket(item->connection.peer);
    pid_t child = streams_find_child(tid, &peer, false);
    g_auto(Command) command = child ? command_of(child) : (Command){0};
    if (!command.text)
        return;
    g_free(item->label);
    item->label = g_strconcat("socket pair" LABEL_FROM, command.text, NULL);
    item->rank = RANK_ASKED;
    item->flags |= WAIT_WATCHES_PROCESS;
}

static void label_socket(const Inquiry *inquiry, Item *item)
{
    if (!watched_item_label(item, inquiry->finder->tick.sockets, inquiry->waiter->tid))
        g_clear_pointer(&item->label, g_free);
    else if (item->connection.peer && item->rank == RANK_PLUMBING)
        label_child(inquiry->waiter->tid, item);
}

static void label_other(const Inquiry *inquiry, Item *item, const Descriptor *descriptor)
{
    g_auto(Cause) alone = cause_alone(inquiry, &item->watched, descriptor);
    Rank rank = descriptor->link[0] == '/' ? RANK_NAMED : RANK_PLUMBING;
    const char *label = alone.resource ?: alone.kind == WAIT_PIPE ? "pipe" : NULL;
    item->label = label ? g_strdup(label) : descriptor_name(descriptor);
    item->rank = alone.holder_pid ? RANK_ASKED : rank;
    item->flags |= alone.holder_pid ? WAIT_WATCHES_PROCESS : 0;
}

static Item unlabelled(Watched watched)
{
    return (Item){.watched = watched, .flags = watched.writing ? WAIT_WRITING : 0};
}

static bool copy_earlier(const WatchedSummary *earlier, Item *item)
{
    for (guint i = 0; earlier && item->watched.inode && i < MIN(earlier->items->len, WATCHED_FEW); i++) {
        const Item *old = &g_array_index(earlier->items, Item, i);
        if (old->watched.number != item->watched.number || old->watched.inode != item->watched.inode ||
            old->watched.writing != item->watched.writing)
            continue;
        if (!old->label || old->connection.is_unknown)
            return false;
        *item = *old;
        item->label = g_strdup(old->label);
        return true;
    }
    return false;
}

/* False if the descriptor has closed. */
static bool fill_item(const Inquiry *inquiry, const WatchedSummary *earlier, bool is_large, Item *item)
{
    if (copy_earlier(earlier, item))
        return true;
    g_auto(Descriptor) descriptor = identify(inquiry, &item->watched);
    if (descriptor.type == DESCRIPTOR_CLOSED)
        return false;
    item->watched.inode = item->watched.inode ?: descriptor.inode;
    if (copy_earlier(earlier, item))
        return true;
    if (descriptor.type != DESCRIPTOR_SOCKET) {
        label_other(inquiry, item, &descriptor);
        return true;
    }
    item->socket = socket_id_of(inquiry->waiter->tid, &descriptor);
    if (!is_large || item->socket.family == SOCKET_UNIX) /* that may lead to a child */
        label_socket(inquiry, item);
    return true;
}

static WatchedSummary *summarize(const Inquiry *inquiry, const WatchedSet *set, const WatchedSummary *earlier)
{
    WatchedSummary *summary = watched_summary_new(set->len > WATCHED_FEW);
    for (guint i = 0; i < set->len; i++) {
        Item item = unlabelled(g_array_index(set, Watched, i));
        if (i >= WATCHED_FEW || fill_item(inquiry, earlier, summary->is_large, &item))
            g_array_append_val(summary->items, item);
    }
    g_auto(TrafficLook) look = {.reader = inquiry->finder->tick.traffic, .tid = inquiry->waiter->tid};
    for (guint i = 0; i < summary->items->len && !summary->is_large; i++)
        watched_item_read_traffic(&g_array_index(summary->items, Item, i), &look);
    return summary;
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
    for (guint i = 0; i < set->len; i++) {
        const Watched *watched = &g_array_index(set, Watched, i);
        g_auto(Descriptor) descriptor = identify(inquiry, watched);
        bool is_alone =
            set->len == 1 && descriptor.type != DESCRIPTOR_FILE && descriptor.type != DESCRIPTOR_DEVICE;
        if (descriptor.type == DESCRIPTOR_CLOSED || (!is_alone && descriptor.type != DESCRIPTOR_PIPE))
            return false;
        g_auto(Cause) alone = cause_alone(inquiry, watched, &descriptor);
        bool is_childs = alone.holder_pid || alone.flags & WAIT_LEFT_OPEN;
        if (!is_alone && (!is_childs || (i > 0 && alone.holder_pid != chosen.holder_pid)))
            return false;
        if (i == 0 || !watched->writing)
            move_cause(&chosen, &alone);
    }
    move_cause(inquiry->cause, &chosen);
    return true;
}

static KnownSet *known_set_of(const Inquiry *inquiry, WatchedSource source)
{
    Cache cache = inquiry->finder->tick.watched;
    return cache_get(cache, opening_key(source.key))
               ?: cache_put(cache, opening_key(source.key), g_new0(KnownSet, 1));
}

/* Of the latest summaries of all sets that are still in use. */
static uint64_t cost_of_all_ns(Cache cache, uint64_t now_ns)
{
    uint64_t cost_ns = 0;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, cache.entries);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const KnownSet *known = value;
        if (known->summary && now_ns < known->due_ns + NS_PER_S)
            cost_ns += known->summary->cost_ns;
    }
    return cost_ns;
}

static void wait_on_unread_set(Cause *cause)
{
    cause_set_resource(cause, g_strdup("many descriptors"));
    cause->flags |= WAIT_PARTLY_UNKNOWN;
}

bool watched_wait_as_before(const Inquiry *inquiry, WatchedSource source)
{
    KnownSet *known = known_set_of(inquiry, source);
    uint64_t now_ns = clock_now_ns();
    if (now_ns >= known->due_ns && known->summary && known->summary->is_large && !known->is_paced) {
        known->due_ns =
            known->read_ns + PAUSE_PER_COST * cost_of_all_ns(inquiry->finder->tick.watched, now_ns);
        known->is_paced = true;
    }
    if (now_ns >= known->due_ns)
        return false;
    if (known->summary)
        watched_summary_wait(inquiry, known->summary, source, true);
    else
        wait_on_unread_set(inquiry->cause);
    return true;
}

bool watched_is_unfamiliar(const Inquiry *inquiry, WatchedSource source)
{
    const KnownSet *known = known_set_of(inquiry, source);
    return known->due_ns || clock_now_ns() >= known->labels_expire_ns;
}

void watched_wait_on_many(const Inquiry *inquiry, WatchedSource source)
{
    KnownSet *known = known_set_of(inquiry, source);
    g_clear_pointer(&known->summary, watched_summary_unref);
    known->due_ns = clock_now_ns() + MANY_PAUSE_NS;
    wait_on_unread_set(inquiry->cause);
}

void watched_wait(const Inquiry *inquiry, WatchedSource source, const WatchedSet *set)
{
    KnownSet *known = known_set_of(inquiry, source);
    uint64_t now_ns = clock_now_ns();
    g_autoptr(WatchedSummary) earlier = g_steal_pointer(&known->summary);
    *known = (KnownSet){.read_ns = now_ns, .labels_expire_ns = known->labels_expire_ns};
    if (now_ns >= known->labels_expire_ns) {
        g_clear_pointer(&earlier, watched_summary_unref);
        known->labels_expire_ns = now_ns + LABEL_LIFE_NS;
    }
    if (set->len == 0)
        inquiry->cause->kind = WAIT_SLEEP;
    if (set->len == 0 || (set->len <= STANDARD_STREAMS && wait_for_one_party(inquiry, set)))
        return;

    known->summary = summarize(inquiry, set, earlier);
    if (known->summary->is_large)
        known->due_ns = now_ns + MAX(SHORTEST_PAUSE_NS, set->len * PAUSE_PER_DESCRIPTOR_NS);
    watched_summary_wait(inquiry, known->summary, source, false);
}
