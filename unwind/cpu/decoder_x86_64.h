/* The decoder, as the code for this CPU sees it. */
#pragma once

#include "unwind/cpu/instruction.h"

#include <capstone.h>

struct Decoder {
    csh handle;
    cs_insn *decoded;
};

/* Of the instruction in `decoded`. */
Flow decoder_flow(const Decoder *decoder);
