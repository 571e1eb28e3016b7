/* Names the stacks of callers once the count is over, since loading debug info would make the rings overflow.
 */
#pragma once

#include "sampler/probes/callers.h"
#include "sampler/probes/known_walks.h"

enum {
    CHAIN_MAX_KERNEL_FRAMES = 16
};

/* The stack of one call, innermost first. What is unused is zero. */
typedef struct {
    const Probe *probe;
    size_t kernel_depth;
    size_t user_depth;
    uint64_t kernel[CHAIN_MAX_KERNEL_FRAMES];  /* return addresses */
    ModuleAddress user[KNOWN_WALK_MAX_FRAMES]; /* for a user function, from that function itself */
} Chain;

typedef struct CallerNames CallerNames;

/* Free it before the modules. */
CallerNames *caller_names_new(void);
void caller_names_free(CallerNames *names);

/* As callers_of. `counts` takes a Chain to a uint64_t. */
GPtrArray *caller_names_stacks(CallerNames *names, GHashTable *counts, const Probe *probe);
