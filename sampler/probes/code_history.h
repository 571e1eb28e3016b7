/* What code each process had mapped when a call was made, from the kernel's own records. A stack can then be
 * walked after its process has exited or called exec. */
#pragma once

#include "sampler/probes/event_list.h"

typedef struct CodeHistory CodeHistory;

/* NULL and errno on failure. */
CodeHistory *code_history_new(void);

/* The modules of its address spaces go with it. */
void code_history_free(CodeHistory *history);

/* Adds the events that tell of changes on that perf target. `dummy` says whom they follow. False and errno.
 */
bool code_history_watch(CodeHistory *history, GArray *events, struct perf_event_attr dummy,
                        PerfTarget target);

/* Takes in the changes up to a time. There is no going back. */
void code_history_advance(CodeHistory *history, uint64_t time_ns);

/* NULL if unknown. Valid until the next advance. `version` differs whenever the code may. */
AddressSpace *code_history_space(CodeHistory *history, pid_t pid, pid_t tid, uint64_t *version);
