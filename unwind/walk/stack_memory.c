#include "unwind/walk/frame.h"

#include <string.h>

static bool read_within(uint64_t start, const uint8_t *bytes, size_t size, uint64_t address, uint64_t *word)
{
    if (size < sizeof *word || address - start > size - sizeof *word)
        return false;
    memcpy(word, bytes + (address - start), sizeof *word);
    return true;
}

bool stack_memory_read(StackMemory *stack, uint64_t address, uint64_t *word)
{
    /* A frame's saved registers lie just below its return address, which is read first. */
    const uint64_t alignment = 256;
    if (read_within(stack->copy->start, stack->copy->bytes, stack->copy->size, address, word) ||
        read_within(stack->window_start, stack->window, stack->window_size, address, word))
        return true;
    stack->window_start = address & -alignment;
    stack->window_size =
        address_space_read(stack->space, stack->window_start, stack->window, sizeof stack->window);
    stack->read_live |= stack->window_size > 0;
    return read_within(stack->window_start, stack->window, stack->window_size, address, word);
}
