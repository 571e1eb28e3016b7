#include "unwind/infer/call_graph.h"

#include "unwind/target/address_space_private.h"
#include "unwind/walk/rules.h"
#include "unwind/walk/step.h"

enum {
    MAX_FUNCTION_SIZE = 128 * 1024,
    MAX_SLOT_TABLE_SIZE = 64 * 1024,
    PROBE_STRIDE = 256,
    MAX_PROCESS_CODE_SIZE = 8 * 1024 * 1024,
};

CodeFunction call_graph_function_at(AddressSpace *space, uint64_t address)
{
    ModuleAddress place = address_space_probe_code(space, address);
    if (!place.module || !place.module->walk_file)
        return (CodeFunction){0};
    CodeRange range = rules_function_at(rules_of(place.module), place.address);
    if (range.start == range.end || range.end - range.start > MAX_FUNCTION_SIZE)
        return (CodeFunction){0};
    return (CodeFunction){place.module, address - place.address, range};
}

static Code code_of(const CodeFunction *function)
{
    return elf_file_code_around(function->module->walk_file, function->range.start);
}

/* Moves `instruction` on to the function's next one. */
static bool read_next(const CodeFunction *function, const Code *code, Instruction *instruction)
{
    return instruction->next < function->range.end &&
           decoder_read(rules_decoder(rules_of(function->module)), code, instruction->next, instruction);
}

static const GArray *jumps_out_of(const CodeFunction *function)
{
    CodeRange range = function->range;
    Site *site = rules_site(rules_of(function->module), range.start);
    if (site->jumps_out)
        return site->jumps_out;
    site->jumps_out = g_array_new(false, false, sizeof(uint64_t));
    Code code = code_of(function);
    for (Instruction jump = {.next = range.start}; read_next(function, &code, &jump);)
        if (jump.target != 0 && (jump.target < range.start || jump.target >= range.end))
            g_array_append_val(site->jumps_out, jump.target);
    return site->jumps_out;
}

static bool is_among(const CodeFunction *function, const CodeFunction *others, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (function_equal(function, &others[i]))
            return true;
    return false;
}

size_t call_graph_occupants(AddressSpace *space, uint64_t entry, CodeFunction occupants[MAX_TAIL_CALLED])
{
    occupants[0] = call_graph_function_at(space, entry);
    size_t count = occupants[0].module != NULL;
    for (const CodeFunction *from = occupants; from < occupants + count; from++) {
        const GArray *jumps = jumps_out_of(from);
        for (guint i = 0; i < jumps->len && count < MAX_TAIL_CALLED; i++) {
            Call jump = {CALL_DIRECT, g_array_index(jumps, uint64_t, i)};
            CodeFunction to =
                call_graph_function_at(space, step_destination(space, from->module, from->bias, jump));
            if (to.module && !is_among(&to, occupants, count))
                occupants[count++] = to;
        }
    }
    return count;
}

static bool leads_to(AddressSpace *space, const CodeFunction *caller, Call call, const CodeFunction *callee)
{
    uint64_t entry = step_destination(space, caller->module, caller->bias, call);
    CodeFunction occupants[MAX_TAIL_CALLED];
    return entry != 0 && is_among(callee, occupants, call_graph_occupants(space, entry, occupants));
}

static void find_calls(AddressSpace *space, const CodeFunction *caller, const CodeFunction *callee,
                       GArray *found)
{
    Code code = code_of(caller);
    g_autoptr(GHashTable) misses = g_hash_table_new(NULL, NULL);
    g_array_set_size(found, 0);
    for (Instruction instruction = {.next = caller->range.start}; read_next(caller, &code, &instruction);) {
        Call call = instruction.flow == FLOW_CALL ? code_call_before(&code, instruction.next) : (Call){0};
        if (call.address == 0 || g_hash_table_contains(misses, GSIZE_TO_POINTER(call.address)))
            continue;
        if (leads_to(space, caller, call, callee))
            g_array_append_val(found, instruction.next);
        else
            g_hash_table_add(misses, GSIZE_TO_POINTER(call.address));
    }
}

/* Until its first use, a lazily bound slot leads back into the PLT. */
static size_t count_unbound_slots(AddressSpace *space, const CodeFunction *function)
{
    GElf_Shdr table, stubs;
    const ElfFile *file = function->module->walk_file;
    if (!elf_file_section(file, ".got.plt", &table) || !elf_file_section(file, ".plt", &stubs))
        return 0;
    size_t size = MIN(table.sh_size, MAX_SLOT_TABLE_SIZE), unbound = 0;
    g_autofree uint64_t *slots = g_malloc(size);
    size = address_space_read(space, function->bias + table.sh_addr, slots, size);
    for (size_t i = 0; i < size / sizeof *slots; i++)
        unbound += slots[i] - (function->bias + stubs.sh_addr) < stubs.sh_size;
    return unbound;
}

const GArray *call_graph_calls(AddressSpace *space, const CodeFunction *caller, const CodeFunction *callee)
{
    KnownCalls *known = rules_known_calls(rules_of(caller->module), caller->range.end,
                                          (ModuleAddress){callee->module, callee->range.start});
    size_t unbound_slots = count_unbound_slots(space, caller);
    if (unbound_slots < known->unbound_slots) {
        known->unbound_slots = unbound_slots;
        find_calls(space, caller, callee, known->return_addresses);
    }
    return known->return_addresses;
}

/* All of the segment in a mapping, as if it were one function. It may begin anywhere in the first page. */
static CodeFunction whole_segment(AddressSpace *space, const Mapping *mapping)
{
    for (uint64_t address = mapping->start; address < mapping->end; address += PROBE_STRIDE) {
        ModuleAddress place = address_space_probe_code(space, address);
        Code code = place.module && place.module->walk_file
                        ? elf_file_code_around(place.module->walk_file, place.address)
                        : (Code){0};
        if (code.size > 0)
            return (CodeFunction){
                place.module, address - place.address, {code.start, code.start + code.size}};
    }
    return (CodeFunction){0};
}

static uint64_t code_size(const AddressSpace *space)
{
    uint64_t size = 0;
    for (guint i = 0; i < space->maps->len; i++) {
        const Mapping *mapping = &g_array_index(space->maps, Mapping, i);
        size += mapping->executable ? mapping->end - mapping->start : 0;
    }
    return size;
}

GArray *call_graph_all_calls(AddressSpace *space, const CodeFunction *callee)
{
    if (code_size(space) > MAX_PROCESS_CODE_SIZE)
        return NULL;
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(uint64_t));
    for (guint i = 0; i < space->maps->len; i++) {
        const Mapping *mapping = &g_array_index(space->maps, Mapping, i);
        if (!mapping->executable)
            continue;
        CodeFunction segment = whole_segment(space, mapping);
        if (!segment.module)
            return NULL;
        const GArray *calls = call_graph_calls(space, &segment, callee);
        for (guint j = 0; j < calls->len; j++)
            g_array_append_vals(all, &(uint64_t){segment.bias + g_array_index(calls, uint64_t, j)}, 1);
    }
    return g_steal_pointer(&all);
}
