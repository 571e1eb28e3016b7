/* How to leave each place in one module's code. It belongs to the walking thread. */
#pragma once

#include "unwind/eh_frame.h"
#include "unwind/step.h"

typedef struct Rules Rules;

/* Reads nothing yet. The file must outlive it. */
Rules *rules_new(const ElfFile *file);
void rules_free(Rules *rules);

StepResult rules_step(Rules *rules, uint64_t address, StackMemory *stack, const Frame *frame, Frame *caller);
