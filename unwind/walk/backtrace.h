/* Walks a copy of a thread's stack, after the thread has gone on. */
#pragma once

#include "unwind/cpu/registers.h"
#include "unwind/target/address_space.h"

enum {
    BACKTRACE_MAX_FRAMES = 8192
};

typedef struct {
    uint64_t start; /* the address of bytes[0] in the target */
    const uint8_t *bytes;
    size_t size;
} StackCopy;

typedef struct {
    ModuleAddress code; /* for a caller, inside the call instruction */
    uint64_t pc;        /* in the process; for a caller, the return address */
    uint64_t pc_slot;   /* the stack address that `pc` was read from; 0 if it came from a register */
    uint64_t sp;        /* its variables lie from here up to its caller's */
    /* Of generated code that its runtime has named, or NULL. In a Backtrace it lasts until the next walk. */
    struct FrameNames *names;
} BacktraceFrame;

/* Whether a word from the frame's slot is its pc. */
static inline bool backtrace_frame_matches(const BacktraceFrame *frame, uint64_t word)
{
    return registers_strip_signature(word) == frame->pc;
}

/* Whether a caller's pc was in the link register, so that nothing on the stack can confirm it. */
bool backtrace_frame_is_linked(const BacktraceFrame *caller);

typedef enum {
    BACKTRACE_COMPLETE,        /* it reached the thread's root */
    BACKTRACE_NEEDS_REGISTERS, /* a walk with all registers would get further */
    BACKTRACE_TOO_DEEP,
    BACKTRACE_BROKEN, /* no rule, unreadable memory, or a step that failed its check */
} BacktraceEnd;

typedef struct {
    size_t count;
    BacktraceEnd end;
    bool read_live;      /* it needed stack memory beyond the copy, which may have changed since */
    uint64_t stack_used; /* how far above the copy's start the walk read on the same stack */
    BacktraceFrame frames[BACKTRACE_MAX_FRAMES]; /* innermost first */
} Backtrace;

/* Every frame that it yields is certain, given the memory; it ends the walk rather than guess. A walk with
 * all registers teaches the modules their frame sizes, so that sp and pc alone are enough the next time. */
void backtrace_walk(Backtrace *trace, AddressSpace *space, const Registers *registers, const StackCopy *copy);

/* Whether the frames of an earlier walk still have the same code at their addresses. */
bool backtrace_code_is_unchanged(AddressSpace *space, const BacktraceFrame *frames, size_t count);

/* For a thread that is inside a system call and whose registers are unknown. It looks in the copy for a call
 * of a system-call wrapper from which every return address leads on, through `outer_slot`, to the root. False
 * unless there is just one. The innermost frame's address is just some place in the wrapper. */
bool backtrace_search_syscall(Backtrace *trace, AddressSpace *space, const StackCopy *copy,
                              uint64_t outer_slot);

/* For the user registers of a thread in the kernel: whether it got there by a system call. */
bool backtrace_made_syscall(AddressSpace *space, const Registers *registers);

/* Whether two walked frames are in different functions, as far as the unwind rules can tell. */
bool backtrace_functions_differ(const BacktraceFrame *a, const BacktraceFrame *b);
