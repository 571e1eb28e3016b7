/* What the walk needs to know about one kind of CPU. */
#pragma once

#include "unwind/registers.h"

typedef struct {
    unsigned elf_machine;
    unsigned register_count;
    unsigned sp;
    unsigned pc;
    unsigned frame_pointer;
    uint64_t callee_saved; /* one bit per register */
} Cpu;

extern const Cpu cpu;

static inline bool registers_has(const Registers *registers, uint64_t number)
{
    return number < REGISTER_CAPACITY && (registers->known >> number & 1);
}

static inline bool registers_are_all_known(const Registers *registers)
{
    return registers->known == (UINT64_C(1) << cpu.register_count) - 1;
}

static inline void registers_set(Registers *registers, unsigned number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= UINT64_C(1) << number;
}
