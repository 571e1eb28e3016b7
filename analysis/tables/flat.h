/* Self and total time by function, module or source line. Recursion is counted once. */
#pragma once

#include "analysis/tables/stack_costs.h"

typedef enum {
    FLAT_BY_FUNCTION, /* a name within a module's name, whether inlined or not */
    FLAT_BY_MODULE,
    FLAT_BY_LINE,
} FlatKey;

typedef struct {
    const Frame *frame; /* one of those that the row stands for */
    Cost cost;
} FlatRow;

/* An array of FlatRow, by self time and then by total, longest first. The self times add up to the scope's.
 */
GArray *flat_table(const Query *query, Scope scope, FlatKey key);

static inline bool frame_same_function(const Frame *a, const Frame *b)
{
    return a->function == b->function && a->module->name == b->module->name;
}
