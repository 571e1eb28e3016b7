/* What the walk needs to know about one kind of CPU. */
#pragma once

#include "unwind/cpu/registers.h"

typedef struct {
    unsigned elf_machine;
    unsigned register_count;
    unsigned sp;
    unsigned pc;
    unsigned frame_pointer;
    unsigned link;         /* where a call leaves its return address; NO_REGISTER if it pushes that */
    uint64_t callee_saved; /* one bit per register */
    bool suits_libunwind;
} CpuModel;

extern const CpuModel cpu;

static inline bool cpu_has_link(void)
{
    return cpu.link != NO_REGISTER;
}

/* How far a call moves sp. */
static inline int64_t cpu_call_size(void)
{
    return cpu_has_link() ? 0 : sizeof(uint64_t);
}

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
