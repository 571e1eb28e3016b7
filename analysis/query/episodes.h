/* Cuts a thread's time into episodes: unbroken waits, and stretches in which an event loop computes without
 * coming back to its poll. docs/time.md has the rules. */
#pragma once

#include "analysis/query/query.h"

typedef enum {
    EPISODE_BRIEF,    /* only one look saw it, so its length is not known */
    EPISODE_UNPROVEN, /* the loop may have polled between looks, so its length is only an upper bound */
    EPISODE_PROVEN,
} EpisodeProof;

/* Of the latest poll that an event loop was seen in. */
typedef struct {
    const Stack *stack; /* NULL outside event loops */
    bool has_clients;   /* or tasks, which suffer from a long turn just as well */
} LoopPoll;

typedef struct {
    const Thread *thread;
    Range range;
    const Sample *sample; /* typical of it; NULL if no look saw it, as between two polls */
    const Stack *place;   /* of a long stretch: the part of that stack that has nearly all of its time */
    Times times;
    LoopPoll poll; /* from which it keeps the thread */
    EpisodeProof proof;
    Role role : 8;
    bool began_unseen;
    bool ended_unseen;
} Episode;

typedef void EpisodeVisitor(const Episode *episode, void *context);

/* Visits those in the query's range and a minute to either side, oldest first, so that few are cut short.
 * Waits that are idle, background or parked are episodes only under --idle show. No other filter applies. */
void episodes_walk(const Query *query, const Thread *thread, EpisodeVisitor *visit, void *context);

/* The stack from the innermost frame that the episode can be put down to. */
const Stack *episode_code(const Episode *episode);
