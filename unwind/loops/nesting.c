/* A depth-first search numbers the nodes. An edge to an ancestor is a back edge, and its end is a head. The
 * head's loop is those of its descendants that reach a back edge without passing it. */
#include "unwind/loops/nesting.h"

#include <stdbool.h>

typedef struct {
    uint32_t next_out; /* edges, in lists that end with NO_NODE; the search uses these up */
    uint32_t first_in;
    uint32_t number; /* from 1, in the order that the search first reaches the nodes */
    uint32_t last_descendant;
    uint32_t reached_from;
    uint32_t root;
    uint32_t gathered_for; /* the number of the last head whose loop took it in */
    /* Of a head. */
    uint8_t depth;
    bool in_tangle;
} GraphNode;

typedef struct {
    uint32_t next_out;
    uint32_t next_in;
} Link;

typedef struct {
    const Edge *edges;
    Link *links;
    GraphNode *nodes;
    GArray *order; /* of uint32_t */
    GArray *body;  /* of uint32_t */
    Nesting *result;
} LoopGraph;

static void reach(LoopGraph *graph, uint32_t node, uint32_t from, uint32_t root)
{
    g_array_append_val(graph->order, node);
    graph->nodes[node].number = graph->order->len;
    graph->nodes[node].reached_from = from;
    graph->nodes[node].root = root;
}

static void search_from(LoopGraph *graph, uint32_t root)
{
    if (graph->nodes[root].number)
        return;
    reach(graph, root, NO_NODE, root);
    for (uint32_t at = root; at != NO_NODE;) {
        GraphNode *node = &graph->nodes[at];
        if (node->next_out == NO_NODE) {
            node->last_descendant = graph->order->len;
            at = node->reached_from;
            continue;
        }
        uint32_t to = graph->edges[node->next_out].to;
        node->next_out = graph->links[node->next_out].next_out;
        if (!graph->nodes[to].number) {
            reach(graph, to, at, root);
            at = to;
        }
    }
}

/* Adds the node's predecessors to the body. True if one of them enters the loop from outside. Code that is
 * reached by no edge, such as padding or an exception's handler, does not count. */
static bool gather_predecessors(LoopGraph *graph, const GraphNode *head, uint32_t node)
{
    bool entered = false;
    for (uint32_t edge = graph->nodes[node].first_in; edge != NO_NODE; edge = graph->links[edge].next_in) {
        uint32_t from = graph->edges[edge].from;
        GraphNode *predecessor = &graph->nodes[from];
        if (predecessor->number < head->number || predecessor->number > head->last_descendant) {
            entered |= predecessor->root == head->root;
        } else if (predecessor->gathered_for != head->number) {
            predecessor->gathered_for = head->number;
            g_array_append_val(graph->body, from);
        }
    }
    return entered;
}

/* Outer heads come first, so an inner loop overwrites their claim on its nodes. */
static void try_head(LoopGraph *graph, uint32_t candidate)
{
    GraphNode *head = &graph->nodes[candidate];
    uint32_t parent = graph->result[candidate].head;
    const GraphNode outer = parent == NO_NODE ? (GraphNode){0} : graph->nodes[parent];
    if (outer.depth == NESTING_MAX_DEPTH)
        return;

    g_array_set_size(graph->body, 0);
    gather_predecessors(graph, head, candidate);
    bool tangled = false;
    for (guint i = 0; i < graph->body->len; i++) {
        uint32_t node = g_array_index(graph->body, uint32_t, i);
        tangled |= node != candidate && gather_predecessors(graph, head, node);
        if (tangled && outer.in_tangle)
            return;
    }
    if (graph->body->len == 0)
        return;
    for (guint i = 0; i < graph->body->len; i++)
        graph->result[g_array_index(graph->body, uint32_t, i)].head = candidate;
    graph->result[candidate].parent = parent;
    head->depth = outer.depth + 1;
    head->in_tangle = tangled || outer.in_tangle;
}

Nesting *nesting_find(uint32_t node_count, const GArray *edges, uint32_t entry)
{
    g_autofree Link *links = g_new0(Link, edges->len);
    g_autofree GraphNode *nodes = g_new(GraphNode, node_count);
    g_autoptr(GArray) order = g_array_sized_new(false, false, sizeof(uint32_t), node_count);
    g_autoptr(GArray) body = g_array_new(false, false, sizeof(uint32_t));
    LoopGraph graph = {(const Edge *)edges->data, links, nodes, order, body, g_new0(Nesting, node_count)};
    for (uint32_t i = 0; i < node_count; i++) {
        nodes[i] = (GraphNode){.next_out = NO_NODE, .first_in = NO_NODE};
        graph.result[i] = (Nesting){NO_NODE, NO_NODE};
    }
    for (uint32_t i = 0; i < edges->len; i++) {
        GraphNode *from = &nodes[graph.edges[i].from], *to = &nodes[graph.edges[i].to];
        links[i] = (Link){from->next_out, to->first_in};
        from->next_out = to->first_in = i;
    }

    search_from(&graph, entry);
    for (uint32_t i = 0; i < node_count; i++)
        search_from(&graph, i);
    for (uint32_t i = 0; i < node_count; i++)
        try_head(&graph, g_array_index(order, uint32_t, i));
    return graph.result;
}
