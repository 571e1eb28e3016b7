#include "unwind/cpu/code.h"

#include "unwind/cpu/registers_x86_64.h"

#include <glib.h>
#include <string.h>
#include <ucontext.h>

typedef struct {
    const char *bytes;
    size_t size;
} Pattern;

#define PATTERN(text) ((Pattern){text, sizeof(text) - 1})
#define SYSCALL "\x0f\x05"
#define CALL_RAX "\xff\xd0"
#define JUMP "\xe9"
#define JUMP_SIZE 5
#define CLEAR_EBP "\x31\xed"

static bool take(Cursor *bytes, Pattern pattern)
{
    return bytes->left >= pattern.size && memcmp(bytes->next, pattern.bytes, pattern.size) == 0 &&
           cursor_take(bytes, pattern.size);
}

static bool lies_at(const Code *code, uint64_t address, Pattern pattern)
{
    Cursor bytes = code_from(code, address);
    return take(&bytes, pattern);
}

static bool lies_within(const Code *code, uint64_t start, uint64_t end, Pattern pattern)
{
    for (uint64_t address = start; address != end; address++)
        if (lies_at(code, address, pattern))
            return true;
    return false;
}

static uint64_t take_displacement(Cursor *bytes)
{
    return (uint64_t)(int32_t)cursor_u32(bytes);
}

/* The size of the `call *OPERAND` that starts here, or 0. */
static size_t indirect_call_size(Cursor bytes)
{
    uint8_t opcode = cursor_u8(&bytes), operand = cursor_u8(&bytes);
    unsigned mode = operand >> 6, operation = operand >> 3 & 7, base = operand & 7;
    if (opcode != 0xff || operation != 2)
        return 0;
    if (mode == 3)
        return 2;
    bool has_index_byte = base == 4;
    if (has_index_byte)
        base = cursor_u8(&bytes) & 7;
    size_t displacement_size = mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0;
    return 2 + has_index_byte + displacement_size;
}

Call code_call_before(const Code *code, uint64_t return_address)
{
    Cursor bytes = code_from(code, return_address - 5);
    if (take(&bytes, PATTERN("\xe8"))) {
        uint64_t target = return_address + take_displacement(&bytes);
        /* Otherwise it may be the end of another instruction, or a call into another segment. */
        return (Call){code_from(code, target).left > 0 ? CALL_DIRECT : CALL_INDIRECT, target};
    }
    bytes = code_from(code, return_address - 6);
    if (take(&bytes, PATTERN("\xff\x15")))
        return (Call){CALL_THROUGH_SLOT, return_address + take_displacement(&bytes)};
    for (size_t size = 2; size <= 7; size++)
        if (indirect_call_size(code_from(code, return_address - size)) == size)
            return (Call){.kind = CALL_INDIRECT};
    return (Call){.kind = CALL_NONE};
}

uint64_t code_stub_slot(const Code *code, uint64_t address)
{
    Cursor bytes = code_from(code, address);
    take(&bytes, PATTERN("\xf3\x0f\x1e\xfa")); /* endbr64 */
    if (take(&bytes, PATTERN("\x41\xbb")))     /* mold's mov $INDEX, %r11d */
        cursor_u32(&bytes);
    take(&bytes, PATTERN("\xf2")); /* bnd */
    if (!take(&bytes, PATTERN("\xff\x25")))
        return 0;
    uint64_t displacement = take_displacement(&bytes);
    return bytes.failed ? 0 : code->start + (uint64_t)(bytes.next - code->bytes) + displacement;
}

uint64_t code_stub_start(G_GNUC_UNUSED const Code *code, uint64_t entry, G_GNUC_UNUSED uint64_t address)
{
    return entry;
}

bool code_is_signal_return(const Code *code, uint64_t address)
{
    /* mov $SYS_rt_sigreturn, %rax or %eax. A thread in the kernel has its pc after them. */
    const Pattern forms[] = {PATTERN("\x48\xc7\xc0\x0f\0\0\0" SYSCALL), PATTERN("\xb8\x0f\0\0\0" SYSCALL)};
    for (const Pattern *form = forms; form < forms + G_N_ELEMENTS(forms); form++)
        if (lies_at(code, address, *form) || lies_at(code, address - form->size + strlen(SYSCALL), *form) ||
            lies_at(code, address - form->size, *form))
            return true;
    return false;
}

uint64_t code_signal_context_offset(unsigned number)
{
    static const int positions[REGISTER_COUNT] = {
        [RAX] = REG_RAX, [RDX] = REG_RDX, [RCX] = REG_RCX, [RBX] = REG_RBX, [RSI] = REG_RSI, [RDI] = REG_RDI,
        [RBP] = REG_RBP, [RSP] = REG_RSP, [R8] = REG_R8,   [R9] = REG_R9,   [R10] = REG_R10, [R11] = REG_R11,
        [R12] = REG_R12, [R13] = REG_R13, [R14] = REG_R14, [R15] = REG_R15, [RIP] = REG_RIP,
    };
    return offsetof(ucontext_t, uc_mcontext.gregs) + positions[number] * sizeof(greg_t);
}

bool code_is_coroutine_end(const Code *code, uint64_t address)
{
    return lies_at(code, address, PATTERN("\x48\x89\xdc")) || /* makecontext: mov %rbx, %rsp */
           lies_at(code, address,
                   PATTERN("\x48\x31\xff\xe8")); /* Boost.Context: xor %rdi, %rdi; call _exit */
}

bool code_follows_root_mark(const Code *code, uint64_t address)
{
    return lies_within(code, address - 24, address, PATTERN(CLEAR_EBP));
}

bool code_precedes_root_mark(const Code *code, uint64_t address)
{
    return lies_within(code, address - 16, address, PATTERN(SYSCALL)) &&
           lies_within(code, address, address + 16, PATTERN(CLEAR_EBP));
}

uint64_t code_syscall_place(const Code *code, CodeRange function)
{
    bool makes_syscall = lies_within(code, function.start, function.end, PATTERN(SYSCALL)) &&
                         !lies_within(code, function.start, function.end, PATTERN(CALL_RAX));
    return makes_syscall ? function.start : 0;
}

bool code_follows_syscall(const Code *code, uint64_t address)
{
    return lies_at(code, address - strlen(SYSCALL), PATTERN(SYSCALL));
}

bool code_jumps_to(const Code *code, CodeRange function, uint64_t target)
{
    for (uint64_t address = function.start; address < function.end && code_from(code, address).left;
         address++) {
        Cursor bytes = code_from(code, address);
        if (take(&bytes, PATTERN(JUMP)) && address + JUMP_SIZE + take_displacement(&bytes) == target)
            return true;
    }
    return false;
}
