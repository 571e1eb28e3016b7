#include "unwind/walk/frame_size.h"

#include "unwind/cpu/cpu.h"

#include <glib.h>

enum {
    MAX_FUNCTION_SIZE = 128 * 1024,
    /* In place of a size. */
    NO_FRAME = FRAME_SIZE_UNKNOWN,
    NOT_REACHED = -2,
    VARIABLE = -3,
};

static int64_t size_after(const Instruction *instruction, int64_t size)
{
    if (instruction->assigned == cpu.frame_pointer && instruction->source == cpu.sp)
        return instruction->offset >= 0 ? instruction->offset : VARIABLE;
    if (size == NO_FRAME || instruction_loads(instruction, cpu.frame_pointer))
        return NO_FRAME;
    if (instruction->clobbered >> cpu.sp & 1)
        return VARIABLE;
    if (instruction->assigned == cpu.sp) {
        if (instruction->source != cpu.sp && instruction->source != cpu.frame_pointer)
            return VARIABLE;
        size = (instruction->source == cpu.sp ? size : 0) - instruction->offset;
    }
    return MAX(size, NO_FRAME);
}

/* False for a loop that moves the stack pointer, such as one that probes a large frame. */
static bool note_jump(int64_t *size_at_target, int64_t size)
{
    if (*size_at_target == NOT_REACHED)
        *size_at_target = size;
    return *size_at_target == size || *size_at_target == NO_FRAME || size == NO_FRAME;
}

int64_t frame_size_at(Decoder *decoder, const Code *code, CodeRange function, uint64_t address)
{
    uint64_t length = function.end - function.start;
    if (length > MAX_FUNCTION_SIZE || address - function.start >= length)
        return FRAME_SIZE_UNKNOWN;
    g_autofree int64_t *sizes = g_new(int64_t, length);
    for (uint64_t i = 0; i < length; i++)
        sizes[i] = NOT_REACHED;

    int64_t size = NO_FRAME, size_at_last_jump = NO_FRAME, found = FRAME_SIZE_UNKNOWN;
    Instruction instruction;
    for (uint64_t at = function.start; at < function.end; at = instruction.next) {
        if (!decoder_read(decoder, code, at, &instruction))
            return FRAME_SIZE_UNKNOWN;
        /* A jump knows better than the instruction before, which may be a call that never returns. */
        note_jump(&sizes[at - function.start], size);
        size = sizes[at - function.start];
        if (at <= address)
            found = size;
        size = size_after(&instruction, size);
        uint64_t target = instruction.target - function.start;
        if (size == VARIABLE || (target < length && !note_jump(&sizes[target], size)))
            return FRAME_SIZE_UNKNOWN;
        if ((instruction.flow == FLOW_BRANCH || instruction.flow == FLOW_JUMP) && size != NO_FRAME)
            size_at_last_jump = size;
        /* What follows is reached through a switch table or by a jump from further on. */
        if (instruction.flow == FLOW_JUMP || instruction.flow == FLOW_RETURN || instruction.flow == FLOW_TRAP)
            size = size_at_last_jump;
    }
    return found;
}
