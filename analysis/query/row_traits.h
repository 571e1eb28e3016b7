/* What a query's rows can be told apart and ranked by. */
#pragma once

#include "analysis/model/ranking.h"
#include "analysis/query/query.h"

enum {
    PREFETCH_ROWS = 12
};

/* The stack that says where a row is: its user stack, or for a kernel thread the only one that it has. */
const Stack *row_code(const Row *row);

/* Text is interned, and NULL where it is empty. */
typedef const void *RowTrait(const Row *row);
RowTrait row_resource, row_wchan, row_kernel_wait, row_thread, row_pid, row_program;

/* Leaves out the rows whose trait is NULL. */
Ranking rows_rank(const GPtrArray *rows, RowTrait *trait);

/* For a pass in order. A group's rows lie far apart, and waiting for memory would take most of the time. */
static inline const Row *rows_next(const GPtrArray *rows, guint index)
{
    if (index + PREFETCH_ROWS < rows->len) {
        const Row *later = rows->pdata[index + PREFETCH_ROWS];
        __builtin_prefetch(later);
        __builtin_prefetch(&later->waits); /* its end, in the next cache line */
    }
    return rows->pdata[index];
}
