/* The registers of a thread in a ptrace stop. The one part of a stop that depends on the CPU. */
#pragma once

#include "sampler/proc.h"
#include "unwind/registers.h"

/* The kernel's own results for an interrupted call, which no header has. */
enum {
    ERESTARTNOHAND = 514,
    ERESTART_RESTARTBLOCK = 516,
};

typedef struct {
    Registers registers;
    ProcSyscall call; /* the system call that it is returning from, if any */
    int64_t result;   /* of that call */
} TraceeState;

/* False if the thread has gone, or is of another word size. */
bool tracee_read(pid_t tid, TraceeState *state);

/* Makes an interrupted call start again as it began, unless a signal handler runs first. */
bool tracee_restart_call(pid_t tid);
