/* A walk in progress, shared by the loop over frames and the inference of registers that it lacks. */
#pragma once

#include "unwind/walk/frame.h"

typedef struct {
    Backtrace *trace;
    StackMemory *stack;
    unsigned stack_switches;
    bool left_first_stack;
    bool inferring;         /* it rests on an inferred register, so it teaches nothing and infers no other */
    bool has_inferred_link; /* then only the code can vouch for the size of a frame */
    uint64_t taught;        /* a bit for each register */
} Walk;

/* Adds the callers of `frame`, which is the last frame in the trace. */
BacktraceEnd walk_callers(Walk *walk, StepFrame frame);

/* The same for a frame that is located by `base`, a register whose value is unknown. */
BacktraceEnd walk_by_inference(Walk *walk, const StepFrame *frame, unsigned base);

/* The same for a frame whose return address is in the link register, when that is unknown. */
BacktraceEnd walk_by_inferred_link(Walk *walk, const StepFrame *frame);

/* Remembers a step for the inferences of later walks. */
void walk_learn(Walk *walk, const StepFrame *frame, const StepFrame *caller);
