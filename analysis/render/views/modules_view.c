/* One line for each program and library, and for the kernel and its modules. */
#include "analysis/render/views/modules_view.h"

#include "analysis/render/views/views.h"
#include "analysis/tables/flat.h"

enum {
    WANTED_LABEL_WIDTH = 26
};

static GArray *kernel_modules(const Query *query, Scope scope)
{
    scope.kernel = true;
    GArray *rows = flat_table(query, scope, FLAT_BY_MODULE);
    for (guint i = rows->len; i-- > 0;)
        if (!(g_array_index(rows, FlatRow, i).frame->flags & FRAME_KERNEL))
            g_array_remove_index(rows, i);
    return rows;
}

/* Marks such as "[truncated]" and "[no stack]" belong to no module. */
static const char *module_label(const FlatRow *row)
{
    return *row->frame->module->name ? row->frame->module->name : "[unknown]";
}

static void print_modules(CostTable *table, const GArray *rows, const char *label)
{
    cost_table_header(table, label);
    for (guint i = 0; i < rows->len; i++) {
        const FlatRow *row = &g_array_index(rows, FlatRow, i);
        g_autofree char *name = page_fit(table->page, module_label(row), table->label_width);
        if (cost_table_admits(table, row->cost.total))
            cost_table_row(table, &row->cost, "%s", name);
    }
}

void kernel_modules_print(CostTable *table, const char *label, guint least_count)
{
    g_autoptr(GArray) rows = kernel_modules(table->query, table->scope);
    if (rows->len >= least_count)
        print_modules(table, rows, label);
}

void modules_print(Page *page, const Query *query, const ViewOptions *options)
{
    CostTable table = cost_table_begin(page, query, options, SELF_TIME_AND_SHARE, WANTED_LABEL_WIDTH);
    table.scope.kernel = false;
    g_autoptr(GArray) rows = flat_table(query, table.scope, FLAT_BY_MODULE);
    print_modules(&table, rows, "module");
    kernel_modules_print(&table, "of that, in the kernel", 1);
    cost_table_end(&table, "self is the time in a module's own code and system calls; total adds the modules "
                           "that it calls. --view flat --module NAME lists its functions.");
}

static json_object *modules_list(const Query *query, const GArray *rows)
{
    json_object *list = json_object_new_array();
    for (guint i = 0; i < rows->len; i++) {
        const FlatRow *row = &g_array_index(rows, FlatRow, i);
        json_object *object = json_append(list, json_object_new_object());
        json_set_text(object, "module", row->frame->module->name);
        json_set_text(object, "path", row->frame->module->path);
        json_set_text(object, "build_id", row->frame->module->build_id);
        json_set_cost(object, query, row->cost);
    }
    return list;
}

void json_set_kernel_modules(json_object *document, const Query *query)
{
    g_autoptr(GArray) rows = kernel_modules(query, (Scope){0});
    json_set(document, "kernel_modules", modules_list(query, rows));
}

json_object *modules_json(const Query *query, G_GNUC_UNUSED const ViewOptions *options)
{
    json_object *document = cost_json_new(query);
    g_autoptr(GArray) rows = flat_table(query, (Scope){0}, FLAT_BY_MODULE);
    json_set(document, "modules", modules_list(query, rows));
    json_set_kernel_modules(document, query);
    return document;
}
