#include "unwind/call_graph.h"

#include "unwind/address_space_private.h"
#include "unwind/rules.h"
#include "unwind/step.h"

enum {
    MAX_FUNCTION_SIZE = 128 * 1024
};

Function call_graph_function_at(AddressSpace *space, uint64_t address)
{
    ModuleAddress place = address_space_probe_code(space, address);
    if (!place.module || !place.module->walk_file)
        return (Function){0};
    CodeRange range = rules_function_at(place.module->rules, place.address);
    if (range.start == range.end || range.end - range.start > MAX_FUNCTION_SIZE)
        return (Function){0};
    return (Function){place.module, address - place.address, range};
}

static Code code_of(const Function *function)
{
    return elf_file_code_around(function->module->walk_file, function->range.start);
}

/* Moves `instruction` on to the function's next one. */
static bool read_next(const Function *function, const Code *code, Instruction *instruction)
{
    return instruction->next < function->range.end &&
           decoder_read(rules_decoder(function->module->rules), code, instruction->next, instruction);
}

static const GArray *jumps_out_of(const Function *function)
{
    CodeRange range = function->range;
    Site *site = rules_site(function->module->rules, range.start);
    if (site->jumps_out)
        return site->jumps_out;
    site->jumps_out = g_array_new(false, false, sizeof(uint64_t));
    Code code = code_of(function);
    for (Instruction jump = {.next = range.start}; read_next(function, &code, &jump);)
        if (jump.target != 0 && (jump.target < range.start || jump.target >= range.end))
            g_array_append_val(site->jumps_out, jump.target);
    return site->jumps_out;
}

static bool is_among(const Function *function, const Function *others, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (function_equal(function, &others[i]))
            return true;
    return false;
}

size_t call_graph_occupants(AddressSpace *space, uint64_t entry, Function occupants[MAX_TAIL_CALLED])
{
    occupants[0] = call_graph_function_at(space, entry);
    size_t count = occupants[0].module != NULL;
    for (const Function *from = occupants; from < occupants + count; from++) {
        const GArray *jumps = jumps_out_of(from);
        for (guint i = 0; i < jumps->len && count < MAX_TAIL_CALLED; i++) {
            Call jump = {CALL_DIRECT, g_array_index(jumps, uint64_t, i)};
            Function to =
                call_graph_function_at(space, step_destination(space, from->module, from->bias, jump));
            if (to.module && !is_among(&to, occupants, count))
                occupants[count++] = to;
        }
    }
    return count;
}

static void find_calls(AddressSpace *space, const Function *caller, const Function *callee, GArray *found)
{
    Code code = code_of(caller);
    g_array_set_size(found, 0);
    for (Instruction call = {.next = caller->range.start}; read_next(caller, &code, &call);) {
        if (call.flow != FLOW_CALL)
            continue;
        uint64_t entry =
            step_destination(space, caller->module, caller->bias, code_call_before(&code, call.next));
        Function occupants[MAX_TAIL_CALLED];
        if (entry != 0 && is_among(callee, occupants, call_graph_occupants(space, entry, occupants)))
            g_array_append_val(found, call.next);
    }
}

const GArray *call_graph_calls(AddressSpace *space, const Function *caller, const Function *callee)
{
    KnownCalls *known = rules_known_calls(caller->module->rules, caller->range.start,
                                          (ModuleAddress){callee->module, callee->range.start});
    /* Lazy binding fills the slots in as the program runs, so the answer is renewed, ever more seldom. */
    if (__builtin_popcountll(++known->uses) == 1)
        find_calls(space, caller, callee, known->return_addresses);
    return known->return_addresses;
}
