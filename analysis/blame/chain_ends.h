/* Follows a thread's wait at one instant through holders, peers, wakers and children, to those who wait for
 * nobody.
 */
#pragma once

#include "analysis/blame/sighting.h"

typedef struct ChainWalker ChainWalker;

/* With `follows_conditions`, a condition that has no holder leads to the other threads of its process. */
ChainWalker *chain_walker_new(const Query *query, bool follows_conditions);
void chain_walker_free(ChainWalker *walker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ChainWalker, chain_walker_free)

/* Of Sighting, each thread once; valid until the next call. Empty if neither `start` nor anything that it
 * waits for is active. */
const GArray *chain_ends(ChainWalker *walker, Sighting start, uint64_t time_ns);

/* The first thread of a PID, whichever program it runs then; failing that, any thread. No sample if it has
 * gone. */
Sighting chain_start(const ChainWalker *walker, uint32_t pid, uint64_t time_ns);
