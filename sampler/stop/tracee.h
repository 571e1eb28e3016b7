/* The registers of a thread in a ptrace stop. The one part of a stop that depends on the CPU. */
#pragma once

#include "base/fd.h"
#include "proc/parsers.h"
#include "sampler/stop/stopped.h"
#include "unwind/cpu/registers.h"

/* The kernel's own results for an interrupted call, which no header has. */
enum {
    ERESTARTSYS = 512,
    ERESTARTNOHAND = 514,
    ERESTART_RESTARTBLOCK = 516,
};

typedef struct {
    Registers registers;
    ProcSyscall call; /* the system call that it is returning from, if any */
    int64_t result;   /* of that call */
    bool is_doubtful; /* the call's first argument may be wrong, so it cannot start again */
} TraceeState;

/* Whether the stop found it asleep in a call that the kernel will take up again. */
static inline bool tracee_will_restart(const TraceeState *state)
{
    return state->call.number >= 0 && state->result <= -ERESTARTSYS &&
           state->result >= -ERESTART_RESTARTBLOCK;
}

/* `expected` is what /proc showed just before. False if the thread has gone, or is of another word size. */
bool tracee_read(pid_t tid, Fd memory, const ProcSyscall *expected, TraceeState *state);

/* Makes an interrupted call start again as it began, unless a signal handler runs first. It may take the
 * thread on to another stop, though never through any of the program's own code. */
bool tracee_restart_call(Stopped *stopped, const TraceeState *state);
