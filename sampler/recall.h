/* The stacks that one thread has been seen with. When its stack cannot be walked, a copy of the memory can
 * still show that the thread is in one of them: each function's slot holds the return address of its latest
 * call, so a chain whose return addresses are all in place has not been left for another. */
#pragma once

#include "sampler/call_stack.h"

enum {
    RECALL_WAITS = 8
};

typedef struct {
    uint64_t sp;
    CallStack *stack;
} RecalledWait;

/* It starts zeroed. */
typedef struct {
    RecalledWait waits[RECALL_WAITS]; /* the latest first */
    CallStack *latest;                /* running or blocked */
} Recall;

void recall_clear(Recall *recall);

/* Both keep only complete stacks. */
void recall_keep(Recall *recall, CallStack *stack);
void recall_keep_wait(Recall *recall, uint64_t sp, CallStack *stack);

/* The wait at this sp and pc that `copy` bears out, or NULL. The recall owns it. */
CallStack *recall_wait_at(const Recall *recall, uint64_t sp, uint64_t pc, const StackCopy *copy);

/* Likewise, when the registers are unknown. */
CallStack *recall_wait_in(const Recall *recall, const StackCopy *copy);

/* The outer part of the latest stack that `copy` bears out, or NULL. The caller owns it. */
CallStack *recall_outer_frames(const Recall *recall, const StackCopy *copy);

/* The lowest address that any of these would look at, or UINT64_MAX. */
uint64_t recall_lowest_slot(const Recall *recall);
