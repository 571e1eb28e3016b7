/* Walks stacks, and knows one that it has walked before by its return addresses alone. A walk takes several
 * times as long as a probe's hit, so without this most callers of a busy function would be lost. */
#pragma once

#include "unwind/walk/backtrace.h"

enum {
    KNOWN_WALK_MAX_FRAMES = 16
};

typedef struct KnownWalks KnownWalks;

KnownWalks *known_walks_new(void);
void known_walks_free(KnownWalks *walks);

/* Fills `frames`, innermost first, and returns their number. `version` stands for the code in `space`. */
size_t known_walks_walk(KnownWalks *walks, AddressSpace *space, uint64_t version, const Registers *registers,
                        const StackCopy *stack, ModuleAddress frames[KNOWN_WALK_MAX_FRAMES]);
