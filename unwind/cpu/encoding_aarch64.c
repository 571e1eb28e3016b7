#include "unwind/cpu/encoding_aarch64.h"

#define BRK_OR_HLT ((Form){0xff800003, 0xd4000000})
#define UDF ((Form){0xffff0000, 0})

enum {
    ADRP_PAGE_SIZE = 4096
};

Flow encoding_flow(uint32_t word)
{
    if (has_form(word, BL) || has_form(word, BLR))
        return FLOW_CALL;
    if (has_form(word, B_CONDITIONAL) || has_form(word, CBZ_OR_CBNZ) || has_form(word, TBZ_OR_TBNZ))
        return FLOW_BRANCH;
    /* The ABI sets these two registers aside for stubs and tail calls. */
    bool is_tail_call = has_form(word, BR) && (second_register(word) == X16 || second_register(word) == X17);
    if (has_form(word, RET) || is_tail_call)
        return FLOW_RETURN;
    if (has_form(word, B) || has_form(word, BR))
        return FLOW_JUMP;
    return has_form(word, BRK_OR_HLT) || has_form(word, UDF) ? FLOW_TRAP : FLOW_NEXT;
}

uint64_t encoding_target(uint32_t word, uint64_t address)
{
    if (has_form(word, B) || has_form(word, BL))
        return address + signed_field(word, 0, 26) * INSTRUCTION_SIZE;
    if (encoding_flow(word) == FLOW_BRANCH)
        return address + signed_field(word, 5, has_form(word, TBZ_OR_TBNZ) ? 14 : 19) * INSTRUCTION_SIZE;
    return 0;
}

uint64_t encoding_address(uint32_t word, uint64_t address)
{
    int64_t distance = signed_field(word, 5, 19) * 4 + field(word, 29, 2);
    bool counts_pages = field(word, 31, 1);
    return counts_pages ? (address & -ADRP_PAGE_SIZE) + distance * ADRP_PAGE_SIZE : address + distance;
}

int64_t encoding_addend(uint32_t word)
{
    int64_t amount = (int64_t)field(word, 10, 12) << 12 * field(word, 22, 1);
    return field(word, 30, 1) ? -amount : amount;
}

uint64_t encoding_loaded_slot(const Code *code, uint64_t address, unsigned number)
{
    uint32_t page = word_at(code, address), load = word_at(code, address + INSTRUCTION_SIZE);
    if (!has_form(page, ADR_OR_ADRP) || !has_form(load, LDR_AT_OFFSET) ||
        second_register(load) != first_register(page) || first_register(load) != number)
        return 0;
    return encoding_address(page, address) + field(load, 10, 12) * sizeof(uint64_t);
}
