/* A module's call frame information: the unwind rules that its compiler wrote. */
#pragma once

#include "unwind/target/module_private.h"
#include "unwind/walk/frame.h"

typedef struct Cfi Cfi;

/* What the rules say about one address. */
typedef struct {
    enum {
        CFI_NONE,
        CFI_EH_FRAME,
        CFI_DEBUG_FRAME,
    } source;
    CodeRange function;
    unsigned base;       /* the register that locates the frame */
    int64_t return_slot; /* how far above `base` the return address is saved; negative if it is not */
    bool returns_by_link;
    bool is_frameless; /* it has saved no return address, and has not moved sp */
    bool is_root;
    bool is_signal_frame;
} CfiRule;

Cfi *cfi_new(const CodeModule *module);
void cfi_free(Cfi *cfi);

CfiRule cfi_rule_at(Cfi *cfi, uint64_t address);
StepResult cfi_step(Cfi *cfi, const CfiRule *rule, StackMemory *stack, const StepFrame *frame,
                    StepFrame *caller);
