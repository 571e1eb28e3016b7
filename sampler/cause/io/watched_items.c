#include "sampler/cause/io/watched_items.h"

#include "sampler/cause/common/name_list.h"
#include "sampler/cause/net/network.h"

#define TRAFFIC_FLAGS (WAIT_AWAITS_REPLY | WAIT_KEPT_ALIVE)

enum {
    MOST_NAMES = 64 /* only the first few are shown, and adding one costs as much as there are */
};

static void item_clear(void *item)
{
    g_free(((Item *)item)->label);
}

GArray *watched_items_new(void)
{
    GArray *items = g_array_new(FALSE, FALSE, sizeof(Item));
    g_array_set_clear_func(items, item_clear);
    return items;
}

static bool is_slow_client(const Item *item)
{
    return item->flags & WAIT_INBOUND && item->flags & WAIT_WRITING;
}

bool watched_item_label(Item *item, SocketCache *cache, pid_t tid)
{
    Connection *connection = &item->connection;
    bool looked = socket_cache_describe_roughly(cache, tid, &item->socket, connection);
    g_autofree char *text = g_steal_pointer(&connection->text);
    g_autofree char *service = g_steal_pointer(&connection->service);
    item->flags |= connection->flags;
    /* Clients come and go, so they all go by the name of their listener. */
    item->label = is_slow_client(item) ? g_strconcat(text, " (full)", NULL) : g_strdup(service ?: text);
    if (item->flags & WAIT_OUTBOUND || is_slow_client(item))
        item->rank = RANK_ASKED;
    else
        item->rank = connection->flags ? RANK_SERVED : RANK_PLUMBING;
    return looked;
}

void watched_item_read_traffic(Item *item, TrafficLook *look)
{
    item->flags &= ~TRAFFIC_FLAGS;
    item->flags |= traffic_wait_flag(look, &item->socket, &item->connection, &item->waited_ms);
    if (item->flags & WAIT_WRITING)
        item->flags &= ~WAIT_KEPT_ALIVE;
}

uint32_t watched_items_flags(const GArray *items)
{
    uint32_t flags = 0;
    bool all_rest = true;
    for (guint i = 0; i < items->len; i++) {
        const Item *item = &g_array_index(items, Item, i);
        flags |= item->flags;
        all_rest &= item->label && (!(item->flags & WAIT_OUTBOUND) || item->flags & WAIT_KEPT_ALIVE);
    }
    return all_rest ? flags : flags & ~WAIT_KEPT_ALIVE;
}

/* An awaited reply is the reason for the wait, whatever else is watched. A connection at rest is no reason
 * for a server to wait, though a mere client may be in the middle of a reply. */
static bool matters(const Item *item, uint32_t all_flags)
{
    if (all_flags & WAIT_AWAITS_REPLY)
        return item->flags & WAIT_OUTBOUND ? item->flags & WAIT_AWAITS_REPLY : item->rank == RANK_ASKED;
    return !(item->flags & WAIT_KEPT_ALIVE && all_flags & (WAIT_LISTENING | WAIT_INBOUND));
}

void watched_items_describe(const GArray *items, Cause *cause)
{
    uint32_t flags = watched_items_flags(items);
    g_autoptr(NameList) labels = name_list_new();
    bool has_tcp = false;
    for (guint i = 0; i < items->len; i++) {
        const Item *item = &g_array_index(items, Item, i);
        cause->flags |= item->connection.is_unknown ? WAIT_PARTLY_UNKNOWN : 0;
        if (!matters(item, flags) || labels->len == MOST_NAMES)
            continue;
        name_list_add(labels, (int)item->rank, item->label);
        has_tcp |= item->socket.inode && item->socket.family == SOCKET_TCP;
    }
    cause_set_resource(cause, name_list_text(labels));
    cause->resource_type = has_tcp ? RESOURCE_TCP : RESOURCE_OTHER;
    cause->flags |= flags;
}

/* An event loop that needs something of only one server or client can be waiting for no other. Among the
 * processes of a server, it waits for the one that has owed a reply for longest. */
bool watched_items_name_holder(const GArray *items, const Completion *completion)
{
    uint32_t flags = watched_items_flags(items);
    const Item *chief = NULL;
    unsigned count = 0;
    for (guint i = 0; i < items->len; i++) {
        const Item *item = &g_array_index(items, Item, i);
        if (item->rank != RANK_ASKED || !matters(item, flags))
            continue;
        if (count++ > 0 && (!item->connection.listener || !g_str_equal(item->label, chief->label)))
            return false;
        if (!chief || item->waited_ms > chief->waited_ms)
            chief = item;
    }
    if (!chief || !(is_slow_client(chief) ? chief->connection.peer : chief->connection.listener))
        return false;
    bool is_any_of_several = count > 1 && !(flags & WAIT_AWAITS_REPLY);
    network_set_holder(
        completion, network_find_other_end(completion, &chief->socket, &chief->connection, is_any_of_several),
        &chief->connection);
    return true;
}
