/* What stands in for the /proc/PID/syscall of a thread that reading it could freeze. */
#pragma once

#include "proc/parsers.h"
#include "sampler/perf/switch_event.h"

enum {
    WITHHELD_STACK_SIZE = 512
};

typedef struct {
    SwitchEvent *switches; /* NULL without perf */
    long *spare_descriptors;

    /* Of the last stop. */
    ProcSyscall call;
    uint64_t voluntary_switches; /* once the thread is back in the call */
    size_t stack_size;           /* 0 if there was no stop */
    uint8_t stack[WITHHELD_STACK_SIZE];
} WithheldCall;

WithheldCall *withheld_call_new(pid_t tid, bool uses_perf, long *spare_descriptors);
void withheld_call_free(WithheldCall *withheld);
