#include "sampler/census/quirks.h"

enum {
    VEX2 = 0xc5,
    VEX3 = 0xc4,
    EVEX = 0x62,
    TWO_BYTE_ESCAPE = 0x0f,
    FIRST_SHORT_JUMP = 0x70,
};

const char quirks_return_address[] = "$stack0";

/* Linux 6.1 takes an AVX opcode for the ordinary one of the same number, and so emulates vpcmpeqb as a jump.
 * The opcodes that it treats specially are jumps, calls, returns, nop and popf. */
bool quirks_uprobe_may_corrupt(Cursor instruction)
{
    uint8_t prefix = cursor_u8(&instruction);
    if (prefix != VEX2 && prefix != VEX3 && prefix != EVEX)
        return false;
    cursor_take(&instruction, prefix == VEX2 ? 1 : prefix == VEX3 ? 2 : 3);
    uint8_t opcode = cursor_u8(&instruction);
    return opcode == TWO_BYTE_ESCAPE || opcode >= FIRST_SHORT_JUMP;
}
