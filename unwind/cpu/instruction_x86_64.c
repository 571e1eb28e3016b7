#include "unwind/cpu/decoder_x86_64.h"
#include "unwind/cpu/registers_x86_64.h"

#include <glib.h>

enum {
    WORD = sizeof(uint64_t)
};

/* Each register, then its parts. */
static const x86_reg register_names[RIP][5] = {
    [RAX] = {X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH},
    [RDX] = {X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH},
    [RCX] = {X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
    [RBX] = {X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH},
    [RSI] = {X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL},
    [RDI] = {X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL},
    [RBP] = {X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL},
    [RSP] = {X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL},
    [R8] = {X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B},
    [R9] = {X86_REG_R9, X86_REG_R9D, X86_REG_R9W, X86_REG_R9B},
    [R10] = {X86_REG_R10, X86_REG_R10D, X86_REG_R10W, X86_REG_R10B},
    [R11] = {X86_REG_R11, X86_REG_R11D, X86_REG_R11W, X86_REG_R11B},
    [R12] = {X86_REG_R12, X86_REG_R12D, X86_REG_R12W, X86_REG_R12B},
    [R13] = {X86_REG_R13, X86_REG_R13D, X86_REG_R13W, X86_REG_R13B},
    [R14] = {X86_REG_R14, X86_REG_R14D, X86_REG_R14W, X86_REG_R14B},
    [R15] = {X86_REG_R15, X86_REG_R15D, X86_REG_R15W, X86_REG_R15B},
};

Decoder *decoder_new(void)
{
    csh handle;
    if (cs_open(CS_ARCH_X86, CS_MODE_64, &handle) != CS_ERR_OK)
        return NULL;
    cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
    Decoder *decoder = g_new(Decoder, 1);
    *decoder = (Decoder){handle, cs_malloc(handle)};
    return decoder;
}

void decoder_free(Decoder *decoder)
{
    if (!decoder)
        return;
    cs_free(decoder->decoded, 1);
    cs_close(&decoder->handle);
    g_free(decoder);
}

static unsigned whole_register(x86_reg name)
{
    for (unsigned number = 0; number < G_N_ELEMENTS(register_names); number++)
        if (register_names[number][0] == name)
            return number;
    return NO_REGISTER;
}

static unsigned register_operand(const cs_x86_op *operand)
{
    return operand->type == X86_OP_REG ? whole_register(operand->reg) : NO_REGISTER;
}

static uint64_t written_registers(const Decoder *decoder)
{
    cs_regs read, written;
    uint8_t read_count, written_count;
    if (cs_regs_access(decoder->handle, decoder->decoded, read, &read_count, written, &written_count) !=
        CS_ERR_OK)
        return UINT64_MAX;
    uint64_t mask = 0;
    for (size_t i = 0; i < written_count; i++)
        for (unsigned number = 0; number < G_N_ELEMENTS(register_names); number++)
            for (size_t part = 0; part < G_N_ELEMENTS(*register_names); part++)
                if (register_names[number][part] == written[i])
                    mask |= UINT64_C(1) << number;
    return mask;
}

static bool assign(Instruction *instruction, unsigned assigned, unsigned source, int64_t offset)
{
    if (assigned == NO_REGISTER || source == NO_REGISTER)
        return false;
    instruction->assigned = assigned;
    instruction->source = source;
    instruction->offset = offset;
    return true;
}

static bool push(Instruction *instruction, unsigned number)
{
    instruction->stacked[0] = number;
    return assign(instruction, RSP, RSP, -WORD);
}

/* `top` is the register that points at the word. */
static bool pop(Instruction *instruction, unsigned number, unsigned top)
{
    instruction->stacked[0] = number;
    instruction->slot = -WORD;
    instruction->loads = true;
    return assign(instruction, RSP, top, WORD);
}

static bool describe_data_move(const cs_insn *decoded, Instruction *instruction)
{
    const cs_x86 *detail = &decoded->detail->x86;
    unsigned first = detail->op_count > 0 ? register_operand(&detail->operands[0]) : NO_REGISTER;
    const cs_x86_op *second = &detail->operands[1];
    switch (decoded->id) {
    case X86_INS_PUSH:
    case X86_INS_PUSHFQ:
        return push(instruction, first);
    case X86_INS_POP:
    case X86_INS_POPFQ:
        return pop(instruction, first, RSP);
    case X86_INS_LEAVE:
        return pop(instruction, RBP, RBP);
    case X86_INS_MOV:
        return assign(instruction, first, register_operand(second), 0);
    case X86_INS_LEA:
        return second->mem.index == X86_REG_INVALID &&
               assign(instruction, first, whole_register(second->mem.base), second->mem.disp);
    case X86_INS_ADD:
        return second->type == X86_OP_IMM && assign(instruction, first, first, (int32_t)second->imm);
    case X86_INS_SUB:
        return second->type == X86_OP_IMM &&
               assign(instruction, first, first, -(int64_t)(int32_t)second->imm);
    default:
        return false;
    }
}

Flow decoder_flow(const Decoder *decoder)
{
    const cs_insn *decoded = decoder->decoded;
    const cs_x86_op *operand = &decoded->detail->x86.operands[0];
    switch (decoded->id) {
    case X86_INS_CALL:
        return FLOW_CALL;
    case X86_INS_RET:
        return FLOW_RETURN;
    case X86_INS_JMP:
        return operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP ? FLOW_RETURN : FLOW_JUMP;
    case X86_INS_HLT:
    case X86_INS_INT3:
    case X86_INS_UD2:
        return FLOW_TRAP;
    default:
        return cs_insn_group(decoder->handle, decoded, CS_GRP_JUMP) ? FLOW_BRANCH : FLOW_NEXT;
    }
}

bool decoder_read(Decoder *decoder, const Code *code, uint64_t address, Instruction *instruction)
{
    Cursor bytes = code_from(code, address);
    if (!decoder || bytes.left == 0 ||
        !cs_disasm_iter(decoder->handle, &bytes.next, &bytes.left, &address, decoder->decoded))
        return false;
    *instruction = instruction_without_effects(address, decoder_flow(decoder));
    const cs_x86_op *operand = &decoder->decoded->detail->x86.operands[0];
    if (instruction->flow == FLOW_RETURN) {
        pop(instruction, RIP, RSP);
    } else if (instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP) {
        instruction->target = operand->type == X86_OP_IMM ? (uint64_t)operand->imm : 0;
    } else if (instruction->flow == FLOW_NEXT && !describe_data_move(decoder->decoded, instruction)) {
        instruction->clobbered = written_registers(decoder);
    }
    return true;
}

void decoder_set_up(void)
{
    static const uint8_t nop = 0x90;
    Decoder *decoder = decoder_new();
    decoder_read(decoder, &(Code){.bytes = &nop, .size = 1}, 0, &(Instruction){0});
    decoder_free(decoder);
}
