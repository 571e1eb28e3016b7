/* Finds a frame's caller by the best means that its code offers, and checks the result. */
#pragma once

#include "unwind/cpu/code.h"
#include "unwind/walk/frame.h"

/* `frame` must have a module, unless it is one that this gave. On STEP_NEEDS_REGISTERS, `caller->base` is the
 * register that it lacks. */
StepResult step_to_caller(StackMemory *stack, const StepFrame *frame, StepFrame *caller);

/* The same without asking the process's runtime, for its `walk_frame`. */
StepResult step_natively(StackMemory *stack, const StepFrame *frame, StepFrame *caller);

/* The call that `word` would be the return address of, with `place` inside that call. Generated code is not
 * read, so any address in it passes as an indirect call. */
Call step_call_returning_to(AddressSpace *space, uint64_t word, ModuleAddress *place);

/* Where a call or jump in a module that is loaded at `bias` goes, through any stub or pointer slot. 0 if it
 * is indirect, or no call at all. */
uint64_t step_destination(AddressSpace *space, CodeModule *module, uint64_t bias, Call call);

/* The same for the call that `word` would be the return address of. */
uint64_t step_call_target(AddressSpace *space, uint64_t word);
