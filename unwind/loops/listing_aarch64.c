#include "unwind/loops/listing.h"

#include "unwind/cpu/encoding_aarch64.h"

#include <string.h>

#define B_HIGHER ((Form){0xff00001f, 0x54000008})
#define MOV_VECTOR_IMMEDIATE ((Form){0x9ff80400, 0x0f000400})
#define MOV_FLOAT ((Form){0xff3ffc00, 0x1e204000})

enum {
    MAX_TABLE_ENTRIES = 4096,
    GENERAL_REGISTERS = 32,
};

/* What earlier instructions tell about the table that an indirect jump goes through. Constants outlive
 * branches, because a table's address is loaded ahead of the loop. The flow graph checks the entries. */
typedef struct {
    uint64_t constants[GENERAL_REGISTERS];
    uint64_t pages[GENERAL_REGISTERS];    /* from adrp, until the rest of the address is added */
    JumpTable entries[GENERAL_REGISTERS]; /* the table that each register holds an entry of */
    int64_t compared_with;
    uint32_t bound; /* from the `cmp` and `b.hi` that lead to this block */
} TableTracker;

static bool floats(uint32_t word)
{
    bool loads_or_spills = has_form(word, MEMORY) && (field(word, 22, 1) || second_register(word) == SP);
    bool copies = has_form(word, MOV_REGISTER) || has_form(word, MOV_FLOAT);
    bool sets_constant =
        has_form(word, MOV_WIDE) || has_form(word, MOV_VECTOR_IMMEDIATE) || has_form(word, ADR_OR_ADRP);
    return is_padding(word) || loads_or_spills || copies || sets_constant;
}

static JumpTable table_loaded_from(const TableTracker *tracker, uint32_t word)
{
    bool loads_general_register = field(word, 22, 2) != 0 && !field(word, 26, 1);
    return (JumpTable){.address = loads_general_register ? tracker->constants[second_register(word)] : 0,
                       .entry_size = 1 << field(word, 30, 2),
                       .is_signed = field(word, 23, 1)};
}

/* An entry is scaled and added to the address of some case, or of the table. */
static JumpTable table_added_to_base(const TableTracker *tracker, uint32_t word)
{
    JumpTable table = tracker->entries[third_register(word)];
    table.base = tracker->constants[second_register(word)];
    table.shift = field(word, 10, 3);
    table.is_signed |= has_form(word, ADD_OR_SUB_EXTENDED) && field(word, 15, 1);
    return table.base ? table : (JumpTable){0};
}

/* True if the instruction completes an address. */
static bool track(TableTracker *tracker, uint32_t word, uint64_t address)
{
    unsigned to = first_register(word), from = second_register(word);
    if (has_form(word, CMP_IMMEDIATE)) {
        tracker->compared_with = field(word, 10, 12);
    } else if (has_form(word, ADR_OR_ADRP)) {
        (field(word, 31, 1) ? tracker->pages : tracker->constants)[to] = encoding_address(word, address);
    } else if (has_form(word, ADD_OR_SUB_IMMEDIATE) && tracker->pages[from]) {
        tracker->constants[to] = tracker->pages[from] + (uint64_t)encoding_addend(word);
        tracker->pages[from] = 0;
        return true;
    } else if (has_form(word, MEMORY_AT_INDEX)) {
        tracker->entries[to] = table_loaded_from(tracker, word);
    } else if (has_form(word, ADD_OR_SUB_EXTENDED) || has_form(word, ADD_SHIFTED)) {
        tracker->entries[to] = table_added_to_base(tracker, word);
    }
    return false;
}

static void find_destination(TableTracker *tracker, const Code *code, uint32_t word, Operation *instruction)
{
    instruction->target = encoding_target(word, instruction->address);
    if (has_form(word, BLR))
        instruction->slot = code_call_before(code, instruction->address + INSTRUCTION_SIZE).address;
    const JumpTable *table = &tracker->entries[second_register(word)];
    if (has_form(word, BR) && table->address && (table->base || table->entry_size == sizeof(uint64_t))) {
        instruction->flow = FLOW_JUMP;
        instruction->table = *table;
        instruction->table.count = tracker->bound;
    }
    bool bounds = has_form(word, B_HIGHER) && (uint64_t)tracker->compared_with < MAX_TABLE_ENTRIES;
    tracker->bound = bounds ? (uint32_t)tracker->compared_with + 1 : 0;
    tracker->compared_with = -1;
    memset(tracker->entries, 0, sizeof tracker->entries);
}

bool listing_append(G_GNUC_UNUSED Decoder *decoder, Cursor bytes, uint64_t address, GArray *instructions)
{
    Code code = {address, bytes.next, bytes.left};
    TableTracker tracker = {.compared_with = -1};
    for (; bytes.left >= INSTRUCTION_SIZE; address += INSTRUCTION_SIZE) {
        uint32_t word = cursor_u32(&bytes);
        Operation instruction = {.address = address,
                                 .size = INSTRUCTION_SIZE,
                                 .flow = encoding_flow(word),
                                 .floats = floats(word),
                                 .pads = is_padding(word)};
        if (instruction.flow == FLOW_NEXT)
            instruction.floats |= track(&tracker, word, address);
        else
            find_destination(&tracker, &code, word, &instruction);
        g_array_append_val(instructions, instruction);
    }
    return bytes.left == 0;
}

uint64_t listing_stub_slot(G_GNUC_UNUSED Decoder *decoder, Cursor bytes, uint64_t address)
{
    return code_stub_slot(&(Code){address, bytes.next, bytes.left}, address);
}
