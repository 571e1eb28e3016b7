/* Counts calls exactly. The kernel does the counting, so no call is lost however busy wallprof is. */
#pragma once

#include "sampler/perf/scope.h"
#include "sampler/probes/callers.h"

typedef struct CallCounter CallCounter;

/* `specs` holds ProbeSpec. The count starts before it returns, or for a launched command at its exec.
 * It raises the limit on descriptors, so fork the command first; and it forks, so call it with one thread. */
CallCounter *call_counter_start(const GArray *specs, const PerfScope *scope, bool with_callers,
                                GError **error);

/* Takes every probe out of the kernel, which is slow. */
void call_counter_free(CallCounter *counter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallCounter, call_counter_free)

/* Of Probe. */
const GPtrArray *call_counter_probes(const CallCounter *counter);

/* Sentences about what the counts leave out. */
const GPtrArray *call_counter_notes(const CallCounter *counter);

/* NULL unless they were asked for. */
Callers *call_counter_callers(const CallCounter *counter);

/* The calls since the start, one number for each probe. The caller frees. */
uint64_t *call_counter_read(const CallCounter *counter);

/* Whether the processes that were attached to have all exited, and all that they started. */
bool call_counter_target_has_exited(CallCounter *counter);
