/* A wait for any of several descriptors. */
#pragma once

#include "sampler/cause/common/inquiry.h"

enum {
    WATCHED_MOST = 32 /* descriptors of a set that are looked at */
};

typedef struct {
    int number;
    bool writing;   /* and not reading */
    uint64_t inode; /* if it is known what the number stood for when it was added; else 0 */
} Watched;

typedef struct {
    Watched items[WATCHED_MOST];
    size_t count;
} WatchedSet;

/* Leaves it out if the set is full. */
void watched_add(WatchedSet *set, Watched watched);

/* A set of none is a sleep, and a set of one is a wait on that one. For any other, it returns the summary
 * that it used, which serves for as long as the set stays the same. */
GArray *watched_wait(const Inquiry *inquiry, const WatchedSet *set);

void watched_wait_as_before(const Inquiry *inquiry, GArray *summary);
