#include "unwind/walk/cfi.h"

#include "unwind/cpu/cpu.h"
#include "unwind/target/debug_file.h"
#include "unwind/walk/libdw_step.h"
#include "unwind/walk/libunwind_step.h"

typedef struct {
    FrameTable functions;
    Dwarf_CFI *rows;
} Source;

struct Cfi {
    const CodeModule *module;
    Source eh_frame;
    Libunwind *libunwind;

    bool sought_debug_frame;
    Source debug_frame;
    ElfFile *debug_file;
    Dwarf *dwarf;
};

Cfi *cfi_new(const CodeModule *module)
{
    Cfi *cfi = g_new0(Cfi, 1);
    cfi->module = module;
    cfi->eh_frame = (Source){frame_table_of(module->walk_file), dwarf_getcfi_elf(module->walk_file->elf)};
    cfi->libunwind = cpu.suits_libunwind ? libunwind_new(&cfi->eh_frame.functions) : NULL;
    return cfi;
}

void cfi_free(Cfi *cfi)
{
    if (!cfi)
        return;
    frame_table_clear(&cfi->eh_frame.functions);
    frame_table_clear(&cfi->debug_frame.functions);
    dwarf_cfi_end(cfi->eh_frame.rows);
    dwarf_end(cfi->dwarf);
    elf_file_free(cfi->debug_file);
    g_clear_pointer(&cfi->libunwind, libunwind_free);
    g_free(cfi);
}

/* Reads that one section, and nothing else of the debug info. */
static void load_debug_frame(Cfi *cfi)
{
    cfi->sought_debug_frame = true;
    ElfFile *file = cfi->module->walk_file;
    if (!elf_file_section(file, ".debug_frame", NULL) && *cfi->module->build_id)
        file = cfi->debug_file = debug_file_find(cfi->module, file);
    if (!file || !elf_file_section(file, ".debug_frame", NULL))
        return;
    elf_file_hide_sections(file, "*debug_*", ".debug_frame");
    cfi->dwarf = elf_file_open_dwarf(file);
    cfi->debug_frame = (Source){frame_table_of_debug_frame(file), dwarf_getcfi(cfi->dwarf)};
}

static bool describe(const Source *source, uint64_t address, CfiRule *rule)
{
    g_autofree Dwarf_Frame *row = NULL;
    return frame_table_function_at(&source->functions, address, &rule->function) &&
           dwarf_cfi_addrframe(source->rows, address, &row) == 0 && libdw_describe(row, rule);
}

CfiRule cfi_rule_at(Cfi *cfi, uint64_t address)
{
    CfiRule rule = {.source = CFI_EH_FRAME};
    if (describe(&cfi->eh_frame, address, &rule))
        return rule;
    if (!cfi->sought_debug_frame)
        load_debug_frame(cfi);
    rule = (CfiRule){.source = CFI_DEBUG_FRAME};
    return describe(&cfi->debug_frame, address, &rule) ? rule : (CfiRule){.source = CFI_NONE};
}

/* Assembly may locate its frame by a scratch register, across a call that it knows to leave that alone. */
static void keep_scratch_registers(const Registers *callee, Registers *caller)
{
    for (unsigned number = 0; number < cpu.register_count; number++)
        if (!(cpu.callee_saved >> number & 1) && number != cpu.sp && number != cpu.pc && number != cpu.link &&
            registers_has(callee, number))
            registers_set(caller, number, callee->value[number]);
}

StepResult cfi_step(Cfi *cfi, const CfiRule *rule, StackMemory *stack, const StepFrame *frame,
                    StepFrame *caller)
{
    if (rule->is_root)
        return STEP_AT_ROOT;
    caller->base = rule->base;
    if (!registers_has(&frame->registers, rule->base))
        return STEP_NEEDS_REGISTERS;
    if (rule->returns_by_link && !registers_has(&frame->registers, cpu.link))
        return frame_lacks_link(frame, caller);
    caller->interrupted = caller->may_be_on_other_stack = rule->is_signal_frame;
    if (!rule->is_signal_frame)
        keep_scratch_registers(&frame->registers, &caller->registers);
    uint64_t wanted = rule->is_signal_frame ? UINT64_MAX : cpu.callee_saved;
    if (rule->source == CFI_EH_FRAME && cfi->libunwind &&
        libunwind_step(cfi->libunwind, &cfi->eh_frame.functions, wanted, stack, frame, caller))
        return STEP_DONE;

    /* libunwind knows no .debug_frame, and gives up on a function that saves vector registers. */
    const Source *source = rule->source == CFI_EH_FRAME ? &cfi->eh_frame : &cfi->debug_frame;
    g_autofree Dwarf_Frame *row = NULL;
    if (dwarf_cfi_addrframe(source->rows, frame->code.address, &row) != 0)
        return STEP_FAILED;
    return libdw_step(row, wanted, stack, frame, caller);
}
