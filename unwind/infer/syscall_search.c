#include "unwind/target/address_space_private.h"
#include "unwind/walk/rules.h"
#include "unwind/walk/step.h"

#include <string.h>

enum {
    MAX_WRAPPER_SIZE = 512,
    MAX_SEARCHED_SIZE = 32 * 1024,
    MAX_TRIALS = 16,
};

static CfiRule rule_at(ModuleAddress code)
{
    return code.module && code.module->walk_file ? rules_site(rules_of(code.module), code.address)->cfi
                                                 : (CfiRule){0};
}

/* The registers inside `function`, if that is a system-call wrapper whose return address lies in `slot`. */
static bool enter_wrapper(AddressSpace *space, uint64_t function, uint64_t slot, Registers *registers)
{
    ModuleAddress entry = address_space_probe_code(space, function);
    CfiRule rule = rule_at(entry);
    if (rule.source == CFI_NONE || rule.function.end - rule.function.start > MAX_WRAPPER_SIZE)
        return false;
    Code code = elf_file_code_around(entry.module->walk_file, entry.address);
    uint64_t place = code_syscall_place(&code, rule.function);
    if (place == 0)
        return false;
    rule = rule_at((ModuleAddress){entry.module, place});
    *registers =
        registers_from_proc(slot - (uint64_t)rule.return_slot, function - entry.address + place, NULL);
    registers_set(registers, rule.base, registers_sp(registers));
    return rule.return_slot >= 0;
}

static bool leads_to(AddressSpace *space, uint64_t called, ModuleAddress code, CodeRange function)
{
    ModuleAddress entry = address_space_probe_code(space, called);
    if (entry.module != code.module)
        return false;
    Code bytes = elf_file_code_around(entry.module->walk_file, entry.address);
    return entry.address == function.start || code_jumps_to(&bytes, rule_at(entry).function, function.start);
}

/* A frame that has long returned can lie below a slot that now holds the return address of another call. */
static bool calls_agree(const Backtrace *trace, AddressSpace *space)
{
    for (size_t i = 1; i + 1 < trace->count; i++) {
        const BacktraceFrame *frame = &trace->frames[i];
        uint64_t target = step_call_target(space, trace->frames[i + 1].pc);
        CfiRule rule = rule_at(frame->code);
        if (target != 0 && rule.source != CFI_NONE && !leads_to(space, target, frame->code, rule.function))
            return false;
    }
    return true;
}

static bool passes_through(const Backtrace *trace, uint64_t slot)
{
    for (size_t i = 0; i < trace->count; i++)
        if (trace->frames[i].pc_slot == slot)
            return true;
    return false;
}

bool backtrace_search_syscall(Backtrace *trace, AddressSpace *space, const StackCopy *copy,
                              uint64_t outer_slot)
{
    address_space_begin_walk(space);
    Registers found = {0};
    uint64_t found_slot = 0;
    unsigned trials = 0;
    uint64_t word;
    for (uint64_t slot = outer_slot; slot - copy->start + sizeof word <= copy->size && slot >= copy->start &&
                                     outer_slot - slot < MAX_SEARCHED_SIZE;
         slot -= sizeof word) {
        memcpy(&word, copy->bytes + (slot - copy->start), sizeof word);
        uint64_t wrapper = step_call_target(space, word);
        Registers inside;
        if (wrapper == 0 || !enter_wrapper(space, wrapper, slot, &inside))
            continue;
        if (++trials > MAX_TRIALS)
            return false;
        space->is_guessing = true;
        backtrace_walk(trace, space, &inside, copy);
        space->is_guessing = false;
        if (trace->end != BACKTRACE_COMPLETE || !passes_through(trace, outer_slot) ||
            !calls_agree(trace, space))
            continue;
        /* A wrapper may make the call itself or through another, as glibc's __internal_syscall_cancel does.
         * Either way the thread is in it. */
        if (found.known && trace->count > 2 && trace->frames[2].pc_slot == found_slot)
            continue;
        if (found.known)
            return false;
        found = inside;
        found_slot = slot;
    }
    if (found.known)
        backtrace_walk(trace, space, &found, copy);
    return found.known;
}
