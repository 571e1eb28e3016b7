/* What an instruction does to the stack and the flow of control. */
#pragma once

#include "unwind/cpu/code.h"

typedef enum {
    FLOW_NEXT,
    FLOW_CALL,
    FLOW_BRANCH,
    FLOW_JUMP,
    FLOW_RETURN, /* also a jump through a global pointer, which is a tail call */
    FLOW_TRAP,
} Flow;

/* Its effects apply in the order of the fields. */
typedef struct {
    uint64_t next;
    Flow flow;
    uint64_t target;    /* of a branch or jump; 0 if it is computed */
    uint64_t clobbered; /* a bit for each register that it changes in some other way */
    unsigned assigned;  /* assigned = source + offset */
    unsigned source;
    int64_t offset;
    unsigned stacked[2]; /* the registers that it stores at sp + slot and in the next word */
    int64_t slot;
    bool loads; /* them from there instead */
} Instruction;

static inline Instruction instruction_without_effects(uint64_t next, Flow flow)
{
    return (Instruction){
        .next = next, .flow = flow, .assigned = NO_REGISTER, .stacked = {NO_REGISTER, NO_REGISTER}};
}

static inline bool instruction_loads(const Instruction *instruction, unsigned number)
{
    return instruction->loads && (instruction->stacked[0] == number || instruction->stacked[1] == number);
}

typedef struct Decoder Decoder;

/* Call it while only one thread runs: capstone sorts its tables at the first instruction, with no lock. */
void decoder_set_up(void);

/* NULL on failure; it then decodes nothing. */
Decoder *decoder_new(void);
void decoder_free(Decoder *decoder);

bool decoder_read(Decoder *decoder, const Code *code, uint64_t address, Instruction *instruction);
