/* The forms of the A64 instructions that matter here. Each is one word with its fields at fixed places, so no
 * disassembler is needed, and none is missed: capstone 4 rejects atomics, SVE and pointer authentication. */
#pragma once

#include "unwind/cpu/instruction.h"
#include "unwind/cpu/registers_aarch64.h"

enum {
    INSTRUCTION_SIZE = 4,
    ZERO_REGISTER = 31, /* where the number does not mean sp */
};

typedef struct {
    uint32_t mask;
    uint32_t bits;
} Form;

#define EXACTLY(word) ((Form){0xffffffff, word})

#define ADD_OR_SUB_EXTENDED ((Form){0xbfe00000, 0x8b200000})
#define ADD_OR_SUB_IMMEDIATE ((Form){0xbf800000, 0x91000000})
#define ADD_SHIFTED ((Form){0xffe00000, 0x8b000000})
#define ADR_OR_ADRP ((Form){0x1f000000, 0x10000000})
#define AUTIA1716 EXACTLY(0xd503219f)
#define B ((Form){0xfc000000, 0x14000000})
#define B_CONDITIONAL ((Form){0xff000000, 0x54000000})
#define BL ((Form){0xfc000000, 0x94000000})
#define BLR ((Form){0xfefff000, 0xd63f0000}) /* these three also in the forms that authenticate */
#define BR ((Form){0xfefff000, 0xd61f0000})
#define RET ((Form){0xfffff000, 0xd65f0000})
#define BTI ((Form){0xffffff3f, 0xd503241f})
#define CBZ_OR_CBNZ ((Form){0x7e000000, 0x34000000})
#define CMP_IMMEDIATE ((Form){0x7fc0001f, 0x7100001f})
#define LDR_AT_OFFSET ((Form){0xffc00000, 0xf9400000})
#define MOV_REGISTER ((Form){0x7fe0ffe0, 0x2a0003e0})
#define MOV_WIDE ((Form){0x1f800000, 0x12800000})
#define MOVZ ((Form){0x7f800000, 0x52800000})
#define NOP EXACTLY(0xd503201f)
#define SVC EXACTLY(0xd4000001)
#define TBZ_OR_TBNZ ((Form){0x7e000000, 0x36000000})

/* Loads and stores, of any kind of register. */
#define MEMORY ((Form){0x0a000000, 0x08000000})
#define MEMORY_AT_INDEX ((Form){0x3b200c00, 0x38200800})
#define MEMORY_AT_OFFSET ((Form){0x3b000000, 0x39000000})
#define MEMORY_AT_SIGNED_OFFSET ((Form){0x3b200000, 0x38000000})
#define MEMORY_PAIR ((Form){0x3a000000, 0x28000000})

static inline bool has_form(uint32_t word, Form form)
{
    return (word & form.mask) == form.bits;
}

static inline bool is_padding(uint32_t word)
{
    return has_form(word, NOP) || has_form(word, BTI);
}

static inline unsigned field(uint32_t word, unsigned lowest, unsigned width)
{
    return word >> lowest & ((1U << width) - 1);
}

static inline int64_t signed_field(uint32_t word, unsigned lowest, unsigned width)
{
    int64_t sign = INT64_C(1) << (width - 1);
    return (field(word, lowest, width) ^ sign) - sign;
}

/* The destination, or the register that is stored or tested. */
static inline unsigned first_register(uint32_t word)
{
    return field(word, 0, 5);
}

/* The first source, or the base of an address. */
static inline unsigned second_register(uint32_t word)
{
    return field(word, 5, 5);
}

static inline unsigned third_register(uint32_t word)
{
    return field(word, 16, 5);
}

/* Outside the code it is 0, which is an undefined instruction. */
static inline uint32_t word_at(const Code *code, uint64_t address)
{
    Cursor bytes = code_from(code, address);
    return address % INSTRUCTION_SIZE == 0 ? cursor_u32(&bytes) : 0;
}

Flow encoding_flow(uint32_t word);

/* Where a call, branch or jump at `address` leads; 0 if it is computed. */
uint64_t encoding_target(uint32_t word, uint64_t address);

/* The result of an ADR_OR_ADRP at `address`. */
uint64_t encoding_address(uint32_t word, uint64_t address);

/* What an ADD_OR_SUB_IMMEDIATE adds. */
int64_t encoding_addend(uint32_t word);

/* The address of the pointer that an adrp at `address` and the next instruction load into a register, or 0.
 */
uint64_t encoding_loaded_slot(const Code *code, uint64_t address, unsigned number);
