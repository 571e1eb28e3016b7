/* A thread's user registers, in DWARF numbering. Often only some are known. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    REGISTER_CAPACITY = 33,
    NO_REGISTER = REGISTER_CAPACITY,
};

typedef struct {
    uint64_t value[REGISTER_CAPACITY];
    uint64_t known; /* one bit per register */
} Registers;

/* From /proc/PID/syscall. `arguments` are the call's six, or NULL outside a system call. */
Registers registers_from_proc(uint64_t sp, uint64_t pc, const uint64_t *arguments);

/* The reverse, for a thread that is in a system call. */
void registers_syscall_arguments(const Registers *registers, uint64_t arguments[6]);

/* From PTRACE_GETREGSET's NT_PRSTATUS. False for a thread of another word size. */
bool registers_from_ptrace(Registers *registers, const void *regset, size_t size);

/* What to ask perf for in `sample_regs_user`, and how to read its answer: one value per bit of the mask. */
uint64_t registers_perf_mask(void);
Registers registers_from_perf(const uint64_t *values);

uint64_t registers_sp(const Registers *registers);
uint64_t registers_pc(const Registers *registers);

/* The address in a return address that the CPU may have signed. */
uint64_t registers_strip_signature(uint64_t word);
