/* What a step from a frame to its caller works on. */
#pragma once

#include "unwind/cpu/cpu.h"
#include "unwind/walk/backtrace.h"

enum {
    STACK_WINDOW_SIZE = 4096
};

/* A thread's stack: the copy, and beyond it the live memory. */
typedef struct StackMemory {
    AddressSpace *space;
    const StackCopy *copy;
    bool read_live;
    uint64_t window_start;
    size_t window_size;
    uint8_t window[STACK_WINDOW_SIZE];
} StackMemory;

bool stack_memory_read(StackMemory *stack, uint64_t address, uint64_t *word);

typedef struct StepFrame {
    Registers registers;
    ModuleAddress code;
    uint64_t pc_slot;
    bool interrupted; /* its pc is the next instruction to run, not a return address */
    bool planted;     /* no call made its pc, which a signal or a coroutine library put on the stack */
    bool may_be_on_other_stack; /* than its callee */
    unsigned base; /* the callee's register from which this frame was found, or would have been */
    struct FrameNames *callee_names; /* set whether or not the step succeeds */
} StepFrame;

/* In an epilogue, the rules still give slots for registers that have been restored. Such a slot lies outside
 * what is left of the frame. */
static inline bool frame_slot_is_obsolete(const Registers *callee, const StepFrame *caller, uint64_t slot)
{
    return slot < registers_sp(callee) ||
           (!caller->may_be_on_other_stack && slot >= registers_sp(&caller->registers));
}

typedef enum StepResult {
    STEP_DONE,
    STEP_AT_ROOT,
    STEP_NEEDS_REGISTERS,
    STEP_FAILED,
} StepResult;

/* For a frame that keeps its return address in the link register, when that is unknown. A frame that has made
 * a call cannot be such a one. */
static inline StepResult frame_lacks_link(const StepFrame *frame, StepFrame *caller)
{
    caller->base = cpu.link;
    return frame->interrupted ? STEP_NEEDS_REGISTERS : STEP_FAILED;
}
