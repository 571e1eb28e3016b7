#include "unwind/cpu/encoding_aarch64.h"

#include <glib.h>
#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>

#define MOV_X8(number) EXACTLY(0xd2800008 | (number) << 5)
#define MOV_X0_X19 EXACTLY(0xaa1303e0)
#define CBNZ_X0 ((Form){0xff00001f, 0xb5000000})
#define CLEAR_X29 EXACTLY(0xd280001d)
#define POP_THREAD_FUNCTION EXACTLY(0xa8c103e1) /* musl's ldp x1, x0, [sp], #16 */

enum {
    ROOT_MARK_REACH = 8 * INSTRUCTION_SIZE,
    MAX_STUB_SIZE = 6 * INSTRUCTION_SIZE,
};

/* The address of the last instruction of that form, or 0. */
static uint64_t find_last(const Code *code, uint64_t start, uint64_t end, Form form)
{
    uint64_t found = 0;
    for (uint64_t offset = 0; offset < end - start; offset += INSTRUCTION_SIZE)
        if (has_form(word_at(code, start + offset), form))
            found = start + offset;
    return found;
}

Call code_call_before(const Code *code, uint64_t return_address)
{
    uint64_t address = return_address - INSTRUCTION_SIZE;
    uint32_t word = word_at(code, address);
    if (has_form(word, BL)) {
        uint64_t target = encoding_target(word, address);
        return (Call){code_from(code, target).left > 0 ? CALL_DIRECT : CALL_INDIRECT, target};
    }
    if (!has_form(word, BLR))
        return (Call){.kind = CALL_NONE};
    uint64_t slot = encoding_loaded_slot(code, address - 2 * INSTRUCTION_SIZE, second_register(word));
    return (Call){slot ? CALL_THROUGH_SLOT : CALL_INDIRECT, slot};
}

/* [bti c]; adrp x16; ldr x17; add x16; [autia1716]; br x17 */
uint64_t code_stub_slot(const Code *code, uint64_t address)
{
    if (has_form(word_at(code, address), BTI))
        address += INSTRUCTION_SIZE;
    uint64_t slot = encoding_loaded_slot(code, address, X17);
    address += 2 * INSTRUCTION_SIZE;
    if (has_form(word_at(code, address), ADD_OR_SUB_IMMEDIATE))
        address += INSTRUCTION_SIZE;
    if (has_form(word_at(code, address), AUTIA1716))
        address += INSTRUCTION_SIZE;
    uint32_t jump = word_at(code, address);
    return has_form(jump, BR) && second_register(jump) == X17 ? slot : 0;
}

/* Their size depends on the branch protection, and the first is larger, so the table's layout is no help. */
uint64_t code_stub_start(const Code *code, G_GNUC_UNUSED uint64_t entry, uint64_t address)
{
    address -= address % INSTRUCTION_SIZE;
    return find_last(code, address + INSTRUCTION_SIZE - MAX_STUB_SIZE,
                     address + INSTRUCTION_SIZE * (1 + has_form(word_at(code, address), BTI)), ADR_OR_ADRP);
}

bool code_is_signal_return(const Code *code, uint64_t address)
{
    /* A thread in the kernel has its pc after the two instructions. */
    for (uint64_t done = 0; done <= 2; done++) {
        uint64_t start = address - done * INSTRUCTION_SIZE;
        if (has_form(word_at(code, start), MOV_X8(SYS_rt_sigreturn)) &&
            has_form(word_at(code, start + INSTRUCTION_SIZE), SVC))
            return true;
    }
    return false;
}

uint64_t code_signal_context_offset(unsigned number)
{
    return sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs) + number * sizeof(uint64_t);
}

/* That of glibc's makecontext, which goes on to the linked context or exits. */
bool code_is_coroutine_end(const Code *code, uint64_t address)
{
    if (is_padding(word_at(code, address)))
        address += INSTRUCTION_SIZE;
    return has_form(word_at(code, address), MOV_X0_X19) &&
           has_form(word_at(code, address + INSTRUCTION_SIZE), CBNZ_X0);
}

static bool has_root_mark(const Code *code, uint64_t start)
{
    return find_last(code, start, start + ROOT_MARK_REACH, CLEAR_X29) ||
           find_last(code, start, start + ROOT_MARK_REACH, POP_THREAD_FUNCTION);
}

bool code_follows_root_mark(const Code *code, uint64_t address)
{
    return has_root_mark(code, address - ROOT_MARK_REACH);
}

bool code_precedes_root_mark(const Code *code, uint64_t address)
{
    return find_last(code, address - ROOT_MARK_REACH, address, SVC) && has_root_mark(code, address);
}

uint64_t code_syscall_place(const Code *code, CodeRange function)
{
    bool tries_vdso = find_last(code, function.start, function.end, BLR);
    return tries_vdso ? 0 : find_last(code, function.start, function.end, SVC);
}

bool code_follows_syscall(const Code *code, uint64_t address)
{
    return has_form(word_at(code, address - INSTRUCTION_SIZE), SVC);
}

bool code_jumps_to(const Code *code, CodeRange function, uint64_t target)
{
    for (uint64_t address = function.start; address < function.end && code_from(code, address).left;
         address += INSTRUCTION_SIZE) {
        uint32_t word = word_at(code, address);
        if (has_form(word, B) && encoding_target(word, address) == target)
            return true;
    }
    return false;
}
