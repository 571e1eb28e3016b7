/* One line for each function, by self time. */
#include "analysis/render/cost_table.h"
#include "analysis/render/views/views.h"
#include "analysis/tables/flat.h"

enum {
    WANTED_LABEL_WIDTH = 45
};

static void print_function(const CostTable *table, const FlatRow *row)
{
    g_autofree char *name = cost_table_fit_name(table, row->frame->function, table->label_width);
    const char *module = row->frame->module->name;
    bool names_module = !(row->frame->flags & FRAME_UNNAMED) &&
                        text_columns(name) + 2 + text_columns(module) <= table->label_width;
    cost_table_row(table, &row->cost, "%s  " DIM "%s", name, names_module ? module : "");
}

void flat_print(Page *page, const Query *query, const ViewOptions *options)
{
    CostTable table = cost_table_begin(page, query, options, SELF_TIME_AND_SHARE, WANTED_LABEL_WIDTH);
    g_autoptr(GArray) rows = flat_table(query, table.scope, FLAT_BY_FUNCTION);
    const Filter module = {.module = query->filter->module};
    Cost elsewhere = {0};
    cost_table_header(&table, "function");
    for (guint i = 0; i < rows->len; i++) {
        const FlatRow *row = &g_array_index(rows, FlatRow, i);
        if (module.module && !filter_is_about(&module, row->frame))
            times_add(&elsewhere.self, row->cost.self);
        else if (cost_table_admits(&table, row->cost.total))
            print_function(&table, row);
    }
    elsewhere.total = elsewhere.self;
    if (times_wall(elsewhere.total))
        cost_table_row(&table, &elsewhere, DIM "(callees in other modules)");
    cost_table_end(&table, "self is the time in a function itself; total adds all that it calls.");
}

json_object *flat_json(const Query *query, const ViewOptions *options)
{
    json_object *document = cost_json_new(query);
    json_object *functions = json_set(document, "functions", json_object_new_array());
    g_autoptr(GArray) rows = flat_table(query, view_scope(query, options), FLAT_BY_FUNCTION);
    for (guint i = 0; i < rows->len; i++) {
        const FlatRow *row = &g_array_index(rows, FlatRow, i);
        json_object *object = json_append(functions, json_object_new_object());
        json_set_function(object, row->frame);
        json_set_cost(object, query, row->cost);
    }
    return document;
}
