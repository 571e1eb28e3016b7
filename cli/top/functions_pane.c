/* The flat view: one line for each function. */
#include "analysis/model/ranking.h"
#include "analysis/tables/flat.h"
#include "cli/top/cost_rows.h"
#include "cli/top/panes.h"

/* As panes.c names them. */
enum {
    BY_SELF,
    BY_TOTAL,
    BY_RUNNING,
};

static uint64_t weight_of(const FlatRow *row, guint order)
{
    return order == BY_RUNNING ? row->cost.self.running_ns
                               : times_wall(order == BY_TOTAL ? row->cost.total : row->cost.self);
}

static int compare_rows(const void *left, const void *right, void *order)
{
    return heavier_first(weight_of(left, *(guint *)order), weight_of(right, *(guint *)order));
}

void functions_pane_list(Listing *listing)
{
    CostTable table = cost_rows_begin(listing, SELF_TIME_AND_SHARE, "function");
    g_autoptr(GArray) rows = flat_table(listing->outlook.query, table.scope, FLAT_BY_FUNCTION);
    g_array_sort_with_data(rows, compare_rows, &listing->outlook.order);
    for (guint i = 0; i < rows->len; i++) {
        const FlatRow *row = &g_array_index(rows, FlatRow, i);
        if (!cost_rows_match(listing, row->frame) || !listing_has_room(listing))
            continue;
        g_autofree char *key = g_strjoin(" ", row->frame->module->name, row->frame->function, NULL);
        listing_begin_entry(listing, key, false);
        cost_rows_add(listing, &table, &row->cost, "", row->frame);
    }
}
