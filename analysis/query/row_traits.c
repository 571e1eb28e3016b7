#include "analysis/query/row_traits.h"

#include "analysis/model/frames.h"

const Stack *row_code(const Row *row)
{
    return thread_is_kernel(row->thread) ? kernel_stack_reason(row->kernel_stack) : row->stack;
}

static const void *unless_empty(const char *text)
{
    return *text ? text : NULL;
}

const void *row_resource(const Row *row)
{
    return row->wait ? unless_empty(row->wait->resource) : NULL;
}

const void *row_wchan(const Row *row)
{
    return row->wait ? unless_empty(row->wait->wchan) : NULL;
}

const void *row_kernel_wait(const Row *row)
{
    return row->wait ? unless_empty(kernel_wait_name(row->kernel_stack, row->wait)) : NULL;
}

const void *row_thread(const Row *row)
{
    return row->thread;
}

const void *row_pid(const Row *row)
{
    return GUINT_TO_POINTER(row->thread->process->pid);
}

const void *row_program(const Row *row)
{
    return row->thread->process->name;
}

Ranking rows_rank(const GPtrArray *rows, RowTrait *trait)
{
    Ranking ranking = {0};
    for (guint i = 0; i < rows->len; i++) {
        const Row *row = rows_next(rows, i);
        const void *key = trait(row);
        if (key)
            ranking_add(&ranking, key, times_wall(row->times));
    }
    return ranking;
}
