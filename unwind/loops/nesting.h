/* Finds the loops of a directed graph, and how they nest. The order of the nodes plays no part. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum {
    NESTING_MAX_DEPTH = 32 /* deeper loops count as part of the one around them */
};

#define NO_NODE UINT32_MAX

typedef struct {
    uint32_t from;
    uint32_t to;
} Edge;

/* A loop is known by its head, the node through which it is entered. */
typedef struct {
    uint32_t head;   /* of the innermost loop that holds this node, which may be its own; or NO_NODE */
    uint32_t parent; /* if this node is a head, the head of the loop around its own; else NO_NODE */
} Nesting;

/* One item for each node; the caller frees. `edges` is an array of Edge. Where a head dominates its loop,
 * these are the natural loops. A cycle with several entrances is a loop too, but tangles inside it are not
 * split. */
Nesting *nesting_find(uint32_t node_count, const GArray *edges, uint32_t entry);
