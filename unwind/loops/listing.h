/* A whole function's instructions, with what the search for loops needs to know of each. */
#pragma once

#include "unwind/cpu/instruction.h"

#include <glib.h>

typedef struct {
    uint64_t address; /* 0 if there is none */
    uint32_t count;   /* 0 if the code does not tell */
    uint8_t entry_size;
    bool is_signed;
    uint8_t shift; /* an entry leads to base + (entry << shift) */
    uint64_t base;
} JumpTable;

typedef struct {
    uint64_t address;
    uint8_t size;
    Flow flow;
    bool pads;
    /* Padding, or a copy to a register or the stack. Compilers put these far from the line they belong to. */
    bool floats;

    /* Where a call, branch or jump leads. At most one of these is known. */
    uint64_t target;
    uint64_t slot; /* the fixed address that holds the target, as in the GOT */
    JumpTable table;
} Operation;

/* Appends the instructions that fill `bytes`, which lie at `address`. False if some are not instructions. */
bool listing_append(Decoder *decoder, Cursor bytes, uint64_t address, GArray *instructions);

/* The slot through which the PLT entry in `bytes` jumps, or 0 if it is other code. */
uint64_t listing_stub_slot(Decoder *decoder, Cursor bytes, uint64_t address);
