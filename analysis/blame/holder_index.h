/* Finds the threads that a wait's holder stands for. The Thread that a wait names may not be the one with the
 * samples: an exec begins a new one, and a new child may be named before it is profiled. */
#pragma once

#include "analysis/model/profile.h"

typedef struct HolderIndex HolderIndex;

HolderIndex *holder_index_new(const Profile *profile);
void holder_index_free(HolderIndex *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HolderIndex, holder_index_free)

/* Every sampled thread that ever had the holder's TID, or its PID if the holder is a process. NULL for none.
 */
const GPtrArray *holder_index_find(const HolderIndex *index, const Wait *wait);

/* Every sampled thread of a PID. NULL for none. */
const GPtrArray *holder_index_process(const HolderIndex *index, uint32_t pid);
