/* Time by loop of the source. The copies that a compiler makes of one loop, by inlining, unswitching or
 * vectorising it, are one row. */
#pragma once

#include "analysis/tables/stack_costs.h"

typedef struct LoopRow LoopRow;
struct LoopRow {
    Loop loop;             /* one of the copies, with the lines of them all */
    const LoopRow *parent; /* the loop around it in the same function, or NULL */
    uint32_t depth;        /* 0 if it has no parent */
    Account account;       /* its self time is that in no deeper loop, whether its own or a callee's */
};

/* Of LoopRow: the longest first, each followed by those within it. */
GPtrArray *loop_table(const Query *query, Scope scope);
