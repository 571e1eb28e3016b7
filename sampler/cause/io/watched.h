/* A wait for any of several descriptors. The tick looks at all of a small set, every time. Of a large one it
 * names only the first few that are no sockets; the slow half does the rest, and the answer serves for a
 * while.
 */
#pragma once

#include "proc/descriptor.h"
#include "sampler/cause/common/inquiry.h"

enum {
    WATCHED_FEW = 32,   /* descriptors of a small set */
    WATCHED_MOST = 4096 /* a larger set is not read */
};

typedef struct {
    int number;
    bool writing;   /* and not reading */
    uint64_t inode; /* if it is known what the number stood for when it was added; else 0 */
} Watched;

/* Of Watched. */
typedef GArray WatchedSet;
WatchedSet *watched_set_new(void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WatchedSet, g_array_unref)

/* Where a set comes from. */
typedef struct {
    Opening key;                             /* the same for every look at it */
    void (*inquire)(const Inquiry *inquiry); /* reads it again, and waits on it */
} WatchedSource;

Cache watched_cache_new(void);

/* A set of none is a sleep, and a set of one is a wait on that one. */
void watched_wait(const Inquiry *inquiry, WatchedSource source, const WatchedSet *set);

/* False if the set was small when it was read a moment ago. */
bool watched_is_unfamiliar(const Inquiry *inquiry, WatchedSource source);

/* For a set that is too large to read. */
void watched_wait_on_many(const Inquiry *inquiry, WatchedSource source);

/* If the set was large when it was last read and is not due again, gives the same answer and true. */
bool watched_wait_as_before(const Inquiry *inquiry, WatchedSource source);
