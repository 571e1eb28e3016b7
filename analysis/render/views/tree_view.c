/* The call tree, top-down and bottom-up. Only a fork indents: a lone child stands right below its parent. */
#include "analysis/render/cost_table.h"
#include "analysis/render/views/views.h"
#include "analysis/tables/call_tree.h"

#include <string.h>

#define GUIDE_WIDTH ((int)sizeof "|-" - 1)

enum {
    WANTED_LABEL_WIDTH = 50,
    LEAST_NAME_WIDTH = 22,
};

/* Appends what stands before the node's name, and returns what then stands there on the lines below it. */
static const char *append_guide(GString *guides, const CallNode *node, uint64_t least_ns)
{
    bool last = !call_node_reaches(node->next_sibling, least_ns);
    if (node->depth == 1 || (last && node == node->parent->first_child))
        return "";
    g_string_append(guides, last ? "`-" : "|-");
    return last ? "  " : "| ";
}

static void print_node(const CostTable *table, const CallNode *node, const GString *guides)
{
    int room = MAX(table->label_width - LEAST_NAME_WIDTH, GUIDE_WIDTH) / GUIDE_WIDTH * GUIDE_WIDTH;
    int hidden = MAX((int)guides->len - room, 0);
    g_autofree char *shown =
        g_strconcat(hidden ? ".." : "", guides->str + hidden + (hidden ? GUIDE_WIDTH : 0), NULL);
    const char *mark = node->recursive ? " (recursive)" : "";
    int columns = table->label_width - (int)strlen(shown) - (int)strlen(mark);
    g_autofree char *name = cost_table_fit_name(table, node->frame->function, columns);

    const char *module = node->frame->module->name;
    bool names_module = !(node->frame->flags & FRAME_UNNAMED) &&
                        (node->depth == 1 || node->parent->frame->module->name != module) &&
                        text_columns(name) + 2 + text_columns(module) <= columns;
    cost_table_row(table, &node->cost, DIM "%s" PLAIN "%s" DIM "%s  %s", shown, name, mark,
                   names_module ? module : "");
}

static void print_nodes(CostTable *table, const CallTree *tree)
{
    g_autoptr(GString) guides = g_string_new(NULL);
    g_autoptr(GArray) lengths = g_array_new(FALSE, TRUE, sizeof(size_t)); /* of `guides`, by depth */
    for (const CallNode *node = &tree->root; (node = call_node_next(node, table->least_ns));) {
        if (node->depth == 1 && node != tree->root.first_child && node->first_child)
            page_blank(table->page);
        g_array_set_size(lengths, node->depth);
        size_t inherited = g_array_index(lengths, size_t, node->depth - 1);
        g_string_truncate(guides, inherited);
        const char *below = append_guide(guides, node, table->least_ns);
        print_node(table, node, guides);
        g_string_append(g_string_truncate(guides, inherited), below);
        g_array_append_val(lengths, guides->len);
    }
    for (guint i = 0; i < tree->nodes->len; i++) {
        const CallNode *node = tree->nodes->pdata[i];
        if (times_wall(node->cost.total))
            cost_table_admits(table, node->cost.total);
    }
}

void tree_print(Page *page, const Query *query, const ViewOptions *options)
{
    CostTable table = cost_table_begin(page, query, options, SELF_TIME, WANTED_LABEL_WIDTH);
    g_autoptr(CallTree) tree = call_tree_top_down(query, table.scope);
    cost_table_header(&table, "function, and below it its callees");
    print_nodes(&table, tree);
    cost_table_end(&table, "self is the time in a function itself; total adds all that it calls.");
}

void callers_print(Page *page, const Query *query, const ViewOptions *options)
{
    CostTable table = cost_table_begin(page, query, options, SELF_NONE, WANTED_LABEL_WIDTH);
    g_autoptr(CallTree) tree = call_tree_bottom_up(query, table.scope, table.least_ns);
    cost_table_header(&table, "function, and below it its callers");
    print_nodes(&table, tree);
    cost_table_end(&table, "A caller's total is the part of the first function's time that came through it.");
}

/* A list with indexes rather than nested objects, which JSON parsers refuse beyond a few hundred levels. */
static json_object *nodes_json(const Query *query, const CallTree *tree, uint64_t least_ns, bool has_self)
{
    json_object *document = cost_json_new(query);
    json_object *nodes = json_set(document, "nodes", json_object_new_array());
    g_autoptr(GArray) indexes = g_array_new(FALSE, TRUE, sizeof(size_t)); /* by depth */
    for (const CallNode *node = &tree->root; (node = call_node_next(node, least_ns));) {
        g_array_set_size(indexes, node->depth);
        size_t parent = g_array_index(indexes, size_t, node->depth - 1),
               index = json_object_array_length(nodes);
        g_array_append_val(indexes, index);

        json_object *object = json_append(nodes, json_object_new_object());
        json_set_function(object, node->frame);
        json_set(object, "parent", node->depth > 1 ? json_object_new_uint64(parent) : NULL);
        json_set_count(object, "depth", node->depth - 1);
        json_set(object, "recursive", json_object_new_boolean(node->recursive));
        if (has_self)
            json_set_cost(object, query, node->cost);
        else
            json_set_total(object, query, node->cost.total);
    }
    return document;
}

json_object *tree_json(const Query *query, const ViewOptions *options)
{
    g_autoptr(CallTree) tree = call_tree_top_down(query, view_scope(query, options));
    return nodes_json(query, tree, view_least_ns(query, options), true);
}

json_object *callers_json(const Query *query, const ViewOptions *options)
{
    uint64_t least_ns = view_least_ns(query, options);
    g_autoptr(CallTree) tree = call_tree_bottom_up(query, view_scope(query, options), least_ns);
    return nodes_json(query, tree, least_ns, false);
}
