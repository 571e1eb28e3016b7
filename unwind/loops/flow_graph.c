#include "unwind/loops/flow_graph.h"

#include <stdlib.h>

enum {
    MAX_PARTS = 4,
    MAX_TABLE_EDGES = 64 * 1024,
};

typedef struct {
    CodeRange range;
    bool jumped_into; /* another part jumps to its first instruction */
} Part;

typedef struct {
    MachineCode *code;
    FlowGraph graph;
    Part parts[MAX_PARTS];
    size_t part_count;
    GHashTable *tables; /* from address to node; 0 until its entries are read */
    uint32_t table_edges;
} GraphBuilder;

static const Operation *instruction_at(const GraphBuilder *builder, uint32_t node)
{
    return &g_array_index(builder->graph.instructions, Operation, node);
}

static bool is_jump(const Operation *instruction)
{
    return instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH;
}

static Part *part_at(GraphBuilder *builder, uint64_t address)
{
    for (Part *part = builder->parts; part < builder->parts + builder->part_count; part++)
        if (address >= part->range.start && address < part->range.end)
            return part;
    return NULL;
}

static void add_part(GraphBuilder *builder, CodeRange range)
{
    if (machine_code_decode(builder->code, range, builder->graph.instructions))
        builder->parts[builder->part_count++] = (Part){.range = range};
}

/* A plain jump to the start of other code is a tail call, and so is one into the PLT, which .eh_frame
 * describes as one function. Any other jump out leads to another part of this function. */
static void add_other_parts(GraphBuilder *builder)
{
    for (uint32_t i = 0; i < builder->graph.instructions->len && builder->part_count < MAX_PARTS; i++) {
        const Operation *jump = instruction_at(builder, i);
        CodeRange other;
        if (is_jump(jump) && jump->target && !part_at(builder, jump->target) &&
            machine_code_function_at(builder->code, jump->target, &other) &&
            (jump->flow == FLOW_BRANCH || jump->target != other.start) &&
            !machine_code_is_stub(builder->code, jump->target))
            add_part(builder, other);
    }
}

static int compare_instructions(const void *left, const void *right)
{
    uint64_t a = ((const Operation *)left)->address, b = ((const Operation *)right)->address;
    return (a > b) - (a < b);
}

static uint32_t node_at(const GraphBuilder *builder, uint64_t address)
{
    const Operation *first = instruction_at(builder, 0);
    const Operation *found = bsearch(&(Operation){.address = address}, first,
                                     builder->graph.instructions->len, sizeof *first, compare_instructions);
    return found ? (uint32_t)(found - first) : NO_NODE;
}

/* The function proper is the largest part whose start no other part jumps to. */
static const Part *hot_part(GraphBuilder *builder)
{
    for (uint32_t i = 0; i < builder->graph.instructions->len; i++) {
        const Operation *jump = instruction_at(builder, i);
        Part *part = is_jump(jump) ? part_at(builder, jump->target) : NULL;
        if (part && jump->target == part->range.start && part != part_at(builder, jump->address))
            part->jumped_into = true;
    }
    const Part *best = builder->parts;
    for (const Part *part = best + 1; part < builder->parts + builder->part_count; part++) {
        bool larger = part->range.end - part->range.start > best->range.end - best->range.start;
        if (part->jumped_into == best->jumped_into ? larger : best->jumped_into)
            best = part;
    }
    return best;
}

static void add_edge(GraphBuilder *builder, uint32_t from, uint32_t to)
{
    if (to != NO_NODE)
        g_array_append_vals(builder->graph.edges, &(Edge){from, to}, 1);
}

/* A table of unknown length ends where another begins, or at an entry that leads to no instruction. */
static void add_table_entries(GraphBuilder *builder, uint32_t node, JumpTable table)
{
    uint64_t target;
    for (uint32_t i = 0; i < (table.count ?: UINT32_MAX) && builder->table_edges++ < MAX_TABLE_EDGES; i++) {
        if (!machine_code_table_entry(builder->code, table, i, &target) ||
            (i > 0 && g_hash_table_contains(
                          builder->tables, GSIZE_TO_POINTER(table.address + (uint64_t)i * table.entry_size))))
            return;
        uint32_t to = node_at(builder, target);
        if (to == NO_NODE && !table.count)
            return;
        add_edge(builder, node, to);
    }
}

/* All jumps through one table share a node, so that an interpreter's threaded dispatch is one loop. */
static uint32_t table_node(GraphBuilder *builder, JumpTable table)
{
    uint32_t node = GPOINTER_TO_UINT(g_hash_table_lookup(builder->tables, GSIZE_TO_POINTER(table.address)));
    if (!node) {
        node = builder->graph.node_count++;
        g_hash_table_insert(builder->tables, GSIZE_TO_POINTER(table.address), GUINT_TO_POINTER(node));
        add_table_entries(builder, node, table);
    }
    return node;
}

static void add_jump_edges(GraphBuilder *builder)
{
    bool calls = false;
    for (uint32_t i = 0; i < builder->graph.instructions->len; i++) {
        const Operation *instruction = instruction_at(builder, i);
        calls |= instruction->flow == FLOW_CALL;
        if (instruction->table.address)
            g_hash_table_insert(builder->tables, GSIZE_TO_POINTER(instruction->table.address), NULL);
    }
    for (uint32_t i = 0; i < builder->graph.instructions->len; i++) {
        const Operation *jump = instruction_at(builder, i);
        if (!is_jump(jump))
            continue;
        uint32_t to = jump->table.address ? table_node(builder, jump->table) : node_at(builder, jump->target);
        /* A jump back to a prologue starts the function afresh, as Go's do once their stack has grown. */
        if (to != builder->graph.entry || !calls)
            add_edge(builder, i, to);
    }
}

/* What follows a call that never returns is unrelated code, and an edge to it could close a false loop. That
 * code would have a way in of its own, so only such calls are in doubt. In a cold part most of them report an
 * error and end in __builtin_unreachable, which leaves no trace. */
static bool call_returns(GraphBuilder *builder, uint32_t call, const bool *is_target, const Part *hot)
{
    uint32_t next = call + 1, count = builder->graph.instructions->len;
    while (next + 1 < count && !is_target[next] && instruction_at(builder, next)->pads)
        next++;
    const Operation *instruction = instruction_at(builder, call);
    return !is_target[next] || (part_at(builder, instruction->address) == hot &&
                                !machine_code_never_returns(builder->code, instruction));
}

static void add_fall_through_edges(GraphBuilder *builder, const Part *hot)
{
    g_autofree bool *is_target = g_new0(bool, builder->graph.node_count);
    for (guint i = 0; i < builder->graph.edges->len; i++)
        is_target[g_array_index(builder->graph.edges, Edge, i).to] = true;

    for (uint32_t i = 0; i + 1 < builder->graph.instructions->len; i++) {
        const Operation *instruction = instruction_at(builder, i);
        bool goes_on = instruction->flow <= FLOW_BRANCH &&
                       part_at(builder, instruction->address) == part_at(builder, instruction[1].address);
        if (goes_on && (instruction->flow != FLOW_CALL || call_returns(builder, i, is_target, hot)))
            add_edge(builder, i, i + 1);
    }
}

FlowGraph flow_graph_build(MachineCode *code, CodeRange part)
{
    g_autoptr(GHashTable) tables = g_hash_table_new(NULL, NULL);
    GraphBuilder builder = {
        .code = code,
        .graph.instructions = g_array_new(false, false, sizeof(Operation)),
        .graph.edges = g_array_new(false, false, sizeof(Edge)),
        .tables = tables,
    };
    add_part(&builder, part);
    if (builder.graph.instructions->len == 0)
        return builder.graph;
    add_other_parts(&builder);
    if (builder.part_count > 1)
        g_array_sort(builder.graph.instructions, compare_instructions);
    builder.graph.node_count = builder.graph.instructions->len;

    const Part *hot = hot_part(&builder);
    builder.graph.entry = node_at(&builder, hot->range.start);
    add_jump_edges(&builder);
    add_fall_through_edges(&builder, hot);
    return builder.graph;
}

void flow_graph_clear(FlowGraph *graph)
{
    g_array_unref(graph->instructions);
    g_array_unref(graph->edges);
}
