/* Reads from a function's code how far its frame pointer lies above its stack pointer. */
#pragma once

#include "unwind/cpu/instruction.h"

enum {
    FRAME_SIZE_UNKNOWN = -1
};

/* At the instruction that holds `address`. Unknown if it can differ from call to call, as with alloca or a
 * realigned stack, or if the function sets no frame pointer. */
int64_t frame_size_at(Decoder *decoder, const Code *code, CodeRange function, uint64_t address);
