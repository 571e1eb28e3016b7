/* One ptrace stop: seize, interrupt, read the registers, copy the stack, let go. */
#pragma once

#include "sampler/stop/tracee.h"
#include "unwind/walk/backtrace.h"

#include <stdatomic.h>

typedef enum {
    STOP_TAKEN,
    STOP_SPARED,  /* it was left alone: it had moved on, or its seccomp filter might not survive the stop */
    STOP_REFUSED, /* see `error_number`; EBUSY stands for another tracer */
    STOP_LOST,    /* the thread exited, or the stop was cancelled */
} StopOutcome;

typedef struct {
    pid_t pid;
    pid_t tid;
    ProcSyscall expected; /* running, or asleep in this call, of which nothing may be known */
    uint64_t runs;        /* of a sleeper, when it was seen there */
    uint64_t stack_end;   /* where its stack ended the last time, or 0 */
    atomic_bool cancelled;

    StopOutcome outcome;
    int error_number;
    TraceeState state;
    bool restarted; /* the stop interrupted a call, and that was repaired */
    StackCopy stack;
    uint64_t held_ns; /* how long the thread stood still, at least */
} Stop;

void stop_free(Stop *stop);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stop, stop_free)

/* Blocks until the thread stops, or until a signal arrives with `cancelled` set. The calling thread must have
 * no children or other tracees. After STOP_LOST it has to exit: only that lets go of a thread that has not
 * stopped. */
void stop_perform(Stop *stop);
