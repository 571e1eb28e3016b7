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
    RECENT_STACKS_KEPT = 12
};

/* Where in the kernel a call has been seen to sleep. The text is interned. */
typedef struct {
    long number;
    const char *wchan; /* NULL if nothing is known */
    const char *stack; /* NULL without root */
} KernelSide;

typedef struct {
    uint64_t sp;
    CallStack *stack;
    GQuark wchan; /* 0 unless a stop found it waiting there */
    bool is_task; /* see STACK_OF_TASK */
    KernelSide kernel_side;
} RecentStack;

/* It starts zeroed. Each list has the latest first. */
typedef struct {
    RecentStack calls[RECENT_STACKS_KEPT]; /* where it made system calls */
    RecentStack computations[RECENT_STACKS_KEPT];
    uint64_t root_slot; /* of the latest stack */
    bool switches_stacks;
} RecentStacks;

void recent_stacks_clear(RecentStacks *recent);

/* Forgets the stacks that would keep an unloaded library's file in being. */
void recent_stacks_drop_unmapped(RecentStacks *recent);

/* These keep only complete stacks. `wchan` may be NULL. */
void recent_stacks_keep_call(RecentStacks *recent, uint64_t sp, CallStack *stack);
void recent_stacks_keep_wait(RecentStacks *recent, uint64_t sp, CallStack *stack, const char *wchan);
void recent_stacks_keep_computation(RecentStacks *recent, CallStack *stack);

/* The call with that sp and pc that `copy` bears out, or NULL. It lasts until the next is kept. */
RecentStack *recent_stacks_find_call(RecentStacks *recent, uint64_t sp, uint64_t pc, const StackCopy *copy);

/* These four return a stack that `copy` bears out and `recent` owns, or NULL. */
CallStack *recent_stacks_call_at(RecentStacks *recent, uint64_t sp, uint64_t pc, const StackCopy *copy);
CallStack *recent_stacks_call_in(const RecentStacks *recent, const StackCopy *copy);
CallStack *recent_stacks_wait_in(const RecentStacks *recent, const StackCopy *copy, const char *wchan);
CallStack *recent_stacks_computation_in(const RecentStacks *recent, const StackCopy *copy);

/* Whether the thread was somewhere other than in `stack` when `copy` was taken. */
bool recent_stacks_rules_out(const RecentStacks *recent, const CallStack *stack, const StackCopy *copy);

/* The longest outer part of any stack that `copy` bears out, or NULL. The caller owns it. */
CallStack *recent_stacks_outer_frames(const RecentStacks *recent, const StackCopy *copy);

/* The lowest address that any of these would look at, or UINT64_MAX. */
uint64_t recent_stacks_lowest_slot(const RecentStacks *recent);
