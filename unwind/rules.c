#include "unwind/rules.h"

#include "unwind/cpu.h"
#include "unwind/libunwind_step.h"

#include <elfutils/libdw.h>
#include <stdlib.h>

enum {
    SITE_KNOWN = 1,
    SITE_HAS_RULE = 2,
    SITE_ROOT = 4,
    SITE_SIGNAL = 8,
};

struct Rules {
    const ElfFile *file;
    EhFrame index;
    Dwarf_CFI *cfi;
    Libunwind *libunwind;
    GHashTable *sites;
};

Rules *rules_new(const ElfFile *file)
{
    Rules *rules = g_new0(Rules, 1);
    rules->file = file;
    rules->index = eh_frame_index(file);
    rules->cfi = dwarf_getcfi_elf(file->elf);
    rules->libunwind = libunwind_new();
    rules->sites = g_hash_table_new(NULL, NULL);
    return rules;
}

void rules_free(Rules *rules)
{
    if (!rules)
        return;
    eh_frame_clear(&rules->index);
    dwarf_cfi_end(rules->cfi);
    libunwind_free(rules->libunwind);
    g_hash_table_unref(rules->sites);
    g_free(rules);
}

static unsigned describe(Rules *rules, uint64_t address)
{
    g_autofree Dwarf_Frame *row = NULL;
    if (dwarf_cfi_addrframe(rules->cfi, address, &row) != 0)
        return SITE_KNOWN;
    bool signal;
    Dwarf_Op room[3], *operations;
    size_t count;
    int column = dwarf_frame_info(row, NULL, NULL, &signal);
    if (dwarf_frame_register(row, column, room, &operations, &count) != 0)
        return SITE_KNOWN;
    return SITE_KNOWN | SITE_HAS_RULE | (signal ? SITE_SIGNAL : 0) |
           (count == 0 && operations ? SITE_ROOT : 0);
}

StepResult rules_step(Rules *rules, uint64_t address, StackMemory *stack, const Frame *frame, Frame *caller)
{
    unsigned site = GPOINTER_TO_UINT(g_hash_table_lookup(rules->sites, GSIZE_TO_POINTER(address)));
    if (!site) {
        site = describe(rules, address);
        g_hash_table_insert(rules->sites, GSIZE_TO_POINTER(address), GUINT_TO_POINTER(site));
    }
    if (!(site & SITE_HAS_RULE))
        return STEP_FAILED;
    if (site & SITE_ROOT)
        return STEP_AT_ROOT;
    caller->interrupted = site & SITE_SIGNAL;
    return libunwind_step(rules->libunwind, &rules->index, address,
                          caller->interrupted ? UINT64_MAX : cpu.callee_saved, stack, frame, caller);
}
