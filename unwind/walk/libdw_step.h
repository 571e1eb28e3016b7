/* Reads and applies one row of unwind rules, as libdw gives it. */
#pragma once

#include "unwind/walk/cfi.h"

#include <elfutils/libdw.h>

/* Fills in all but the source and the function. False for a row that makes no sense. */
bool libdw_describe(Dwarf_Frame *row, CfiRule *rule);

/* `wanted` has a bit for each register to recover. */
StepResult libdw_step(Dwarf_Frame *row, uint64_t wanted, StackMemory *stack, const StepFrame *frame,
                      StepFrame *caller);
