/* A query's time by path of calls. Calls of one function from different lines are one node. Recursion is
 * counted once: a run of calls that repeats at once, as f f f or f g f g, is in the tree a single time. */
#pragma once

#include "analysis/tables/stack_costs.h"

typedef struct CallNode CallNode;
struct CallNode {
    const Frame *frame; /* one of the function's; NULL at the root */
    Cost cost;
    uint32_t depth; /* 0 at the root */
    bool recursive; /* the calls that end here were repeated */
    CallNode *parent;
    CallNode *first_child; /* the longest */
    CallNode *next_sibling;
};

typedef struct {
    CallNode root; /* its total is the scope's time */
    GPtrArray *nodes;
} CallTree;

/* A node's children are the functions that it calls. */
CallTree *call_tree_top_down(const Query *query, Scope scope);

/* The root's children are the functions in which time was spent, and a node's children are its callers. If
 * the filter has a focus or else a module, each stack begins at its innermost frame that matches. A node's
 * self time is that of the paths that end there. Nodes with less than `least_ns` get no children. */
CallTree *call_tree_bottom_up(const Query *query, Scope scope, uint64_t least_ns);

void call_tree_free(CallTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallTree, call_tree_free)

/* The node after this one, parents before children, among those with at least `least_ns`; NULL at the end.
 * Trees can be 32,768 nodes deep, so walk them with this and not by recursion. */
const CallNode *call_node_next(const CallNode *node, uint64_t least_ns);

/* The same, but past all that lies below `node`. */
const CallNode *call_node_skip(const CallNode *node, uint64_t least_ns);

static inline bool call_node_reaches(const CallNode *node, uint64_t least_ns)
{
    return node && times_wall(node->cost.total) >= least_ns;
}
