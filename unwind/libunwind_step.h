/* Applies a module's .eh_frame with libunwind, one frame at a time, to a copy of the registers and stack. */
#pragma once

#include "unwind/eh_frame.h"
#include "unwind/step.h"

typedef struct unw_addr_space Libunwind;

/* It caches rules by module address, so every process shares them. NULL on failure. */
Libunwind *libunwind_new(void);
void libunwind_free(Libunwind *libunwind);

/* `index` must cover `address`, or libunwind would guess. `wanted` has a bit for each register to recover. */
StepResult libunwind_step(Libunwind *libunwind, const EhFrame *index, uint64_t address, uint64_t wanted,
                          StackMemory *stack, const Frame *frame, Frame *caller);
