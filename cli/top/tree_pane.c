/* The call tree, with the heavy paths open at first. A search shows the paths to what it finds. */
#include "analysis/model/ranking.h"
#include "analysis/tables/call_tree.h"
#include "cli/top/cost_rows.h"
#include "cli/top/panes.h"

#include <inttypes.h>

#define OPEN_SHARE 0.05

enum {
    LEAST_NAME_WIDTH = 22
};

/* The nodes that match, and their callers. */
static GHashTable *find_paths(const Listing *listing, const CallTree *tree)
{
    GHashTable *paths = g_hash_table_new(NULL, NULL);
    for (const CallNode *node = &tree->root; (node = call_node_next(node, 1));)
        if (cost_rows_match(listing, node->frame))
            for (const CallNode *step = node; step && g_hash_table_add(paths, (CallNode *)step);)
                step = step->parent;
    return paths;
}

typedef struct {
    uint64_t path_hash;
    int indent;
} Level;

/* Only a fork indents, or a server's stacks would run off the screen. */
static Level level_of(const CallNode *node, Level parent)
{
    bool forks = node->depth > 1 && node->parent->first_child->next_sibling;
    uint64_t name_hash =
        (uint64_t)g_str_hash(node->frame->module->name) << 32 | g_str_hash(node->frame->function);
    return (Level){parent.path_hash * UINT64_C(0x100000001b3) + name_hash, parent.indent + 2 * forks};
}

/* Returns whether it is expanded. */
static bool list_node(Listing *listing, const CostTable *table, const CallNode *node, Level level)
{
    g_autofree char *key = g_strdup_printf("%" PRIx64, level.path_hash);
    bool is_heavy = share_of(times_wall(node->cost.total), table->whole_ns) >= OPEN_SHARE;
    bool expanded = listing_begin_entry(listing, key, is_heavy || *listing->outlook.search);
    int indent = MIN(level.indent, MAX(table->label_width - LEAST_NAME_WIDTH, 0));
    g_autofree char *lead = g_strdup_printf("%*s%c ", indent, "",
                                            !node->first_child ? ' '
                                            : expanded         ? '-'
                                                               : '+');
    cost_rows_add(listing, table, &node->cost, lead, node->frame);
    return expanded;
}

void tree_pane_list(Listing *listing)
{
    CostTable table = cost_rows_begin(listing, SELF_TIME, "function, and below it its callees");
    g_autoptr(CallTree) tree = call_tree_top_down(listing->outlook.query, table.scope);
    g_autoptr(GHashTable) paths = find_paths(listing, tree);
    g_autoptr(GArray) levels = g_array_new(FALSE, TRUE, sizeof(Level)); /* by depth */
    for (const CallNode *node = call_node_next(&tree->root, 1); node;) {
        g_array_set_size(levels, node->depth);
        Level level = level_of(node, g_array_index(levels, Level, node->depth - 1));
        g_array_append_val(levels, level);
        bool expanded = g_hash_table_contains(paths, node) && listing_has_room(listing) &&
                        list_node(listing, &table, node, level);
        node = expanded ? call_node_next(node, 1) : call_node_skip(node, 1);
    }
}
