#include "unwind/cpu/encoding_aarch64.h"

#include <glib.h>

#define DATA_WITH_IMMEDIATE ((Form){0x1c000000, 0x10000000})
#define DATA_WITH_REGISTERS ((Form){0x0e000000, 0x0a000000})
#define LOGIC_WITH_IMMEDIATE ((Form){0x1f800000, 0x12000000})
#define COMPARE_CONDITIONALLY ((Form){0x1fe00000, 0x1a400000})
#define ADD_VECTOR_LENGTHS ((Form){0xffa0f800, 0x04205000})

/* It needs no state. */
struct Decoder {
    char unused;
};

Decoder *decoder_new(void)
{
    return g_new0(Decoder, 1);
}

void decoder_free(Decoder *decoder)
{
    g_free(decoder);
}

void decoder_set_up(void)
{
}

static void assign(Instruction *instruction, unsigned assigned, unsigned source, int64_t offset)
{
    instruction->assigned = assigned;
    instruction->source = source;
    instruction->offset = offset;
}

static void clobber(Instruction *instruction, unsigned number)
{
    if (number != ZERO_REGISTER)
        instruction->clobbered |= UINT64_C(1) << number;
}

typedef struct {
    unsigned registers[2];
    bool loads;
    bool moves_words; /* of general registers */
    int64_t offset;
    enum {
        BASE_STAYS,
        BASE_MOVES_AFTER,
        BASE_MOVES_BEFORE = 3,
    } indexing;
} Access;

static Access access_of(uint32_t word)
{
    bool is_vector = field(word, 26, 1), is_pair = has_form(word, MEMORY_PAIR);
    unsigned size = field(word, 30, 2), indexing = BASE_STAYS;
    Access access = {
        .registers = {is_vector ? ZERO_REGISTER : first_register(word),
                      is_vector || !is_pair ? ZERO_REGISTER : field(word, 10, 5)},
        .loads = field(word, 22, is_pair ? 1 : 2),
    };
    if (is_pair) {
        access.offset = signed_field(word, 15, 7) * (4 << (is_vector ? size : size / 2));
        access.moves_words = size == 2;
        indexing = field(word, 23, 2);
    } else if (has_form(word, MEMORY_AT_SIGNED_OFFSET)) {
        access.offset = signed_field(word, 12, 9);
        access.moves_words = size == 3;
        indexing = field(word, 10, 2);
    } else if (has_form(word, MEMORY_AT_OFFSET)) {
        access.offset = field(word, 10, 12) << size;
        access.moves_words = size == 3;
    }
    access.indexing = indexing % 2 ? indexing : BASE_STAYS;
    return access;
}

static void describe_access(uint32_t word, Instruction *instruction)
{
    Access access = access_of(word);
    unsigned base = second_register(word);
    if (access.indexing != BASE_STAYS)
        assign(instruction, base, base, access.offset);
    instruction->loads = access.loads;
    instruction->slot = access.indexing == BASE_STAYS         ? access.offset
                        : access.indexing == BASE_MOVES_AFTER ? -access.offset
                                                              : 0;
    for (size_t i = 0; i < G_N_ELEMENTS(access.registers); i++) {
        unsigned number = access.registers[i];
        if (base == SP && access.moves_words && number >= X19 && number <= X30)
            instruction->stacked[i] = number;
        else if (access.loads)
            clobber(instruction, number);
    }
}

/* The size of a large frame is first put in a register. */
static void describe_sum(uint32_t word, uint32_t before, Instruction *instruction)
{
    bool is_constant = has_form(before, MOVZ) && first_register(before) == third_register(word) &&
                       field(before, 21, 2) <= 1 && field(word, 10, 3) == 0;
    if (!is_constant) {
        instruction->clobbered = UINT64_C(1) << first_register(word);
        return;
    }
    int64_t amount = (int64_t)field(before, 5, 16) << 16 * field(before, 21, 2);
    assign(instruction, first_register(word), second_register(word), field(word, 30, 1) ? -amount : amount);
}

static bool may_write_sp(uint32_t word)
{
    bool sets_flags = field(word, 29, 2) == 3;
    return has_form(word, ADD_VECTOR_LENGTHS) || (has_form(word, LOGIC_WITH_IMMEDIATE) && !sets_flags);
}

static void describe_data_move(uint32_t word, uint32_t before, Instruction *instruction)
{
    unsigned destination = first_register(word);
    bool is_wide = field(word, 31, 1);
    if (has_form(word, MEMORY))
        describe_access(word, instruction);
    else if (has_form(word, ADD_OR_SUB_IMMEDIATE))
        assign(instruction, destination, second_register(word), encoding_addend(word));
    else if (has_form(word, ADD_OR_SUB_EXTENDED))
        describe_sum(word, before, instruction);
    else if (has_form(word, MOV_REGISTER) && is_wide && destination != ZERO_REGISTER &&
             third_register(word) != ZERO_REGISTER)
        assign(instruction, destination, third_register(word), 0);
    else if (may_write_sp(word))
        instruction->clobbered = UINT64_C(1) << destination;
    else if (has_form(word, DATA_WITH_IMMEDIATE) ||
             (has_form(word, DATA_WITH_REGISTERS) && !has_form(word, COMPARE_CONDITIONALLY)))
        clobber(instruction, destination);
}

bool decoder_read(G_GNUC_UNUSED Decoder *decoder, const Code *code, uint64_t address,
                  Instruction *instruction)
{
    if (code_from(code, address).left < INSTRUCTION_SIZE)
        return false;
    uint32_t word = word_at(code, address);
    *instruction = instruction_without_effects(address + INSTRUCTION_SIZE, encoding_flow(word));
    if (instruction->flow == FLOW_RETURN) {
        bool names_register = has_form(word, RET) && second_register(word) != ZERO_REGISTER;
        assign(instruction, PC, names_register ? second_register(word) : X30, 0);
    } else if (instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP) {
        instruction->target = encoding_target(word, address);
    } else if (instruction->flow == FLOW_NEXT) {
        describe_data_move(word, word_at(code, address - INSTRUCTION_SIZE), instruction);
    }
    return true;
}
