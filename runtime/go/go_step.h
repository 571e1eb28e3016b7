/* Steps out of a Go function. That needs only sp, except from a system stack back to its goroutine. */
#pragma once

#include "runtime/go/go_table.h"
#include "unwind/walk/frame.h"

StepResult go_step(const GoTable *table, const Code *code, StackMemory *stack, const StepFrame *frame,
                   StepFrame *caller);
