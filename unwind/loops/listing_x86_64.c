#include "unwind/loops/listing.h"

#include "unwind/cpu/decoder_x86_64.h"

#include <string.h>

enum {
    MAX_TABLE_ENTRIES = 4096
};

/* What earlier instructions tell about the table that an indirect jump goes through. Constants outlive
 * branches, because a table's address is loaded ahead of the loop. The flow graph checks the entries. */
typedef struct {
    uint64_t constants[X86_REG_ENDING];
    x86_reg entry_register; /* holds an entry of `table` */
    JumpTable table;
    int64_t compared_with;
    uint32_t bound; /* from the `cmp` and `ja` that lead to this block */
} TableTracker;

static void skip_operand(Cursor *bytes)
{
    uint8_t modrm = cursor_u8(bytes);
    unsigned mode = modrm >> 6, base = modrm & 7;
    if (mode != 3 && base == 4)
        base = cursor_u8(bytes) & 7;
    cursor_take(bytes, mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
}

/* Capstone 4 lacks much of AVX. No instruction with a VEX or EVEX prefix jumps, so its size is enough. 0 for
 * any other. */
static size_t vector_instruction_size(Cursor bytes)
{
    const uint8_t *start = bytes.next;
    uint8_t prefix = cursor_u8(&bytes);
    size_t payload_size = prefix == 0xc5 ? 1 : prefix == 0xc4 ? 2 : prefix == 0x62 ? 3 : 0;
    const uint8_t *payload = payload_size ? cursor_take(&bytes, payload_size) : NULL;
    if (!payload)
        return 0;
    unsigned map = prefix == 0xc5 ? 1 : payload[0] & 7;
    uint8_t opcode = cursor_u8(&bytes);
    bool is_vzeroupper = map == 1 && opcode == 0x77;
    if (!is_vzeroupper)
        skip_operand(&bytes);
    static const uint8_t with_immediate[] = {0x70, 0x71, 0x72, 0x73, 0xc2, 0xc4, 0xc5, 0xc6};
    bool has_immediate = map == 3 || (map == 1 && memchr(with_immediate, opcode, sizeof with_immediate));
    cursor_take(&bytes, has_immediate);
    return bytes.failed ? 0 : (size_t)(bytes.next - start);
}

static bool is_padding(const cs_insn *instruction)
{
    return instruction->id == X86_INS_NOP || instruction->id == X86_INS_ENDBR64;
}

static bool is_register_or_stack(const cs_x86_op *operand)
{
    return operand->type == X86_OP_REG ||
           (operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RSP && !operand->mem.index);
}

static bool floats(const cs_insn *instruction)
{
    const cs_x86_op *operands = instruction->detail->x86.operands;
    bool copies = g_str_has_prefix(instruction->mnemonic, "mov") && is_register_or_stack(&operands[0]);
    bool sets_constant = (instruction->id == X86_INS_LEA && operands[1].mem.base == X86_REG_RIP) ||
                         ((instruction->id == X86_INS_XOR || instruction->id == X86_INS_PXOR) &&
                          operands[0].type == X86_OP_REG && operands[1].type == X86_OP_REG &&
                          operands[0].reg == operands[1].reg);
    return is_padding(instruction) || copies || sets_constant;
}

/* 0 unless the operand is memory at a fixed distance from the instruction. */
static uint64_t fixed_address(const cs_insn *instruction, const cs_x86_op *operand)
{
    bool fixed = operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP;
    return fixed ? instruction->address + instruction->size + (uint64_t)operand->mem.disp : 0;
}

/* Its entries are 32-bit offsets from its own address. */
static JumpTable relative_table(uint64_t address)
{
    return (JumpTable){.address = address, .entry_size = sizeof(int32_t), .is_signed = true, .base = address};
}

static JumpTable table_indexed_by(const TableTracker *tracker, const cs_x86_op *operand)
{
    if (operand->type != X86_OP_MEM || !operand->mem.index || operand->mem.scale != operand->size ||
        operand->size < sizeof(int32_t))
        return (JumpTable){0};
    uint64_t address = tracker->constants[operand->mem.base] + (uint64_t)operand->mem.disp;
    return operand->size == sizeof(int32_t) ? relative_table(address)
                                            : (JumpTable){.address = address, .entry_size = sizeof(uint64_t)};
}

static void track(TableTracker *tracker, const cs_insn *instruction)
{
    const cs_x86_op *to = &instruction->detail->x86.operands[0], *from = to + 1;
    if (instruction->detail->x86.op_count != 2)
        return;
    if (instruction->id == X86_INS_CMP)
        tracker->compared_with = from->type == X86_OP_IMM ? from->imm : -1;
    if (to->type != X86_OP_REG)
        return;

    JumpTable table = {0};
    if (instruction->id == X86_INS_LEA && fixed_address(instruction, from))
        tracker->constants[to->reg] = fixed_address(instruction, from);
    else if (instruction->id == X86_INS_MOV || instruction->id == X86_INS_MOVSXD)
        table = table_indexed_by(tracker, from);
    else if (instruction->id == X86_INS_ADD && from->type == X86_OP_REG)
        table = tracker->entry_register == to->reg || tracker->entry_register == from->reg
                    ? tracker->table
                    : relative_table(tracker->constants[from->reg]);
    if (table.address) {
        tracker->table = table;
        tracker->entry_register = to->reg;
    }
}

static void find_destination(TableTracker *tracker, const cs_insn *decoded, Operation *instruction)
{
    const cs_x86_op *operand = &decoded->detail->x86.operands[0];
    instruction->slot = fixed_address(decoded, operand);
    if (operand->type == X86_OP_IMM) {
        instruction->target = (uint64_t)operand->imm;
    } else if (instruction->flow == FLOW_JUMP) {
        bool loaded = operand->type == X86_OP_REG && operand->reg == tracker->entry_register;
        instruction->table = loaded ? tracker->table : table_indexed_by(tracker, operand);
        instruction->table.count = tracker->bound;
    }
    bool bounds = decoded->id == X86_INS_JA && (uint64_t)tracker->compared_with < MAX_TABLE_ENTRIES;
    tracker->bound = bounds ? (uint32_t)tracker->compared_with + 1 : 0;
    tracker->entry_register = X86_REG_INVALID;
}

static Operation describe(TableTracker *tracker, const Decoder *decoder)
{
    const cs_insn *decoded = decoder->decoded;
    Operation instruction = {.address = decoded->address,
                             .size = (uint8_t)decoded->size,
                             .flow = decoder_flow(decoder),
                             .floats = floats(decoded),
                             .pads = is_padding(decoded)};
    if (instruction.flow >= FLOW_CALL && instruction.flow <= FLOW_JUMP)
        find_destination(tracker, decoded, &instruction);
    else
        track(tracker, decoded);
    return instruction;
}

bool listing_append(Decoder *decoder, Cursor bytes, uint64_t address, GArray *instructions)
{
    TableTracker tracker = {.compared_with = -1};
    while (bytes.left > 0) {
        Operation instruction = {.address = address, .size = (uint8_t)vector_instruction_size(bytes)};
        if (instruction.size) {
            cursor_take(&bytes, instruction.size);
            address += instruction.size;
        } else if (cs_disasm_iter(decoder->handle, &bytes.next, &bytes.left, &address, decoder->decoded)) {
            instruction = describe(&tracker, decoder);
        } else {
            return false;
        }
        g_array_append_val(instructions, instruction);
    }
    return true;
}

uint64_t listing_stub_slot(Decoder *decoder, Cursor bytes, uint64_t address)
{
    const cs_insn *decoded = decoder->decoded;
    while (cs_disasm_iter(decoder->handle, &bytes.next, &bytes.left, &address, decoder->decoded)) {
        const cs_x86_op *operand = &decoded->detail->x86.operands[0];
        if (decoded->id == X86_INS_JMP)
            return fixed_address(decoded, operand);
        /* mold's entries load their number first. */
        bool numbers =
            decoded->id == X86_INS_MOV && operand->type == X86_OP_REG && operand->reg == X86_REG_R11D;
        if (decoded->id != X86_INS_ENDBR64 && !numbers)
            break;
    }
    return 0;
}
