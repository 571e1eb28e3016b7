/* The control-flow graph of one function, together with the cold part that a compiler split off it. */
#pragma once

#include "unwind/loops/machine_code.h"
#include "unwind/loops/nesting.h"

/* The first nodes are the instructions. The rest each stand for a jump table. */
typedef struct {
    GArray *instructions; /* by address */
    GArray *edges;
    uint32_t node_count;
    uint32_t entry;
} FlowGraph;

/* `part` is the function or its cold part. The graph has no nodes if that cannot be decoded. An indirect jump
 * whose table cannot be read gets no edges, so a loop may be missed but none is invented. */
FlowGraph flow_graph_build(MachineCode *code, CodeRange part);
void flow_graph_clear(FlowGraph *graph);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FlowGraph, flow_graph_clear)
