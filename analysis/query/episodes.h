/* Cuts a thread's time into episodes: unbroken waits, and stretches in which an event loop computes without
 * coming back to its poll. docs/time.md has the rules. */
#pragma once

#include "analysis/idle/roles.h"
#include "analysis/model/timeline.h"

typedef enum {
    EPISODE_BRIEF,    /* only one look saw it, so its length is not known */
    EPISODE_UNPROVEN, /* the loop may have polled between looks, so its length is only an upper bound */
    EPISODE_PROVEN,
} EpisodeProof;

/* Of the latest poll that an event loop was seen in. */
typedef struct {
    const Stack *stack; /* NULL outside event loops */
    bool has_clients;
} LoopPoll;

typedef struct {
    const Thread *thread;
    EpisodeProof proof;
    Range range;
    const Sample *sample; /* typical of it; NULL if no look saw it, as between two polls */
    const Stack *place;   /* the part of that sample's stack in which it spent nearly all of the time */
    Role role;
    Times times;
    LoopPoll poll; /* from which it keeps the thread */
    bool began_unseen;
    bool ended_unseen;
} Episode;

typedef void EpisodeVisitor(const Episode *episode, void *context);

/* Visits those of the whole recording, oldest first. Waits that are idle, background or parked are episodes
 * only `with_idle`. */
void episodes_walk(const Profile *profile, RoleJudge *judge, const Thread *thread, bool with_idle,
                   EpisodeVisitor *visit, void *context);
