#include "analysis/tables/loop_table.h"

#include "analysis/model/ranking.h"

typedef struct {
    const LoopRow *parent;
    const char *function, *module, *file;
    uintptr_t place;
} LoopKey;

typedef struct {
    GPtrArray *rows;
    Registry *keys; /* of LoopKey, numbered as the rows */
    LoopRow **by_id;
    GPtrArray *innermost; /* of LoopRow or NULL: for each depth of the stack being visited */
} LoopTableBuilder;

/* Without a line, only its address tells one loop from the next. */
static uint64_t place_of(const Loop *loop)
{
    return loop->first_line ?: loop->address;
}

static bool same_function(const Loop *a, const Loop *b)
{
    return a->function == b->function && a->module->name == b->module->name && a->file == b->file;
}

static LoopRow *row_for(LoopTableBuilder *table, const Loop *loop)
{
    LoopRow *parent =
        loop->parent && same_function(loop, loop->parent) ? table->by_id[loop->parent->id] : NULL;
    /* A `continue` can turn one loop of the source into two, one within the other. */
    if (parent && place_of(loop) == place_of(&parent->loop))
        return parent;
    LoopKey key = {parent, loop->function, loop->module->name, loop->file, place_of(loop)};
    guint number = registry_number(table->keys, &key);
    if (number == table->rows->len) {
        LoopRow first = {.loop = *loop, .parent = parent, .depth = parent ? parent->depth + 1 : 0};
        g_ptr_array_add(table->rows, g_memdup2(&first, sizeof first));
    }
    LoopRow *row = table->rows->pdata[number];
    row->loop.last_line = MAX(row->loop.last_line, loop->last_line);
    return row;
}

static void book(const StackVisit *visit, void *context)
{
    LoopTableBuilder *table = context;
    const Frame *frame = visit->stack->frame;
    StackVisit passage = *visit;
    passage.cost.self = (Times){0};
    for (const Loop *loop = frame->loop; loop; loop = loop->parent)
        account_book(&table->by_id[loop->id]->account, &passage);
    if (!visit->entering)
        return;

    uint32_t depth = visit->stack->depth;
    g_ptr_array_set_size(table->innermost, (int)depth);
    LoopRow *innermost = frame->loop ? table->by_id[frame->loop->id] : table->innermost->pdata[depth - 1];
    g_ptr_array_add(table->innermost, innermost);
    if (innermost)
        times_add(&innermost->account.cost.self, visit->cost.self);
}

static int compare_rows(const void *left, const void *right)
{
    const LoopRow *a = *(LoopRow **)left, *b = *(LoopRow **)right;
    int outer_first = (int)a->depth - (int)b->depth;
    while (a->depth > b->depth)
        a = a->parent;
    while (b->depth > a->depth)
        b = b->parent;
    if (a == b)
        return outer_first;
    while (a->parent != b->parent) {
        a = a->parent;
        b = b->parent;
    }
    return heavier_first(times_wall(a->account.cost.total), times_wall(b->account.cost.total))
               ?: (int)a->loop.id - (int)b->loop.id;
}

GPtrArray *loop_table(const Query *query, Scope scope)
{
    const GPtrArray *loops = query->profile->loops;
    g_autoptr(Registry) keys = registry_new(sizeof(LoopKey), sizeof(LoopKey));
    g_autofree LoopRow **by_id = g_new0(LoopRow *, loops->len + 1);
    g_autoptr(GPtrArray) innermost = g_ptr_array_new();
    LoopTableBuilder table = {g_ptr_array_new_with_free_func(g_free), keys, by_id, innermost};
    for (guint i = 0; i < loops->len; i++)
        by_id[i + 1] = row_for(&table, loops->pdata[i]);

    scope.kernel = false;
    stack_costs_walk(query, scope, book, &table);
    for (guint i = table.rows->len; i-- > 0;)
        if (!times_wall(((const LoopRow *)table.rows->pdata[i])->account.cost.total))
            g_ptr_array_remove_index_fast(table.rows, i);
    g_ptr_array_sort(table.rows, compare_rows);
    return table.rows;
}
