#include "analysis/tables/call_tree.h"

#include "analysis/model/ranking.h"
#include "analysis/tables/flat.h"
#include "base/hash.h"

enum {
    LONGEST_CYCLE = 24 /* calls in a run that is recognised as repeating */
};

typedef struct {
    CallTree *tree;
    GHashTable *children; /* a set of CallNode, found by parent and function */
} TreeBuilder;

static guint node_hash(const void *key)
{
    const CallNode *node = key;
    return HASH_POINTERS(node->parent, node->frame->function, node->frame->module->name);
}

static gboolean node_equal(const void *left, const void *right)
{
    const CallNode *a = left, *b = right;
    return a->parent == b->parent && frame_same_function(a->frame, b->frame);
}

static TreeBuilder builder_new(void)
{
    CallTree *tree = g_new0(CallTree, 1);
    tree->nodes = g_ptr_array_new_with_free_func(g_free);
    return (TreeBuilder){tree, g_hash_table_new(node_hash, node_equal)};
}

static CallNode *child_for(TreeBuilder *builder, CallNode *parent, const Frame *frame)
{
    CallNode wanted = {.frame = frame, .parent = parent, .depth = parent->depth + 1};
    CallNode *node = g_hash_table_lookup(builder->children, &wanted);
    if (!node) {
        node = g_memdup2(&wanted, sizeof wanted);
        g_hash_table_add(builder->children, node);
        g_ptr_array_add(builder->tree->nodes, node);
    }
    return node;
}

static int compare_nodes(const void *left, const void *right)
{
    const CallNode *a = *(CallNode **)left, *b = *(CallNode **)right;
    return heavier_first(times_wall(a->cost.total), times_wall(b->cost.total));
}

/* Sums the totals from the self times, and links the nodes that have any. */
static CallTree *builder_finish(TreeBuilder *builder)
{
    GPtrArray *nodes = builder->tree->nodes;
    for (guint i = nodes->len; i-- > 0;) {
        CallNode *node = nodes->pdata[i];
        times_add(&node->cost.total, node->cost.self);
        times_add(&node->parent->cost.total, node->cost.total);
    }
    g_ptr_array_sort(nodes, compare_nodes);
    for (guint i = nodes->len; i-- > 0;) {
        CallNode *node = nodes->pdata[i];
        if (times_wall(node->cost.total)) {
            node->next_sibling = node->parent->first_child;
            node->parent->first_child = node;
        }
    }
    g_hash_table_unref(builder->children);
    return builder->tree;
}

static bool same_calls(const CallNode *a, const CallNode *b, uint32_t count)
{
    for (; count > 0; count--, a = a->parent, b = b->parent)
        if (!b->frame || !frame_same_function(a->frame, b->frame))
            return false;
    return true;
}

/* A call that completes a repetition leads back to where the first run ended. */
static CallNode *follow_call(TreeBuilder *builder, CallNode *caller, const Frame *frame)
{
    CallNode *earlier = caller;
    for (uint32_t length = 1; length <= LONGEST_CYCLE && earlier->frame; length++, earlier = earlier->parent)
        if (frame_same_function(earlier->frame, frame) && same_calls(caller, earlier->parent, length - 1)) {
            earlier->recursive = true;
            return earlier;
        }
    return child_for(builder, caller, frame);
}

/* Follows the stack's calls from `node`. `known` holds, by stack id, the node of those already followed. */
static CallNode *follow_stack(TreeBuilder *builder, CallNode *node, const Stack *stack, CallNode **known)
{
    g_autoptr(GPtrArray) unknown = g_ptr_array_new();
    for (; stack && !(known && known[stack->id]); stack = stack->caller)
        g_ptr_array_add(unknown, (Stack *)stack);
    if (stack)
        node = known[stack->id];
    for (guint i = unknown->len; i-- > 0;) {
        stack = unknown->pdata[i];
        node = follow_call(builder, node, stack->frame);
        if (known)
            known[stack->id] = node;
    }
    return node;
}

CallTree *call_tree_top_down(const Query *query, Scope scope)
{
    TreeBuilder builder = builder_new();
    g_autofree CallNode **known = g_new0(CallNode *, query->profile->stacks->len + 1);
    g_autoptr(GPtrArray) rows = scope_rows(query, scope);
    for (guint i = 0; i < rows->len; i++) {
        const Row *row = rows->pdata[i];
        RowStack stack = scope_stack(scope, row);
        CallNode *node = follow_stack(&builder, &builder.tree->root, stack.outer, known);
        times_add(&follow_stack(&builder, node, stack.inner, NULL)->cost.self, row->times);
    }
    return builder_finish(&builder);
}

/* The time of one node of the top-down tree, on its way up to the root. */
typedef struct {
    const CallNode *next; /* in the top-down tree */
    CallNode *reached;    /* in the bottom-up tree */
    Times times;
} Climber;

static GArray *place_climbers(const CallTree *top_down, const Filter *filter, CallNode *root)
{
    GArray *climbers = g_array_new(FALSE, FALSE, sizeof(Climber));
    g_autoptr(GPtrArray) subjects = g_ptr_array_new(); /* by depth: the innermost match on the way here */
    g_ptr_array_add(subjects, NULL);
    for (const CallNode *node = &top_down->root; (node = call_node_next(node, 0));) {
        const CallNode *subject =
            filter_is_about(filter, node->frame) ? node : subjects->pdata[node->depth - 1];
        g_ptr_array_set_size(subjects, (int)node->depth);
        g_ptr_array_add(subjects, (CallNode *)subject);
        if (times_wall(node->cost.self))
            g_array_append_vals(climbers, &(Climber){subject ?: node, root, node->cost.self}, 1);
    }
    return climbers;
}

/* Takes every climber one call up, and drops those that have arrived or whose path is too light to follow. */
static void climb(TreeBuilder *builder, GArray *climbers, uint64_t least_ns)
{
    g_autoptr(GHashTable) heavy = g_hash_table_new(NULL, NULL);
    g_auto(Ranking) weights = {0};
    for (guint i = 0; i < climbers->len; i++) {
        Climber *climber = &g_array_index(climbers, Climber, i);
        climber->reached = child_for(builder, climber->reached, climber->next->frame);
        climber->reached->recursive |= climber->next->recursive;
        climber->next = climber->next->parent;
        ranking_add(&weights, climber->reached, times_wall(climber->times));
    }
    for (guint i = 0; i < ranking_size(&weights) && ranking_at(&weights, i).weight >= least_ns; i++)
        g_hash_table_add(heavy, (void *)ranking_at(&weights, i).key);

    guint kept = 0;
    for (guint i = 0; i < climbers->len; i++) {
        Climber climber = g_array_index(climbers, Climber, i);
        if (climber.next->frame && g_hash_table_contains(heavy, climber.reached))
            g_array_index(climbers, Climber, kept++) = climber;
        else
            times_add(&climber.reached->cost.self, climber.times);
    }
    g_array_set_size(climbers, kept);
}

CallTree *call_tree_bottom_up(const Query *query, Scope scope, uint64_t least_ns)
{
    g_autoptr(CallTree) top_down = call_tree_top_down(query, scope);
    TreeBuilder builder = builder_new();
    g_autoptr(GArray) climbers = place_climbers(top_down, query->filter, &builder.tree->root);
    while (climbers->len > 0)
        climb(&builder, climbers, least_ns);
    return builder_finish(&builder);
}

void call_tree_free(CallTree *tree)
{
    g_ptr_array_unref(tree->nodes);
    g_free(tree);
}

const CallNode *call_node_next(const CallNode *node, uint64_t least_ns)
{
    return call_node_reaches(node->first_child, least_ns) ? node->first_child
                                                          : call_node_skip(node, least_ns);
}

const CallNode *call_node_skip(const CallNode *node, uint64_t least_ns)
{
    while (node && !call_node_reaches(node->next_sibling, least_ns))
        node = node->parent;
    return node ? node->next_sibling : NULL;
}
