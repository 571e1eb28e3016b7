/* Applies a module's .eh_frame with libunwind, one frame at a time, to a copy of the registers and stack. */
#pragma once

#include "unwind/elf/frame_table.h"
#include "unwind/walk/frame.h"

typedef struct unw_addr_space Libunwind;

/* It caches rules by module address, so every process shares them. NULL on failure. */
Libunwind *libunwind_new(const FrameTable *table);
void libunwind_free(Libunwind *libunwind);

/* `table` must cover the frame's code. `wanted` has a bit for each register to recover. */
bool libunwind_step(Libunwind *libunwind, const FrameTable *table, uint64_t wanted, StackMemory *stack,
                    const StepFrame *frame, StepFrame *caller);
