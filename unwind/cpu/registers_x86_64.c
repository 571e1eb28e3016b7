#include "unwind/cpu/registers_x86_64.h"

#include "unwind/cpu/cpu.h"

#include <asm/perf_regs.h>
#include <elf.h>
#include <glib.h>
#include <string.h>
#include <sys/user.h>

const CpuModel cpu = {
    .elf_machine = EM_X86_64,
    .register_count = REGISTER_COUNT,
    .sp = RSP,
    .pc = RIP,
    .frame_pointer = RBP,
    .link = NO_REGISTER,
    .callee_saved = 1 << RBX | 1 << RBP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15,
    .suits_libunwind = true,
};

#define IN_REGSET(name) offsetof(struct user_regs_struct, name)

/* In perf's order. */
static const struct {
    unsigned dwarf;
    unsigned perf;
    size_t regset_offset;
} numberings[] = {
    {RAX, PERF_REG_X86_AX, IN_REGSET(rax)},  {RBX, PERF_REG_X86_BX, IN_REGSET(rbx)},
    {RCX, PERF_REG_X86_CX, IN_REGSET(rcx)},  {RDX, PERF_REG_X86_DX, IN_REGSET(rdx)},
    {RSI, PERF_REG_X86_SI, IN_REGSET(rsi)},  {RDI, PERF_REG_X86_DI, IN_REGSET(rdi)},
    {RBP, PERF_REG_X86_BP, IN_REGSET(rbp)},  {RSP, PERF_REG_X86_SP, IN_REGSET(rsp)},
    {RIP, PERF_REG_X86_IP, IN_REGSET(rip)},  {R8, PERF_REG_X86_R8, IN_REGSET(r8)},
    {R9, PERF_REG_X86_R9, IN_REGSET(r9)},    {R10, PERF_REG_X86_R10, IN_REGSET(r10)},
    {R11, PERF_REG_X86_R11, IN_REGSET(r11)}, {R12, PERF_REG_X86_R12, IN_REGSET(r12)},
    {R13, PERF_REG_X86_R13, IN_REGSET(r13)}, {R14, PERF_REG_X86_R14, IN_REGSET(r14)},
    {R15, PERF_REG_X86_R15, IN_REGSET(r15)},
};

static const unsigned argument_registers[] = {RDI, RSI, RDX, R10, R8, R9};

Registers registers_from_proc(uint64_t sp, uint64_t pc, const uint64_t *arguments)
{
    Registers registers = {0};
    registers_set(&registers, RSP, sp);
    registers_set(&registers, RIP, pc);
    for (size_t i = 0; arguments && i < G_N_ELEMENTS(argument_registers); i++)
        registers_set(&registers, argument_registers[i], arguments[i]);
    return registers;
}

void registers_syscall_arguments(const Registers *registers, uint64_t arguments[6])
{
    for (size_t i = 0; i < G_N_ELEMENTS(argument_registers); i++)
        arguments[i] = registers->value[argument_registers[i]];
}

bool registers_from_ptrace(Registers *registers, const void *regset, size_t size)
{
    *registers = (Registers){0};
    if (size != sizeof(struct user_regs_struct))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(numberings); i++) {
        uint64_t value;
        memcpy(&value, (const char *)regset + numberings[i].regset_offset, sizeof value);
        registers_set(registers, numberings[i].dwarf, value);
    }
    return true;
}

uint64_t registers_perf_mask(void)
{
    uint64_t mask = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(numberings); i++)
        mask |= UINT64_C(1) << numberings[i].perf;
    return mask;
}

Registers registers_from_perf(const uint64_t *values)
{
    Registers registers = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(numberings); i++)
        registers_set(&registers, numberings[i].dwarf, values[i]);
    return registers;
}

uint64_t registers_sp(const Registers *registers)
{
    return registers->value[RSP];
}

uint64_t registers_pc(const Registers *registers)
{
    return registers->value[RIP];
}

uint64_t registers_strip_signature(uint64_t word)
{
    return word;
}
