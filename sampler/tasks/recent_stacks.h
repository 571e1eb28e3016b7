/* The stacks that one thread has been seen with. When its stack cannot be walked, a copy of the memory can
 * still show that the thread is in one of them: each function's slot holds the return address of its latest
 * call, so a chain whose return addresses are all in place has not been left for another.
 *
 * A goroutine or coroutine that its thread has left keeps its return addresses. So for such a thread, a copy
 * without sp bears out only whole system calls, and not those of a goroutine, which may be on another thread.
 */
#pragma once

#include "unwind/walk/call_stack.h"

enum {
    RECALL_CAPACITY = 12
};

typedef struct {
    uint64_t sp;
    CallStack *stack;
    GQuark wchan; /* 0 unless a stop found it waiting there */
    bool is_goroutine;
} Recalled;

/* It starts zeroed. Each list has the latest first. */
typedef struct {
    Recalled calls[RECALL_CAPACITY]; /* where it made system calls */
    Recalled computations[RECALL_CAPACITY];
    uint64_t root_slot; /* of the latest stack */
    bool switches_stacks;
} Recall;

void recall_clear(Recall *recall);

/* These keep only complete stacks. `wchan` may be NULL. */
void recall_keep_call(Recall *recall, uint64_t sp, CallStack *stack);
void recall_keep_wait(Recall *recall, uint64_t sp, CallStack *stack, const char *wchan);
void recall_keep_computation(Recall *recall, CallStack *stack);

/* These four return a stack that `copy` bears out and the recall owns, or NULL. */
CallStack *recall_call_at(const Recall *recall, uint64_t sp, uint64_t pc, const StackCopy *copy);
CallStack *recall_call_in(const Recall *recall, const StackCopy *copy);
CallStack *recall_wait_in(const Recall *recall, const StackCopy *copy, const char *wchan);
CallStack *recall_computation_in(const Recall *recall, const StackCopy *copy);

/* Whether the thread was somewhere other than in `stack` when `copy` was taken. */
bool recall_rules_out(const Recall *recall, const CallStack *stack, const StackCopy *copy);

/* The longest outer part of any stack that `copy` bears out, or NULL. The caller owns it. */
CallStack *recall_outer_frames(const Recall *recall, const StackCopy *copy);

/* The lowest address that any of these would look at, or UINT64_MAX. */
uint64_t recall_lowest_slot(const Recall *recall);
