/* One line for each loop, with those within it indented below. */
#include "analysis/render/cost_table.h"
#include "analysis/render/views/views.h"
#include "analysis/tables/loop_table.h"

#include <inttypes.h>

enum {
    WANTED_LABEL_WIDTH = 45,
    INDENT = 2,
};

/* In the form that --lines takes. */
static char *place_text(const Loop *loop)
{
    if (!loop->first_line)
        return g_strdup_printf("0x%" PRIx64, loop->address);
    g_autofree char *file = g_path_get_basename(loop->file);
    if (loop->first_line == loop->last_line)
        return g_strdup_printf("%s:%u", file, loop->first_line);
    return g_strdup_printf("%s:%u-%u", file, loop->first_line, loop->last_line);
}

static void print_loop(const CostTable *table, const LoopRow *row)
{
    g_autofree char *place = place_text(&row->loop);
    if (row->parent) {
        cost_table_row(table, &row->account.cost, "%*s%s", INDENT * (int)row->depth, "", place);
        return;
    }
    int columns = table->label_width - text_columns(place) - text_columns(" in ");
    g_autofree char *name = cost_table_fit_name(table, row->loop.function, columns);
    cost_table_row(table, &row->account.cost, "%s" DIM " in " PLAIN "%s", place, name);
}

void loops_print(Page *page, const Query *query, const ViewOptions *options)
{
    CostTable table = cost_table_begin(page, query, options, SELF_TIME, WANTED_LABEL_WIDTH);
    g_autoptr(GPtrArray) rows = loop_table(query, table.scope);
    if (rows->len == 0) {
        cost_table_end_empty(
            &table, "No sample was in a loop of compiled code. --lines FILE:FROM-TO times any lines.");
        return;
    }
    cost_table_header(&table, "loop");
    bool lacks_lines = false;
    for (guint i = 0; i < rows->len; i++) {
        const LoopRow *row = rows->pdata[i];
        if (cost_table_admits(&table, row->account.cost.total)) {
            print_loop(&table, row);
            lacks_lines |= !row->loop.first_line;
        }
    }
    cost_table_end(&table,
                   "total includes a loop's callees and waits; self leaves out the loops within it and "
                   "within its callees. --view lines --lines FILE:FROM-TO shows one.");
    if (lacks_lines)
        page_paragraph(page, "Loops in code without debug info are shown by their address in the module.");
}

json_object *loops_json(const Query *query, G_GNUC_UNUSED const ViewOptions *options)
{
    json_object *document = cost_json_new(query);
    json_object *loops = json_set(document, "loops", json_object_new_array());
    g_autoptr(GPtrArray) rows = loop_table(query, (Scope){0});
    uint64_t outside_ns = times_wall(query->times);
    guint indexes[EVENT_MAX_LOOP_DEPTH]; /* by depth */
    for (guint i = 0; i < rows->len; i++) {
        const LoopRow *row = rows->pdata[i];
        indexes[row->depth] = i;
        json_object *object = json_append(loops, json_object_new_object());
        json_set_text(object, "function", row->loop.function);
        json_set_text(object, "module", row->loop.module->name);
        json_set_text(object, "file", row->loop.file);
        json_set_count(object, "first_line", row->loop.first_line);
        json_set_count(object, "last_line", row->loop.last_line);
        json_set_count(object, "address", row->loop.address);
        json_set(object, "parent", row->depth ? json_object_new_uint64(indexes[row->depth - 1]) : NULL);
        json_set_count(object, "depth", row->depth);
        json_set_cost(object, query, row->account.cost);
        outside_ns -= times_wall(row->account.cost.self);
    }
    json_set_outside(document, query, outside_ns);
    return document;
}
