#include "unwind/cpu/registers_aarch64.h"

#include "unwind/cpu/cpu.h"

#include <elf.h>
#include <string.h>
#include <sys/user.h>

#define ALL_REGISTERS ((UINT64_C(1) << REGISTER_COUNT) - 1)

enum {
    SYSCALL_ARGUMENTS = 6,
};

const CpuModel cpu = {
    .elf_machine = EM_AARCH64,
    .register_count = REGISTER_COUNT,
    .sp = SP,
    .pc = PC,
    .frame_pointer = X29,
    .link = X30,
    .callee_saved = (1 << X30) - (1 << X19),
    /* Up to 1.6 it takes the rule that marks a signed return address for SPARC's, which has the same code. */
    .suits_libunwind = false,
};

Registers registers_from_proc(uint64_t sp, uint64_t pc, const uint64_t *arguments)
{
    Registers registers = {0};
    registers_set(&registers, SP, sp);
    registers_set(&registers, PC, pc);
    for (unsigned i = 0; arguments && i < SYSCALL_ARGUMENTS; i++)
        registers_set(&registers, X0 + i, arguments[i]);
    return registers;
}

void registers_syscall_arguments(const Registers *registers, uint64_t arguments[6])
{
    memcpy(arguments, &registers->value[X0], SYSCALL_ARGUMENTS * sizeof *arguments);
}

static Registers all_from(const void *values)
{
    Registers registers = {.known = ALL_REGISTERS};
    memcpy(registers.value, values, REGISTER_COUNT * sizeof *registers.value);
    return registers;
}

bool registers_from_ptrace(Registers *registers, const void *regset, size_t size)
{
    *registers = size == sizeof(struct user_regs_struct) ? all_from(regset) : (Registers){0};
    return registers->known;
}

uint64_t registers_perf_mask(void)
{
    return ALL_REGISTERS;
}

Registers registers_from_perf(const uint64_t *values)
{
    return all_from(values);
}

uint64_t registers_sp(const Registers *registers)
{
    return registers->value[SP];
}

uint64_t registers_pc(const Registers *registers)
{
    return registers->value[PC];
}

/* The signature takes the bits that this kernel's addresses leave free. The target runs on our CPU, so that
 * can strip it. Without pointer authentication the instruction, xpaclri, does nothing. */
uint64_t registers_strip_signature(uint64_t word)
{
    register uint64_t link __asm__("x30") = word;
    __asm__("hint #7" : "+r"(link));
    return link;
}
