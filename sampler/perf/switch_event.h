/* A thread's user registers as it last left its CPU, from a perf event that samples every context switch.
 * That taxes each switch, so it is only for threads whose /proc/PID/syscall cannot be read. */
#pragma once

#include "unwind/cpu/registers.h"

#include <sys/types.h>

typedef struct SwitchEvent SwitchEvent;

/* NULL on failure. It needs PERF_WITH_KERNEL, and holds one descriptor. */
SwitchEvent *switch_event_open(pid_t tid);
void switch_event_free(SwitchEvent *event);

/* False if the thread is on a CPU, or has not left one since the event was opened. */
bool switch_event_registers(SwitchEvent *event, Registers *registers);
