/* The descriptors of a poll, each with a name and a rank, and what they say together. */
#pragma once

#include "sampler/cause/io/watched.h"
#include "sampler/cause/net/traffic_reader.h"

/* What is most likely to be the reason for the wait comes first. */
typedef enum {
    RANK_ASKED, /* a server that was called, a child, or a client that is slow to read */
    RANK_SERVED,
    RANK_NAMED,
    RANK_PLUMBING,
} Rank;

typedef struct {
    Watched watched;
    char *label; /* NULL for what the tick left to the slow half, which knows only sockets */
    Rank rank;
    uint32_t flags;
    uint32_t waited_ms;    /* with WAIT_AWAITS_REPLY */
    SocketId socket;       /* its inode is 0 unless it is known to be one */
    Connection connection; /* without its texts */
} Item;

/* An array of Item that owns their labels. */
GArray *watched_items_new(void);

/* False if there was no time to look, and the label is only the protocol. */
bool watched_item_label(Item *item, SocketCache *cache, pid_t tid);

/* Sets or clears WAIT_AWAITS_REPLY and WAIT_KEPT_ALIVE. */
void watched_item_read_traffic(Item *item, TrafficLook *look);

/* The flags of a wait on all of them. */
uint32_t watched_items_flags(const GArray *items);

/* Sets the cause's resource and flags. Every item needs its label. */
void watched_items_describe(const GArray *items, Cause *cause);

/* True if they wait for one party, whether or not that is found. */
bool watched_items_name_holder(const GArray *items, const Completion *completion);
