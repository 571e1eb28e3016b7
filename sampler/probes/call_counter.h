/* Counts calls exactly. The kernel does the counting, so no call is lost however busy wallprof is. */
#pragma once

#include "sampler/probes/callers.h"
#include "sampler/probes/plan/scope.h"

typedef struct Census Census;

/* `probes` holds ProbeText. The count starts before it returns, or for a launched command at its exec. It
 * raises the limit on descriptors, so fork the command first; and it forks, so call it with one thread. */
Census *census_start(const GArray *probes, const Scope *scope, bool with_callers, GError **error);

/* Takes every probe out of the kernel, which is slow. */
void census_free(Census *census);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Census, census_free)

/* Of Tap. */
const GPtrArray *census_taps(const Census *census);

/* Sentences about what the counts leave out. */
const GPtrArray *census_notes(const Census *census);

/* NULL unless they were asked for. */
Callers *census_callers(const Census *census);

/* The calls since the start, one number for each tap. The caller frees. */
uint64_t *census_read(const Census *census);

/* Whether the processes that were attached to have all exited, and all that they started. */
bool census_target_has_exited(Census *census);
