#include "unwind/loops/loop_finder.h"

#include "unwind/loops/flow_graph.h"
#include "unwind/loops/loop_source.h"
#include "unwind/target/module_private.h"

#include <stdlib.h>

typedef struct FoundLoop FoundLoop;
struct FoundLoop {
    CodeLoop loop; /* has no function until it is first asked for */
    FoundLoop *parent;
    uint64_t entry; /* of its function */
};

/* An instruction in a loop. */
typedef struct {
    LineProbe place;
    FoundLoop *loop;
    uint8_t size;
    bool tells_line; /* its source line is sure to be one of the loop's */
} LoopMember;

typedef struct {
    MachineCode *code;
    GHashTable *functions; /* from start address to an array of LoopMember, by address */
    GPtrArray *found;
    GStringChunk *text;
} ModuleLoops;

struct LoopFinder {
    Symbolizer *symbolizer;
    Decoder *decoder;
    GHashTable *modules; /* Module to ModuleLoops */
};

static void module_loops_free(ModuleLoops *loops)
{
    machine_code_free(loops->code);
    g_hash_table_unref(loops->functions);
    g_ptr_array_unref(loops->found);
    g_string_chunk_free(loops->text);
    g_free(loops);
}

LoopFinder *loop_finder_new(Symbolizer *symbolizer)
{
    Decoder *decoder = decoder_new();
    if (!decoder)
        return NULL;
    LoopFinder *finder = g_new(LoopFinder, 1);
    *finder = (LoopFinder){
        .symbolizer = symbolizer,
        .decoder = decoder,
        .modules = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)module_loops_free),
    };
    return finder;
}

void loop_finder_free(LoopFinder *finder)
{
    g_hash_table_unref(finder->modules);
    decoder_free(finder->decoder);
    g_free(finder);
}

void loop_finder_forget_module(LoopFinder *finder, const CodeModule *module)
{
    g_hash_table_remove(finder->modules, module);
}

static ModuleLoops *loops_of_module(LoopFinder *finder, CodeModule *module)
{
    ModuleLoops *loops = g_hash_table_lookup(finder->modules, module);
    if (!loops) {
        loops = g_new(ModuleLoops, 1);
        loops->code = machine_code_new(module, finder->symbolizer, finder->decoder);
        loops->functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
        loops->found = g_ptr_array_new_with_free_func(g_free);
        loops->text = g_string_chunk_new(1024);
        g_hash_table_insert(finder->modules, module, loops);
    }
    return loops;
}

/* By head. */
static FoundLoop **make_loops(ModuleLoops *owner, const FlowGraph *graph, const Nesting *nesting)
{
    FoundLoop **loops = g_new0(FoundLoop *, graph->node_count);
    for (uint32_t node = 0; node < graph->node_count; node++)
        if (nesting[node].head == node) {
            loops[node] = g_new0(FoundLoop, 1);
            loops[node]->entry = g_array_index(graph->instructions, Operation, graph->entry).address;
            g_ptr_array_add(owner->found, loops[node]);
        }
    for (uint32_t node = 0; node < graph->node_count; node++)
        if (loops[node] && nesting[node].parent != NO_NODE)
            loops[node]->parent = loops[nesting[node].parent];
    return loops;
}

static GArray *find_members(ModuleLoops *owner, CodeRange function)
{
    GArray *members = g_array_new(false, false, sizeof(LoopMember));
    g_auto(FlowGraph) graph = flow_graph_build(owner->code, function);
    if (graph.node_count == 0)
        return members;
    g_autofree Nesting *nesting = nesting_find(graph.node_count, graph.edges, graph.entry);
    g_autofree FoundLoop **loops = make_loops(owner, &graph, nesting);
    uint64_t last_return = 0;
    for (uint32_t node = 0; node < graph.instructions->len; node++) {
        const Operation *instruction = &g_array_index(graph.instructions, Operation, node);
        if (instruction->flow == FLOW_RETURN)
            last_return = instruction->address;
        if (nesting[node].head == NO_NODE)
            continue;
        LoopMember member = {{instruction->address, last_return},
                             loops[nesting[node].head],
                             instruction->size,
                             !instruction->floats && instruction->flow != FLOW_JUMP};
        g_array_append_val(members, member);
        /* A loop whose head is a jump table goes by its first instruction. */
        if (nesting[node].head == node || !member.loop->loop.address)
            member.loop->loop.address = instruction->address;
    }
    return members;
}

static bool is_within(const FoundLoop *inner, const FoundLoop *outer)
{
    while (inner && inner != outer)
        inner = inner->parent;
    return inner;
}

static void describe(LoopFinder *finder, CodeModule *module, const GArray *members, FoundLoop *found)
{
    g_autoptr(GArray) probes = g_array_new(false, false, sizeof(LineProbe));
    for (guint i = 0; i < members->len; i++) {
        const LoopMember *member = &g_array_index(members, LoopMember, i);
        if (member->tells_line && is_within(member->loop, found))
            g_array_append_val(probes, member->place);
    }
    if (probes->len == 0)
        g_array_append_vals(probes, &(LineProbe){.address = found->loop.address}, 1);
    found->loop.parent = found->parent ? &found->parent->loop : NULL;
    loop_source_find(&found->loop, finder->symbolizer, (ModuleAddress){module, found->entry}, probes,
                     loops_of_module(finder, module)->text);
}

static int compare_with_member(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const LoopMember *member = item;
    return address < member->place.address ? -1 : address - member->place.address >= member->size;
}

const CodeLoop *loop_finder_at(LoopFinder *finder, ModuleAddress code)
{
    CodeRange function;
    if (!symbolizer_function_at(finder->symbolizer, code, &function))
        return NULL;
    ModuleLoops *loops = loops_of_module(finder, code.module);
    GArray *members = g_hash_table_lookup(loops->functions, GSIZE_TO_POINTER(function.start));
    if (!members) {
        members = find_members(loops, function);
        g_hash_table_insert(loops->functions, GSIZE_TO_POINTER(function.start), members);
    }
    const LoopMember *member = members->len ? bsearch(&code.address, members->data, members->len,
                                                      sizeof *member, compare_with_member)
                                            : NULL;
    if (!member)
        return NULL;
    for (FoundLoop *found = member->loop; found && !found->loop.function; found = found->parent)
        describe(finder, code.module, members, found);
    return &member->loop->loop;
}
