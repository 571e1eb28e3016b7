#include "sampler/probes/plan/quirks.h"

#include "unwind/loops/listing.h"

#include <string.h>

enum {
    VEX2 = 0xc5,
    VEX3 = 0xc4,
    EVEX = 0x62,
    FS_PREFIX = 0x64,
    GS_PREFIX = 0x65,
    ADDRESS_SIZE_PREFIX = 0x67,
    MOST_FUNCTION_BYTES = 16 * 1024,
};

const char quirks_return_address[] = "$stack0";

/* Linux 6.18 and earlier take an AVX opcode for the ordinary one of the same number. So uprobe_init_insn()
 * refuses vmovd as outsb, and branch_setup_xol_ops() emulates vpcmpeqb as a jump. */
bool quirks_uprobe_may_corrupt(Cursor instruction)
{
    uint8_t prefix = cursor_u8(&instruction);
    while (prefix == FS_PREFIX || prefix == GS_PREFIX || prefix == ADDRESS_SIZE_PREFIX)
        prefix = cursor_u8(&instruction);
    return prefix == VEX2 || prefix == VEX3 || prefix == EVEX;
}

/* The offsets at which an arrival would be counted without being a call: after `entry`, up to `breakpoint`.
 */
typedef struct {
    uint64_t entry;
    uint64_t breakpoint;
} Prologue;

static bool is_inside(Prologue prologue, uint64_t offset)
{
    return offset > prologue.entry && offset <= prologue.breakpoint;
}

/* The function ends where no earlier branch leads further. 0 if it jumps into its prologue, or may. */
static uint64_t end_if_sound(const GArray *operations, Prologue prologue)
{
    uint64_t furthest = 0;
    for (guint i = 0; i < operations->len; i++) {
        const Operation *operation = &g_array_index(operations, Operation, i);
        if (is_inside(prologue, operation->target) || (operation->flow == FLOW_JUMP && !operation->target))
            return 0;
        if (operation->flow != FLOW_CALL && operation->target < prologue.entry + MOST_FUNCTION_BYTES)
            furthest = MAX(furthest, operation->target);
        if (operation->flow >= FLOW_JUMP && furthest <= operation->address)
            return operation->address + operation->size;
    }
    return 0;
}

/* Hand-written functions jump into one another. Where instructions begin is not known here, so any bytes that
 * read as such a jump count as one. */
static bool may_jump_inside(Cursor file, uint64_t from, uint64_t to, Prologue prologue)
{
    for (uint64_t at = MAX(from, 1); at < to && at + 1 + sizeof(int32_t) <= file.left; at++) {
        const uint8_t *code = file.next + at;
        int32_t far;
        memcpy(&far, code + 1, sizeof far);
        if (is_inside(prologue, at + 1 + sizeof far + (uint64_t)far) && /* call, jmp, jcc */
            (*code == 0xe8 || *code == 0xe9 || (code[-1] == 0x0f && *code >> 4 == 0x8)))
            return true;
        if (is_inside(prologue, at + 2 + (uint64_t)(int8_t)code[1]) && /* jmp, jcc, loop */
            (*code == 0xeb || *code >> 4 == 0x7 || (*code & 0xfc) == 0xe0))
            return true;
    }
    return false;
}

static Cursor bytes_at(Cursor file, uint64_t offset)
{
    return cursor_over(file.next + offset, MIN(file.left - offset, MOST_FUNCTION_BYTES));
}

uint64_t quirks_later_entry(Cursor file, uint64_t entry)
{
    g_autoptr(GArray) operations = g_array_new(FALSE, FALSE, sizeof(Operation));
    Decoder *decoder = decoder_new();
    if (decoder)
        listing_append(decoder, bytes_at(file, entry), entry, operations); /* fails at data after the code */
    decoder_free(decoder);

    Prologue prologue = {entry, 0};
    for (guint i = 0; i < operations->len && !prologue.breakpoint; i++) {
        uint64_t offset = g_array_index(operations, Operation, i).address;
        prologue.breakpoint = quirks_uprobe_may_corrupt(bytes_at(file, offset)) ? 0 : offset;
    }
    uint64_t end = end_if_sound(operations, prologue);
    bool is_sound =
        end && !may_jump_inside(file, 0, entry, prologue) && !may_jump_inside(file, end, file.left, prologue);
    return is_sound ? prologue.breakpoint : 0;
}
