/* Machine code, and the few fixed sequences in it that a walk must recognise. */
#pragma once

#include "base/cursor.h"
#include "unwind/cpu/registers.h"

typedef struct {
    uint64_t start;
    uint64_t end;
} CodeRange;

typedef struct {
    uint64_t start; /* the address of bytes[0] */
    const uint8_t *bytes;
    size_t size;
} Code;

/* Empty outside the code. */
static inline Cursor code_from(const Code *code, uint64_t address)
{
    uint64_t offset = address - code->start;
    return offset < code->size ? cursor_over(code->bytes + offset, code->size - offset) : (Cursor){0};
}

typedef struct {
    enum {
        CALL_NONE,
        CALL_DIRECT,       /* to `address` */
        CALL_THROUGH_SLOT, /* to the pointer that lies at `address` */
        CALL_INDIRECT,
    } kind;
    uint64_t address;
} Call;

/* The call instruction that ends at `return_address`. */
Call code_call_before(const Code *code, uint64_t return_address);

/* The address of the pointer that a PLT stub at `address` jumps through, or 0. */
uint64_t code_stub_slot(const Code *code, uint64_t address);

/* Where the PLT stub that holds `address` begins. `entry` is where the table's header would put it. */
uint64_t code_stub_start(const Code *code, uint64_t entry, uint64_t address);

/* For a function that makes a system call, and does not first try the vDSO: a place in it with the same
 * return slot as at that call. Else 0. */
uint64_t code_syscall_place(const Code *code, CodeRange function);

bool code_follows_syscall(const Code *code, uint64_t address);

/* Whether the function seems to end in a tail call of `target`. */
bool code_jumps_to(const Code *code, CodeRange function, uint64_t target);

/* Whether it is the trampoline that a signal handler returns to. */
bool code_is_signal_return(const Code *code, uint64_t address);

/* Where the kernel saved a register, from the sp in that trampoline. */
uint64_t code_signal_context_offset(unsigned number);

/* Whether it is the return address that a coroutine library plants below a coroutine's first function. */
bool code_is_coroutine_end(const Code *code, uint64_t address);

/* Whether the mark that the ABI asks of a thread's outermost function lies just before the address. */
bool code_follows_root_mark(const Code *code, uint64_t address);

/* Whether it lies between the system call that starts a thread and that mark. */
bool code_precedes_root_mark(const Code *code, uint64_t address);
